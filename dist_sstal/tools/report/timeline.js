// One recording's actions, a lane for each class. Each is a button, so keys and screen readers reach it.

const MOST_BARS = 3000, MOST_ZOOM = 256, TICK_PIXELS = 90;
const TRUE_ACTION = { name: "True action", color: "#b4bdcc" }, NOT_SCORED = { name: "Not scored", color: "#2563c9" };

class Timeline {
  #bars = []; // in order of time
  #zoom = 1;
  #duration = 1;
  #recording;
  #current; // the key of the chosen action, which outlives a redrawing

  constructor(classes, player) {
    Object.assign(this, { classes, player });
    arrowKeys(byId("lanes"), () => this.#bars);
    player.follow((seconds) => (byId("playhead").style.left = this.#percent(Math.min(seconds, this.#duration))));
    byId("zoom-in").onclick = () => this.#zoomTo(this.#zoom * 2);
    byId("zoom-out").onclick = () => this.#zoomTo(this.#zoom / 2);
    byId("axis").onclick = ({ clientX }) => {
      const { left, width } = byId("axis").getBoundingClientRect();
      player.goTo(((clientX - left) / width) * this.#duration);
    };
    addEventListener("resize", () => this.#drawAxis());
  }

  show(recording, thresholds) {
    const changed = recording !== this.#recording;
    this.#recording = recording;
    this.player.show(recording);
    byId("video").textContent = recording?.id ?? "No video matches";
    const all = recording ? actionsOf(recording, thresholds) : [];
    const actions = all.toSorted((a, b) => b.rank - a.rank).slice(0, MOST_BARS).sort((a, b) => a.start - b.start);
    this.#duration = recording?.duration ?? all.reduce((last, { end }) => Math.max(last, end), 1);
    if (changed) this.#current = null;
    this.#bars = actions.map((action) => this.#bar(action));
    this.#drawLanes(actions, recording?.stretches);
    const current = this.#bars.find((bar) => bar.dataset.key === this.#current);
    markCurrent(this.#bars, current);
    const idle = all.length > MOST_BARS ? `Only the ${count(MOST_BARS)} best of ${count(all.length)} are drawn.`
      : all.length || !recording ? "" : "No action reaches the threshold.";
    byId("detail").textContent = current?.ariaLabel ?? idle;
    this.#zoomTo(changed ? 1 : this.#zoom);
  }

  #percent(seconds) {
    return `${(100 * seconds) / this.#duration}%`;
  }

  #place({ start, end }) {
    return `left: ${this.#percent(start)}; width: ${this.#percent(Math.min(end, this.#duration) - start)};`;
  }

  #bar(action) {
    const { key, label, start, end, score, kind, actual } = action;
    const facts = [this.classes[label], `${start} to ${end} s`, score !== undefined && `score ${score.toFixed(3)}`];
    const verdict = kind === KINDS[WRONG_CLASS] ? `${kind.name}: it is ${this.classes[actual]}` : kind.name;
    const text = [...facts, verdict].filter(Boolean).join(" · ");
    const bar = element("button", {
      className: score === undefined ? "true" : "found", title: text, ariaLabel: text,
      style: `${this.#place(action)} --color: ${kind.color}`,
      onfocus: () => (byId("detail").textContent = text),
      onclick: () => {
        this.#current = key;
        markCurrent(this.#bars, bar);
        bar.focus();
        this.player.goTo(start);
      },
    });
    bar.dataset.key = key;
    return bar;
  }

  #drawLanes(actions, stretches) {
    const byLabel = Map.groupBy(actions.keys(), (n) => actions[n].label);
    // The true classes come first, so that their lanes stay put while the slider moves.
    const isTrue = (label) => byLabel.get(label).some((n) => actions[n].score === undefined);
    const labels = [...byLabel.keys()].sort((a, b) => isTrue(b) - isTrue(a) || a - b);
    const lane = (label) => element("div", { className: "lane" },
      element("span", {}, this.classes[label]), ...byLabel.get(label).map((n) => this.#bars[n]));
    const shade = ([start, end]) => element("div", { className: "stretch", style: this.#place({ start, end }) });
    byId("lanes").replaceChildren(...(stretches ?? []).map(shade), ...labels.map(lane));

    const drawn = new Set(actions.map(({ kind }) => kind));
    const kinds = [TRUE_ACTION, KINDS[MISSED], ...KINDS.slice(0, MISSED), NOT_SCORED].filter((kind) => drawn.has(kind));
    const entry = (name, className, color) => element("span", { className, style: `--color: ${color}` }, name);
    const isTruth = (kind) => kind === TRUE_ACTION || kind === KINDS[MISSED];
    byId("legend").replaceChildren(
      ...kinds.map((kind) => entry(kind.name, isTruth(kind) ? "true" : "found", kind.color)),
      ...(stretches ? [entry("Labelled stretch", "found", "var(--stretch)")] : []),
    );
  }

  #zoomTo(zoom) {
    const view = byId("timeline"), sheet = byId("sheet"), before = this.#zoom;
    const middle = (view.scrollLeft + view.clientWidth / 2) / sheet.offsetWidth;
    this.#zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
    sheet.style.width = `${100 * this.#zoom}%`;
    if (this.#zoom !== before) {
      view.scrollLeft = middle * sheet.offsetWidth - view.clientWidth / 2;
      this.#bars.find((bar) => bar.dataset.key === this.#current)?.scrollIntoView({ block: "nearest", inline: "center" });
    }
    this.#drawAxis();
  }

  #drawAxis() {
    const least = (this.#duration * TICK_PIXELS) / (byId("sheet").offsetWidth || 1), power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((times) => times * power).find((size) => size >= least);
    const times = Array.from({ length: Math.ceil(this.#duration / step) }, (_, n) => n * step);
    const tick = (time) => element("span", { style: `left: ${this.#percent(time)}` }, `${count(time)} s`);
    byId("axis").replaceChildren(...times.map(tick));
  }
}

function actionsOf({ truth, found }, thresholds) {
  const span = (columns, n) => ({ label: columns.label[n], start: columns.start[n], end: columns.end[n] });
  const trueActions = truth.score.map((score, n) => (
    { ...span(truth, n), key: `true ${n}`, rank: 2, kind: score < thresholds[truth.label[n]] ? KINDS[MISSED] : TRUE_ACTION }));
  const detections = found.score.map((score, n) => (
    { ...span(found, n), key: `found ${n}`, rank: score, score, kind: KINDS[found.kind[n]] ?? NOT_SCORED, actual: found.actual[n] }));
  return [...trueActions, ...detections.filter(({ score, label }) => score >= thresholds[label])];
}
