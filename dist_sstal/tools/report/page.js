// Unpack the content, and show the parts that the run has.

async function unpack() {
  const text = atob(byId("content").textContent), bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function notice({ last, steps, result, evaluation }) {
  if ((last?.step ?? 0) < steps) {
    const scores = result ? "Scores and detections are those of its earlier end." : "Scores come at its end.";
    return `This run is unfinished: step ${count(last?.step ?? 0)} of ${count(steps)}. ${scores}`;
  }
  if (!result) return "This run has no scores: its data has no evaluation subset, or it is still being scored.";
  if (!evaluation) return "Errors and timelines need truth.json and detections.json in the run folder.";
}

function showHeader({ name, data, method, steps, last, result, config }) {
  const seconds = last?.seconds;
  const time = seconds && (seconds < 120 ? `${seconds.toFixed(0)} s` : `${count(Math.round(seconds / 60))} min`);
  const facts = [data ?? "Built-in synthetic set", method === "npl" ? "NPL" : method, `${count(steps)} steps`, time];
  document.title = `${name} · dist-sstal`;
  byId("name").textContent = name;
  byId("about").textContent = facts.filter(Boolean).join(" · ");
  byId("config").textContent = config;
  if (!result) return;
  showFigures("headline", {
    "Average mAP": result.average_mAP.toFixed(1),
    Classes: count(Object.keys(result.AP).length),
    "Videos scored": count(result.videos),
    "True actions": count(result.instances),
  });
}

const run = await unpack();
showHeader(run);
if (notice(run)) reveal("notice").textContent = notice(run);
if (run.result) showScores(run.result);
if (run.pseudo) reveal("pseudo");
if (run.evaluation) await showDetections(run.evaluation);
if (run.pseudo) await showPseudoLabels(run.pseudo);
if (run.last) await showCurves(run);
document.body.dataset.ready = true;
