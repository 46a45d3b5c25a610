// The errors at given thresholds, one for each class: by kind, by class, and which class is taken for which.


// In the order of `Kind` in metrics/error_types.py, and then the misses.
const KINDS = [
  { name: "Correct", color: "#12967a" },
  { name: "Wrong class", color: "#9256c9" },
  { name: "Poor boundaries", color: "#eda311" },
  { name: "Duplicate", color: "#3d9be9" },
  { name: "Background", color: "#4a5568" },
  { name: "Missed", color: "#e5566d" },
];
const UNSCORED = -1, CORRECT = 0, WRONG_CLASS = 1, BACKGROUND = 4, MISSED = 5;
const NONE = -1, MOST_CLASSES = 10, MOST_CONFUSED = 25;

const noCounts = () => KINDS.map(() => 0);
const errorsIn = (counts) => sum(counts) - counts[CORRECT];

// How many there are of each kind: in all, in each class and in each video.
function tally({ videos, classes }, thresholds) {
  const total = noCounts(), byClass = classes.map(noCounts);
  const byVideo = videos.map(({ truth, found }) => {
    const own = noCounts();
    const add = (kind, label) => [own[kind]++, total[kind]++, byClass[label][kind]++];
    found.score.forEach((score, n) => score >= thresholds[found.label[n]] && found.kind[n] !== UNSCORED && add(found.kind[n], found.label[n]));
    truth.score.forEach((score, n) => score < thresholds[truth.label[n]] && add(MISSED, truth.label[n]));
    return own;
  });
  return { total, byClass, byVideo };
}

function rates(correct, shown, actions) {
  const percent = (part, whole) => (whole ? (100 * part) / whole : null);
  return {
    Precision: percent(correct, shown),
    Recall: percent(correct, actions),
    F1: percent(2 * correct, shown + actions),
  };
}

// The rates at each hundredth of the threshold, from one pass over the detections.
function tradeOff({ videos }) {
  const x = Array.from({ length: 101 }, (_, n) => n / 100);
  const shown = x.map(() => 0), correct = x.map(() => 0);
  for (const { found } of videos) {
    found.score.forEach((score, n) => {
      if (found.kind[n] === UNSCORED) return;
      const bin = Math.floor(score * 100 + 1e-6);
      shown[bin]++;
      correct[bin] += found.kind[n] === CORRECT;
    });
  }
  const actions = sum(videos.map(({ truth }) => truth.score.length));
  const points = x.map((_, n) => rates(sum(correct.slice(n)), sum(shown.slice(n)), actions));
  return Object.keys(points[0]).map((name, n) => line(name, { x, y: points.map((p) => p[name]) }, SERIES[n]));
}

function drawKinds(total) {
  const bars = {
    type: "bar", orientation: "h", x: total, text: total.map(count), textposition: "outside",
    marker: { color: KINDS.map((kind) => kind.color) }, cliponaxis: false, hoverinfo: "skip",
  };
  const xaxis = { visible: false, range: [0, 1.2 * Math.max(1, ...total)] };
  return draw(byId("kinds"), [bars], { xaxis, yaxis: namedRows(KINDS.map((kind) => kind.name)), bargap: 0.4 });
}

function drawClassErrors(classes, byClass) {
  const worst = [...classes.keys()].sort((a, b) => errorsIn(byClass[b]) - errorsIn(byClass[a])).slice(0, MOST_CLASSES);
  const traces = KINDS.map(({ name, color }, kind) => ({
    type: "bar", orientation: "h", name, marker: { color }, x: worst.map((label) => byClass[label][kind]),
    hovertemplate: `${name}: %{x}<extra></extra>`,
  }));
  return draw(byId("class-errors"), traces.slice(1), {
    barmode: "stack", bargap: 0.3, showlegend: false, margin: { l: 10, r: 20, t: 10, b: 24 },
    xaxis: { automargin: false, tickangle: 0, nticks: 5 }, // a tick at the edge would redraw in a loop
    yaxis: namedRows(worst.map((label) => classes[label])),
  });
}


// Counts by what happened and what the model said. `NONE` is no action, and no detection.
function confusions({ videos }, thresholds) {
  const counts = new Map();
  function add(actual, said) {
    if (!counts.has(actual)) counts.set(actual, new Map());
    counts.get(actual).set(said, (counts.get(actual).get(said) ?? 0) + 1);
  }
  for (const { truth, found } of videos) {
    found.score.forEach((score, n) => {
      if (score < thresholds[found.label[n]]) return;
      if (found.kind[n] === BACKGROUND) add(NONE, found.label[n]);
      if (found.kind[n] === CORRECT || found.kind[n] === WRONG_CLASS) add(found.actual[n], found.label[n]);
    });
    truth.score.forEach((score, n) => score < thresholds[truth.label[n]] && add(truth.label[n], NONE));
  }
  return counts;
}

function drawConfusions(timelines, thresholds) {
  const { classes } = timelines, counts = confusions(timelines, thresholds), mixedUp = classes.map(() => 0);
  for (const [actual, row] of counts) {
    for (const [said, times] of row) {
      if (actual === said || actual === NONE || said === NONE) continue;
      mixedUp[actual] += times;
      mixedUp[said] += times;
    }
  }
  const worst = [...classes.keys()].sort((a, b) => mixedUp[b] - mixedUp[a]).slice(0, MOST_CONFUSED);
  const labels = [...worst.sort((a, b) => a - b), NONE];
  const heading = (label, scope, otherwise) => {
    const name = classes[label] ?? otherwise;
    return element("th", { scope, title: name, className: label === NONE ? "none" : "" }, element("span", {}, name));
  };
  const row = (actual) => {
    const own = counts.get(actual) ?? new Map(), all = sum([...own.values()]);
    return element("tr", {}, heading(actual, "row", "No action"), ...labels.map((said) => {
      const times = own.get(said), { color } = KINDS[actual === said ? CORRECT : said === NONE ? MISSED : actual === NONE ? BACKGROUND : WRONG_CLASS];
      const shade = times ? `background: color-mix(in srgb, ${color} ${12 + (40 * times) / all}%, white)` : "";
      return element("td", { style: shade }, times ? count(times) : "");
    }));
  };
  const table = byId("confusions");
  table.tHead.replaceChildren(element("tr", {}, element("td", {}), ...labels.map((label) => heading(label, "col", "Missed"))));
  table.tBodies[0].replaceChildren(...labels.map(row));
  byId("left-out").textContent = classes.length > MOST_CONFUSED ? `These are the ${MOST_CONFUSED} classes most often confused.` : "";
}
