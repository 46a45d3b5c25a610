// The parts that follow the slider: rates, errors, the list of videos and the timeline.

// In the order of `Kind` in metrics/error_types.py, and then the misses.
const KINDS = [
  { name: "Correct", color: "#12967a" },
  { name: "Wrong class", color: "#9256c9" },
  { name: "Poor boundaries", color: "#eda311" },
  { name: "Duplicate", color: "#3d9be9" },
  { name: "Background", color: "#4a5568" },
  { name: "Missed", color: "#e5566d" },
];
const CORRECT = 0, MISSED = 5, MOST_LISTED = 100, MOST_CLASSES = 10;

const noCounts = () => KINDS.map(() => 0);
const errorsIn = (counts) => sum(counts) - counts[CORRECT];

// How many there are of each kind: in all, in each class and in each video.
function tally({ videos, classes }, threshold) {
  const total = noCounts(), byClass = classes.map(noCounts);
  const byVideo = videos.map(({ truth, found }) => {
    const own = noCounts();
    const add = (kind, label) => [own[kind]++, total[kind]++, byClass[label][kind]++];
    found.score.forEach((score, n) => score >= threshold && add(found.kind[n], found.label[n]));
    truth.score.forEach((score, n) => score < threshold && add(MISSED, truth.label[n]));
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

function drawTimeline({ id, duration, truth, found }, classes, threshold) {
  const shown = [...found.score.keys()].filter((n) => found.score[n] >= threshold);
  // The true classes come first, so that their lanes stay put while the slider moves.
  const lanes = [...new Set([...truth.label.toSorted((a, b) => a - b), ...shown.map((n) => found.label[n])])];
  const bars = (name, actions, rows, width, style) => ({
    type: "bar", orientation: "h", name, width, marker: style, textposition: "none",
    base: rows.map((n) => actions.start[n]),
    x: rows.map((n) => actions.end[n] - actions.start[n]),
    y: rows.map((n) => lanes.indexOf(actions.label[n])),
    text: rows.map((n) => `${plain(classes[actions.label[n]])}<br>${actions.start[n]} to ${actions.end[n]} s`
      + (actions === found ? `<br>score ${found.score[n].toFixed(3)}` : "")),
    hovertemplate: `<b>${name}</b><br>%{text}<extra></extra>`,
  });
  const actions = (isFound) => [...truth.score.keys()].filter((n) => (truth.score[n] >= threshold) === isFound);
  const detections = KINDS.slice(0, MISSED).map(({ name, color }, kind) => ({
    ...bars(name, found, shown.filter((n) => found.kind[n] === kind), 0.34, { color, line: { color, width: 0.5 } }),
    zorder: kind === CORRECT ? 1 : 0, // or its duplicates would hide it
  }));
  const traces = [
    bars("True action", truth, actions(true), 0.76, { color: "#dbe1ea", line: { color: "#b4bdcc", width: 1 } }),
    bars("Missed", truth, actions(false), 0.76, { color: "#fbdde2", line: { color: KINDS[MISSED].color, width: 1 } }),
    ...detections,
  ];
  byId("video").textContent = id;
  const height = Math.max(210, 30 * lanes.length), margin = { l: 10, r: 24, t: 60, b: 10 };
  return draw(byId("timeline"), traces, {
    height: margin.t + height + margin.b,
    margin,
    barmode: "overlay",
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1 + 22 / height, yanchor: "bottom" },
    uirevision: id, // keeps the zoom while the slider moves
    xaxis: { range: duration && [0, duration], side: "top", ticksuffix: " s", fixedrange: false, automargin: false },
    yaxis: { ...namedRows(lanes.map((label) => classes[label])), showgrid: true },
  });
}

function showDetections(evaluation) {
  const { videos, classes } = evaluation, slider = byId("threshold"), curves = tradeOff(evaluation);
  const words = videos.map(({ id, truth }) => [id, ...new Set(truth.label.map((n) => classes[n]))].join("\n").toLowerCase());
  let counts, chosen, waiting = false;

  function listVideos() {
    const query = byId("search").value.trim().toLowerCase(), errors = counts.byVideo.map(errorsIn);
    const matches = [...videos.keys()].filter((n) => words[n].includes(query)), sign = Number(byId("order").value);
    const listed = matches.sort((a, b) => sign * (errors[a] - errors[b])).slice(0, MOST_LISTED);
    chosen ??= listed[0];
    byId("listed").textContent = `${listed.length} of ${count(matches.length)}`;
    const button = (n) => element(
      "button",
      { title: `${videos[n].id}: ${errors[n]} errors`, ariaCurrent: n === chosen, onclick: (event) => choose(n, event.currentTarget) },
      element("span", {}, videos[n].id), element("small", {}, count(errors[n])),
    );
    byId("videos").replaceChildren(...listed.map(button));
  }

  function choose(video, button) {
    chosen = video;
    for (const other of byId("videos").children) other.ariaCurrent = other === button;
    drawTimeline(videos[chosen], classes, slider.valueAsNumber);
  }

  function update() {
    const threshold = slider.valueAsNumber;
    waiting = false;
    counts = tally(evaluation, threshold);
    const { total, byClass } = counts, shown = sum(total) - total[MISSED];
    const percents = Object.entries(rates(total[CORRECT], shown, total[CORRECT] + total[MISSED]))
      .map(([name, value]) => [name, value === null ? "–" : `${value.toFixed(1)}%`]);
    byId("shown").value = threshold.toFixed(3);
    showFigures("rates", { Detections: count(shown), ...Object.fromEntries(percents) });
    listVideos();
    return Promise.all([
      drawTimeline(videos[chosen], classes, threshold),
      drawKinds(total),
      drawClassErrors(classes, byClass),
      draw(byId("trade-off"), curves, {
        hovermode: "x unified", shapes: [marker(threshold)], yaxis: { range: [0, 102], hoverformat: ".1f" },
      }),
    ]);
  }

  slider.oninput = () => (waiting ||= requestAnimationFrame(update)); // once a frame at most
  byId("search").oninput = byId("order").onchange = listVideos;
  byId("tiou").textContent = evaluation.tiou;
  byId("reset").onclick = () => {
    slider.value = evaluation.threshold;
    return update();
  };
  reveal("detections");
  return byId("reset").onclick();
}
