import json
import shutil
from collections import Counter

import pytest
from playwright.sync_api import expect, sync_playwright

import dist_sstal
from dist_sstal import report
from dist_sstal.errors import UserError
from dist_sstal.formats.detections import write_detections
from dist_sstal.formats.instances import from_rows
from dist_sstal.metrics.average_precision import score
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import build_detector, save_model
from dist_sstal.tools.report.history import curves, pseudo_labels
from tests.model.helpers import decoding, small_card
from tests.video.videos import write_video

BOLD, SCRIPT, ODD_VIDEO = "<b>", "</script>", "<i>$a &amp; b"
TRUTH = {"first": [(BOLD, 0, 10), (SCRIPT, 20, 30), ("2024", 40, 50)], ODD_VIDEO: [(BOLD, 5, 9)]}
FOUND = [
    ((BOLD, 0, 10), 0.9),  # correct
    ((BOLD, 20, 30), 0.8),  # wrong class
    ((SCRIPT, 20, 23), 0.7),  # poor boundaries
    ((BOLD, 1, 10), 0.6),  # a duplicate, which predict drops
    (("2024", 55, 59), 0.45),  # background
    ((SCRIPT, 21, 30), 0.2),  # correct, below the threshold
]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "config.yaml").write_text(f"data: {SCRIPT}\nsteps: 30\nburn_in: 10\n")
    log = [{"step": 10, "loss": None, "pseudo_labels": 0}]
    for step in (20, 30):
        counts = {BOLD: 1, SCRIPT: step, "2024": 0}
        log.append({"step": step, "loss": 1, "pseudo_labels": step + 1, "pseudo_counts": counts})
        log[-1] |= {"labeled_loss": 0.75, "unlabeled_loss": 0.25}
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in log))
    database = {
        video: {"duration": 60, "annotations": [{"label": r[0], "segment": r[1:]} for r in rows]}
        for video, rows in TRUTH.items()
    }
    (tmp_path / "truth.json").write_text(json.dumps({"database": database}))
    detections = {"first": from_rows(*zip(*FOUND, strict=True))}
    write_detections(tmp_path / "detections.json", detections)
    result = score({video: from_rows(rows) for video, rows in TRUTH.items()}, detections, [0.5, 1])
    (tmp_path / "result.json").write_text(json.dumps(result))
    sizes = {"channels": 1, "classes": [BOLD, SCRIPT, "2024"], "stride": 1, "window": 1, "fps": 1}
    model = small_card(width=8, levels=1).model
    card = ModelCard(model=model, decode=decoding(), threshold=0.45, **sizes)
    save_model(tmp_path / "model.safetensors", card, build_detector(card).state_dict())
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def open_report(browser, run):
    """Opens the report, and fails the test after any console message, error or other request."""
    page, trouble = browser.new_page(offline=True), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on(
        "request",
        lambda sent: sent.url.startswith(("file:", "blob:", "data:")) or trouble.append(sent.url),
    )

    def opened(folder=run, unlabeled=0, **flags):
        page.goto(report(folder, unlabeled=unlabeled, **flags).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    page.close()
    assert not trouble


def test_the_slider_changes_the_timeline_and_the_errors(open_report):
    page = open_report()
    page.locator("#videos button", has_text="first").click()
    bars, kinds = page.locator("#lanes button"), page.locator("#kinds .bartext")
    expect(page.locator("#shown")).to_have_text("0.450")
    expect(bars).to_have_count(3 + 4)
    expect(kinds).to_have_text(["1", "1", "1", "0", "1", "3"])
    expect(page.locator("#rates dd")).to_have_text(["4", "25.0%", "25.0%", "25.0%"])

    page.locator("#threshold").press("Home")
    expect(bars).to_have_count(3 + 5)
    expect(kinds).to_have_text(["2", "1", "1", "0", "1", "2"])
    page.locator("#threshold").press("End")
    expect(bars).to_have_count(3)
    expect(page.locator("#rates dd")).to_have_text(["0", "\N{EN DASH}", "0.0%", "0.0%"])
    page.get_by_text("Reset").click()
    expect(bars).to_have_count(3 + 4)

    lane, bar = (page.locator(s).first.bounding_box() for s in (".lane", "[title*='Poor bound']"))
    assert (bar["x"] - lane["x"]) / lane["width"] == pytest.approx(20 / 60, abs=0.01)
    assert bar["width"] / lane["width"] == pytest.approx(3 / 60, abs=0.01)
    recall = page.evaluate("document.getElementById('trade-off').data[1].y")
    assert [recall[n] for n in (20, 21, 90, 91)] == [50, 25, 25, 0]


def test_names_stay_text_and_can_be_searched_and_sorted(open_report):
    page = open_report()
    expect(page.locator("#video")).to_have_text(ODD_VIDEO)
    expect(page.locator(".lane span")).to_have_text([BOLD])
    expect(page.locator("#pseudo .ytick")).to_have_text([SCRIPT, BOLD, "2024"])
    expect(page.locator("#class-errors .ytick")).to_have_text(["2024", SCRIPT, BOLD])
    expect(page.locator("#scores tbody tr").first.locator("*")).to_have_text([BOLD, *["50.0"] * 3])
    expect(page.locator("b, i")).to_have_count(0)

    page.get_by_role("button", name="Average").click()
    expect(page.locator("#scores tbody th")).to_have_text(["2024", SCRIPT, BOLD])
    page.locator("#order").select_option("Most errors first")
    expect(page.locator("#videos span")).to_have_text(["first", ODD_VIDEO])
    expect(page.locator("#video")).to_have_text("first")
    for query, shown in [("&amp", ODD_VIDEO), ("nothing", "No video matches"), ("SCRIPT", "first")]:
        page.locator("#search").fill(query)
        expect(page.locator("#video")).to_have_text(shown)
    expect(page.locator("#videos span")).to_have_text(["first"])


def wait_for_second(page, second):
    player = page.locator("#player")
    expect(player).to_have_js_property("readyState", 4)
    expect(player).to_have_js_property("currentTime", second)


def test_a_click_on_an_action_moves_the_video_to_its_start(open_report, tmp_path_factory):
    (folder := tmp_path_factory.mktemp("videos") / "day #1").mkdir()
    write_video(folder / "first.mp4", seconds=60, fps=1)
    write_video(folder / "other name.mp4", seconds=9, fps=1)
    page = open_report(media=folder.parent)
    expect(page.locator("#player")).to_be_hidden()
    page.locator("#files").set_input_files(folder / "other name.mp4")
    page.locator("#lanes button").click()
    wait_for_second(page, 5)

    page.locator("#videos button", has_text="first").click()
    for verdict, second in [("Background", 55), ("Wrong class", 20)]:
        page.locator(f"#lanes [title*='{verdict}']").click()
        wait_for_second(page, second)
    page.locator("#videos button").first.click()
    page.locator("#files").set_input_files(folder / "first.mp4")
    expect(page.locator("#video")).to_have_text("first")


def test_the_keyboard_alone_reaches_an_action_on_a_narrow_screen(open_report):
    page = open_report()
    page.set_viewport_size({"width": 400, "height": 800})
    for key in [*["Tab"] * 5, "ArrowDown", *["Tab"] * 4]:
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_have_text(f"{BOLD} · 0 to 10 s · True action")
    for key, detail in [
        ("ArrowRight", f"{BOLD} · 0 to 10 s · score 0.900 · Correct"),
        ("End", "2024 · 55 to 59 s · score 0.450 · Background"),
        ("ArrowLeft", "2024 · 40 to 50 s · Missed"),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#detail")).to_have_text(detail)
    expect(page.locator("html")).to_have_js_property("scrollWidth", 400)
    assert page.locator("#timeline").bounding_box()["width"] > 340


def shown_confusions(page):
    head, *rows = (
        row.locator("th, td").all_text_contents() for row in page.locator("#confusions tr").all()
    )
    return {
        (row[0], said): int(n)
        for row in rows
        for said, n in zip(head[1:], row[1:], strict=True)
        if n
    }


def counted_confusions(truth, found):
    """By the rules in docs/report.md, one detection at a time."""
    counts = Counter()
    for video, entry in truth.items():
        true, taken = [(a["label"], *a["segment"]) for a in entry["annotations"]], set()
        for label, start, end, _ in sorted(found[video], key=lambda action: -action.score):
            overlap = {
                t: max(0, min(end, t[2]) - max(start, t[1])) / (max(end, t[2]) - min(start, t[1]))
                for t in true
            }
            best, own = max(true, key=overlap.get), [t for t in true if t[0] == label]
            if free := [t for t in own if overlap[t] >= 0.5 and t not in taken]:
                taken.add(max(free, key=overlap.get))
                counts[label, label] += 1
            elif overlap[best] < 0.1:
                counts["No action", label] += 1
            elif all(overlap[t] < (0.5 if overlap[best] >= 0.5 else 0.1) for t in own):
                counts[best[0], label] += 1
        counts.update((t[0], "Missed") for t in true if t not in taken)
    return counts


def test_a_real_run_shows_what_predict_gives(open_report, tiny_run, tiny_data, tmp_path_factory):
    run = shutil.copytree(tiny_run, tmp_path_factory.mktemp("copy") / "run")
    page, truth = open_report(run, 100), json.loads((run / "truth.json").read_text())["database"]
    for threshold in (None, 0.02):
        if threshold:
            page.locator("#threshold").fill(str(threshold))
        found = dist_sstal.predict(tiny_data, model=run, threshold=threshold, precision="fp32")
        expect(page.locator("#rates dd").first).to_have_text(
            f"{sum(len(found[v]) for v in truth):,}"
        )
        assert shown_confusions(page) == counted_confusions(truth, found)
    assert any(said not in (true, "Missed") for true, said in shown_confusions(page))
    assert len({*dist_sstal.load(run).thresholds.values()}) > 1

    page.locator("#search").fill("unlabelled")
    hidden = sorted({*found} - {*truth} - {*(run / "labeled.txt").read_text().split()})
    expect(page.locator("#videos span")).to_have_text(hidden)
    expect(page.locator("#lanes .true")).to_have_count(0)
    expect(page.locator("#lanes [title*='Not scored']")).to_have_count(len(found[hidden[0]]))


def test_a_crossval_shows_each_video_as_its_fold_saw_it(open_report, tiny_crossval, tiny_data, run):
    folder = shutil.copytree(tiny_crossval, run / "folds")
    result = json.loads((folder / "result.json").read_text())
    page, found = open_report(folder), {}
    for n, fold in enumerate(result["folds"], 1):
        own = dist_sstal.predict(
            tiny_data, model=folder / f"runs/npl/fold{n}", threshold=0.02, precision="fp32"
        )
        found |= {video: own[video] for video in fold}
    expect(page.locator("#videos span")).to_have_text(sorted(found))
    page.locator("#threshold").fill("0.02")
    expect(page.locator("#rates dd").first).to_have_text(f"{sum(map(len, found.values())):,}")
    truth = json.loads((folder / "truth.json").read_text())["database"]
    assert shown_confusions(page) == counted_confusions(truth, found)
    expect(page.locator("#notice")).to_contain_text(result["verdict"])
    expect(page.locator("#headline dd").nth(1)).to_have_text(
        f"{result['supervised']['average_mAP']:.1f}"
    )
    expect(page.locator("#totals tbody th")).to_have_text([*result["npl"]["totals"]])

    (folder / "result.json").unlink()
    with pytest.raises(UserError, match="unfinished"):
        report(folder)


def test_only_labelled_stretches_are_scored(run, open_report):
    truth = json.loads((run / "truth.json").read_text())
    truth["database"]["first"]["annotations"].append({"label": "[labeled]", "segment": [0, 15]})
    (run / "truth.json").write_text(json.dumps(truth))
    page = open_report()
    page.locator("#search").fill("first")
    assert shown_confusions(page) == {(BOLD, BOLD): 1, (BOLD, "Missed"): 1}
    expect(page.locator("#lanes [title*='Not scored']")).to_have_count(3)
    expect(page.locator(".stretch")).to_have_count(1)


def test_the_score_before_pseudo_labels_and_the_losses_apart(run, open_report):
    before = json.loads((run / "result.json").read_text())
    before |= {"average_mAP": 5, "mAP": {"0.5": 10, "1": 0}, "AP": {BOLD: {"0.5": 30, "1": 0}}}
    (run / "burn_in.json").write_text(json.dumps(before))
    page = open_report()
    expect(page.locator("#headline div").nth(1)).to_have_text("Before pseudo labels5.0")
    expect(page.locator("#scores tbody tr").first.locator("td").nth(1)).to_have_text("15.0")
    expect(page.locator("#trust")).to_contain_text("Too few videos")
    drawn = page.evaluate(
        "document.querySelector('#curves .js-plotly-plot').data.map(t => [t.name, t.y])"
    )
    assert drawn[1:] == [["labelled", [0.75, 0.75]], ["unlabelled", [0.25, 0.25]]]


def test_a_run_without_its_data_says_so(run, capsys):
    assert report(run).exists() and "give --data" in capsys.readouterr().err
    for flags in ({"data": run / "gone"}, {"media": run / "gone"}):
        with pytest.raises(UserError, match="gone"):
            report(run, **flags)


def test_a_run_without_evaluation_shows_its_training(run, open_report):
    for name in ("result.json", "truth.json", "detections.json"):
        (run / name).unlink()
    page = open_report()
    expect(page.locator("#notice")).to_contain_text("no evaluation subset")
    expect(page.locator("h2:visible")).to_have_text(["Pseudo labels per class", "Training"])
    expect(page.locator("#curves h3")).to_have_text(["Loss", "Pseudo labels per step"])


def test_a_job_that_is_writing_its_first_line_is_unfinished(run, open_report):
    (run / "result.json").unlink()
    (run / "metrics.jsonl").write_text('{"step": 10, "lo')
    page = open_report()
    expect(page.locator("#notice")).to_contain_text("unfinished: step 0 of 30")
    expect(page.locator("h2:visible")).to_have_count(0)


def test_a_long_log_is_averaged():
    log = [{"step": n, "loss": n, "pseudo_counts": {"a": 1, "b": n}} for n in range(1, 1201)]
    assert curves(log)["loss"] == {"x": [*range(3, 1201, 3)], "y": [*range(2, 1201, 3)]}
    pseudo = pseudo_labels(log)
    assert pseudo["classes"] == ["b", "a"]
    assert pseudo["kept"] == [[step - 9.5 for step in range(20, 1201, 20)], [1] * 60]


@pytest.mark.parametrize("name", ["metrics.jsonl", "result.json", "truth.json", "detections.json"])
def test_a_damaged_file_is_named(run, name):
    (run / name).write_text("[]\n")
    with pytest.raises(UserError, match=name):
        report(run)
    assert not (run / "report.html").exists()


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match="is not a run"):
        report(tmp_path)
