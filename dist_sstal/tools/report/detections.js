// Ties together the parts that follow the slider: rates, errors, the list of videos and the timeline.

const MOST_LISTED = 200;

function showDetections(timelines) {
  const { videos, classes } = timelines, slider = byId("threshold"), curves = tradeOff(timelines);
  const player = new Player(), timeline = new Timeline(classes, player), anyScored = videos.some(({ scored }) => scored);
  let threshold, thresholds, counts, chosen, waiting = false;

  const reached = ({ found }) => found.label.filter((label, n) => found.score[n] >= thresholds[label]);
  const badge = (n) => (videos[n].scored ? `${count(errorsIn(counts.byVideo[n]))} errors`.replace(/^1 errors/, "1 error") : "unlabelled");

  function matching() {
    const query = byId("search").value.trim().toLowerCase(), has = (name) => name.toLowerCase().includes(query);
    const named = classes.map(has), shows = (labels) => labels.some((label) => named[label]);
    const fits = (video) => has(video.id) || shows(video.scored ? video.truth.label : reached(video))
      || (!video.scored && "unlabelled".startsWith(query) && query.length > 2);
    const sign = Number(byId("order").value), errors = counts.byVideo.map(errorsIn);
    return [...videos.keys()].filter((n) => fits(videos[n]))
      .sort((a, b) => videos[b].scored - videos[a].scored || sign * (errors[a] - errors[b]));
  }

  // Searching and sorting choose the first video of the new list; the slider keeps the choice.
  function listVideos(keep) {
    const matches = matching(), listed = matches.slice(0, MOST_LISTED);
    if (!keep || !matches.includes(chosen)) chosen = listed[0];
    else if (!listed.includes(chosen)) listed.push(chosen);
    byId("listed").textContent = `${listed.length} of ${count(matches.length)}`;
    const choose = (n, at) => {
      chosen = n;
      markCurrent(buttons, buttons[at]);
      timeline.show(videos[chosen], thresholds);
    };
    const buttons = listed.map((n, at) => element(
      "button", { title: videos[n].id, onclick: () => choose(n, at) },
      element("span", {}, videos[n].id), element("small", {}, badge(n)),
    ));
    byId("videos").replaceChildren(...buttons);
    if (!keep) byId("videos").scrollTop = 0;
    choose(chosen, listed.indexOf(chosen));
  }

  function update() {
    waiting = false;
    counts = tally(timelines, thresholds);
    byId("shown").value = threshold.toFixed(3);
    const higher = thresholds.filter((own) => own > threshold).length;
    byId("higher").textContent = higher ? `higher for ${higher} of ${classes.length} classes` : "for every class";
    const { total, byClass } = counts, shown = sum(total) - total[MISSED];
    const percents = Object.entries(rates(total[CORRECT], shown, total[CORRECT] + total[MISSED]))
      .map(([name, value]) => [name, value === null ? "–" : `${value.toFixed(1)}%`]);
    showFigures("rates", anyScored
      ? { Detections: count(shown), ...Object.fromEntries(percents) }
      : { Detections: count(sum(videos.map((video) => reached(video).length))) });
    listVideos(true);
    if (!anyScored) return;
    drawConfusions(timelines, thresholds);
    return Promise.all([
      drawKinds(total),
      drawClassErrors(classes, byClass),
      draw(byId("trade-off"), curves, {
        hovermode: "x unified", shapes: [marker(threshold)], yaxis: { range: [0, 102], hoverformat: ".1f" },
      }),
    ]);
  }

  slider.oninput = () => {
    threshold = slider.valueAsNumber;
    thresholds = classes.map(() => threshold);
    waiting ||= requestAnimationFrame(update); // once a frame at most
  };
  byId("reset").onclick = () => {
    slider.value = threshold = timelines.threshold;
    thresholds = timelines.thresholds;
    return update();
  };
  byId("search").oninput = byId("order").onchange = () => listVideos(false);
  byId("files").onchange = ({ target }) => {
    chosen = videos.indexOf(player.open([...target.files], videos, videos[chosen]));
    if (!matching().includes(chosen)) byId("search").value = "";
    target.value = "";
    listVideos(true);
  };
  arrowKeys(byId("videos"), () => [...byId("videos").children]);
  byId("tiou").textContent = timelines.tiou;
  byId("errors").hidden = byId("order").hidden = !anyScored;
  reveal("detections");
  return byId("reset").onclick();
}
