// The table of scores by class. A baseline is another score of the same videos to compare with.

function showScores({ AP, mAP }, baseline) {
  const table = reveal("scores").querySelector("table");
  const tious = Object.keys(mAP).sort((a, b) => a - b);
  const mean = (scores) => sum(Object.values(scores ?? [0])) / Object.values(scores ?? [0]).length;
  const cells = (name, scores, other) => [
    name, mean(scores), ...(baseline ? [mean(other)] : []), ...tious.map((tiou) => scores[tiou]),
  ];
  const cell = (value) => element("td", { style: `background: rgb(37 99 201 / ${value / 2}%)` }, value.toFixed(1));
  const row = ([name, ...values]) => element("tr", {}, element("th", { title: name }, name), ...values.map(cell));

  const rows = Object.entries(AP).map(([name, scores]) => cells(name, scores, baseline?.result.AP[name]));
  let sortedBy = null;
  function sort(column) {
    if (column === sortedBy) rows.reverse();
    else rows.sort((a, b) => (column ? b[column] - a[column] : a[0].localeCompare(b[0])));
    sortedBy = column;
    table.tBodies[0].replaceChildren(...rows.map(row));
  }
  const heading = (text, column) => element("th", {}, element("button", { onclick: () => sort(column) }, text));
  table.tHead.append(element("tr", {}, ...["Class", "Average", ...(baseline ? [baseline.column] : []), ...tious].map(heading)));
  table.tFoot.append(row(cells("mAP", mAP, baseline?.result.mAP)));
  byId("baseline").textContent = baseline?.meaning;
  sort(1);
}

function showTotals(totals) {
  const cells = ({ true: real, found, error }) => [real, found, error].map((value) => element("td", {}, value.toFixed(1)));
  const row = ([name, own]) => element("tr", {}, element("th", { title: name }, name), ...cells(own.count), ...cells(own.seconds));
  reveal("totals").querySelector("tbody").append(...Object.entries(totals).map(row));
}
