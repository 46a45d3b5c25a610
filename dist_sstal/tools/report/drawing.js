// What all parts of the page draw with. Users' names only ever become text nodes or pass `plain`.

const INK = "#1c2433", QUIET = "#5d687b", LINE = "#e9ecf2";
const SERIES = ["#2563c9", "#e08a00", "#12967a", "#9256c9"];

const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function reveal(id) {
  byId(id).hidden = false;
  return byId(id);
}

function showFigures(id, figures) {
  const pair = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId(id).replaceChildren(...Object.entries(figures).map(pair));
}

// Plotly reads tags in its labels.
const plain = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// A row for each name. Rows go by number, so that a class called 2024 is not taken for a date.
function namedRows(names) {
  const short = (name) => (name.length > 26 ? `${name.slice(0, 25)}…` : name);
  return {
    tickvals: names.map((_, row) => row),
    ticktext: names.map((name) => plain(short(name))),
    range: [Math.max(names.length, 1) - 0.5, -0.5],
    ticklabelstandoff: 6,
    showgrid: false,
  };
}

const line = (name, points, color) => ({
  ...points, name, mode: points.x.length > 1 ? "lines" : "markers", line: { color, width: 2 },
});

const marker = (x) => ({
  type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: QUIET, width: 1, dash: "dot" },
});

function draw(target, traces, { xaxis, yaxis, ...layout }) {
  const axis = { automargin: true, gridcolor: LINE, zeroline: false, fixedrange: true };
  const usual = {
    height: 280,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: QUIET },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { bgcolor: "white", bordercolor: LINE, font: { color: INK } },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  const config = { displayModeBar: false, responsive: true, showTips: false };
  target.style.height = `${layout.height ?? usual.height}px`;
  return Plotly.react(target, traces, { ...usual, ...layout }, config);
}

// One Tab stop for a whole group of buttons, among which the arrow keys move.
function arrowKeys(group, buttons) {
  group.onkeydown = (event) => {
    const all = buttons(), at = all.indexOf(event.target), last = all.length - 1;
    const to = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1, Home: 0, End: last }[event.key];
    if (at < 0 || to === undefined || event.altKey) return;
    event.preventDefault();
    all[to]?.focus();
    all[to]?.click();
  };
}

function markCurrent(buttons, current) {
  for (const button of buttons) {
    button.ariaCurrent = button === current;
    button.tabIndex = button === (current ?? buttons[0]) ? 0 : -1;
  }
}
