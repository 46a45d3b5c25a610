// The course of training: pseudo labels and curves.

function showPseudoLabels({ classes, steps, kept }) {
  const heatmap = {
    type: "heatmap", x: steps, z: kept, zmin: 0, ygap: 2,
    text: classes.map((name) => steps.map(() => plain(name))),
    hovertemplate: "%{text}<br>%{z:.1f} kept at step %{x}<extra></extra>",
    // Steep at first: a few labels must look different from none.
    colorscale: [[0, "#f6f8fb"], [0.05, "#d3ece5"], [0.35, "#5dbba5"], [1, "#075e4d"]],
    colorbar: { thickness: 10, outlinewidth: 0, lenmode: "pixels", len: 160, y: 1, yanchor: "top" },
  };
  return draw(byId("pseudo-chart"), [heatmap], {
    height: Math.max(200, 50 + classes.length * (classes.length > 16 ? 17 : 26)),
    xaxis: { side: "top", showgrid: false, tickformat: ",", ticks: "" },
    yaxis: { ...namedRows(classes), ticks: "" },
  });
}

const CURVES = {
  Loss: { loss: "total", labeled_loss: "labelled", unlabeled_loss: "unlabelled" },
  "Loss by term": { classification_loss: "class", regression_loss: "regression", consistency_loss: "consistency" },
  "Pseudo labels per step": { pseudo_labels: "kept" },
  "Pseudo labels against hidden labels": { pseudo_precision: "precision", pseudo_recall: "recall", pseudo_tiou: "tIoU" },
  "Learning rate": { learning_rate: "rate" },
};

function showCurves({ curves, burnIn, pseudo, last }) {
  const charts = Object.entries(CURVES).flatMap(([title, names]) => {
    const keys = Object.keys(names).filter((key) => curves[key]?.y.some(Boolean));
    if (!keys.length) return [];
    const target = element("div", {});
    byId("curves").append(element("div", {}, element("h3", {}, title), target));
    return [[target, keys.map((key, n) => line(names[key], curves[key], SERIES[n]))]];
  });
  reveal("training");
  if (pseudo) reveal("burn-in");
  // Only once all are in place does each know its width.
  return Promise.all(charts.map(([target, traces]) => draw(target, traces, {
    hovermode: "x unified",
    margin: { l: 10, r: 10, t: 30, b: 10 },
    shapes: pseudo ? [marker(burnIn)] : [],
    xaxis: { title: { text: "step" }, range: [0, 1.02 * last.step], fixedrange: false },
    yaxis: { rangemode: "tozero", exponentformat: "e" },
  })));
}
