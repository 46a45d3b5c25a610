// Unpack the content, and show the parts that the run has.

async function unpack() {
  const text = atob(byId("content").textContent), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function notice({ last, steps, result, folds }) {
  if (folds) return "Each video is scored by a model that never saw it.";
  if ((last?.step ?? 0) < steps) {
    const scores = result ? "Scores and detections are those of its earlier end." : "Scores come at its end.";
    return `This run is unfinished: step ${count(last?.step ?? 0)} of ${count(steps)}. ${scores}`;
  }
  if (!result) return "This run has no scores: its data has no evaluation subset, or it is still being scored.";
}

function showHeader({ name, data, method, steps, folds, last, result, baseline, config }) {
  const seconds = last?.seconds;
  const time = seconds && (seconds < 120 ? `${seconds.toFixed(0)} s` : `${count(Math.round(seconds / 60))} min`);
  const facts = [data ?? "Built-in synthetic set", method === "npl" ? "NPL" : method, folds ? `${folds} folds` : `${count(steps)} steps`, time];
  document.title = `${name} · dist-sstal`;
  byId("name").textContent = name;
  byId("about").textContent = facts.filter(Boolean).join(" · ");
  byId("config").textContent = config;
  if (!result) return;
  byId("trust").textContent = result.trust.join(" ");
  showFigures("headline", {
    "Average mAP": result.average_mAP.toFixed(1),
    ...(baseline && { [baseline.title]: baseline.result.average_mAP.toFixed(1) }),
    Classes: count(Object.keys(result.AP).length),
    "Videos scored": count(result.videos),
    "True actions": count(result.instances),
  });
}

const run = await unpack();
showHeader(run);
const notices = [notice(run), ...run.notes].filter(Boolean);
if (notices.length) reveal("notice").textContent = notices.join(" ");
if (run.result) showScores(run.result, run.baseline);
if (run.totals) showTotals(run.totals);
if (run.pseudo) reveal("pseudo");
if (run.timelines) await showDetections(run.timelines);
if (run.pseudo) await showPseudoLabels(run.pseudo);
if (run.last) await showCurves(run);
document.body.dataset.ready = true;
