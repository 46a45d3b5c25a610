import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from dist_sstal import report
from dist_sstal.cli.flags import bind
from dist_sstal.config import Model
from dist_sstal.errors import UserError
from dist_sstal.formats.detections import write_detections
from dist_sstal.formats.instances import from_rows
from dist_sstal.metrics.average_precision import score
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import build_detector, save_model
from dist_sstal.tools.report.history import curves, pseudo_labels
from tests.model.helpers import decoding

BOLD, SCRIPT, ODD_VIDEO = "<b>", "</script>", "<i>$a &amp; b"
TRUTH = {"first": [(BOLD, 0, 10), (SCRIPT, 20, 30), ("2024", 40, 50)], ODD_VIDEO: [(BOLD, 5, 9)]}
FOUND = [
    ((BOLD, 0, 10), 0.9),  # correct
    ((BOLD, 20, 30), 0.8),  # wrong class
    ((SCRIPT, 20, 23), 0.7),  # poor boundaries
    ((BOLD, 1, 10), 0.6),  # duplicate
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
    sizes = {"channels": 1, "classes": ["any"], "stride": 1, "window": 1, "fps": 1}
    card = ModelCard(model=Model(width=8, levels=1), decode=decoding(), threshold=0.45, **sizes)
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
    page, trouble, address = browser.new_page(offline=True), [], (run / "report.html").as_uri()
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error.message))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))

    def opened():
        bind(report, [str(run)])()
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield opened
    page.close()
    assert not trouble


def test_the_slider_changes_the_timeline_and_the_errors(open_report):
    page = open_report()
    page.locator("#videos button", has_text="first").click()
    bars, kinds = page.locator("#timeline .point"), page.locator("#kinds .bartext")
    expect(page.locator("#shown")).to_have_text("0.450")
    expect(bars).to_have_count(3 + 5)
    expect(kinds).to_have_text(["1", "1", "1", "1", "1", "3"])
    expect(page.locator("#rates dd")).to_have_text(["5", "20.0%", "25.0%", "22.2%"])

    page.locator("#threshold").press("Home")
    expect(bars).to_have_count(3 + 6)
    expect(kinds).to_have_text(["2", "1", "1", "1", "1", "2"])
    page.locator("#threshold").press("End")
    expect(bars).to_have_count(3)
    expect(page.locator("#rates dd")).to_have_text(["0", "\N{EN DASH}", "0.0%", "0.0%"])
    page.get_by_text("Reset").click()
    expect(bars).to_have_count(3 + 5)

    drawn = page.evaluate(
        "document.getElementById('timeline').data.map(t => [t.name, t.base, t.x])"
    )
    assert ["Poor boundaries", [20], [3]] in drawn
    assert ["Missed", [20, 40], [10, 10]] in drawn
    recall = page.evaluate("document.getElementById('trade-off').data[1].y")
    assert [recall[n] for n in (20, 21, 90, 91)] == [50, 25, 25, 0]


def test_names_stay_text_and_can_be_searched_and_sorted(open_report):
    page = open_report()
    expect(page.locator("#video")).to_have_text(ODD_VIDEO)
    expect(page.locator("#timeline .ytick")).to_have_text([BOLD])
    expect(page.locator("#pseudo .ytick")).to_have_text([SCRIPT, BOLD, "2024"])
    expect(page.locator("#class-errors .ytick")).to_have_text([BOLD, "2024", SCRIPT])
    expect(page.locator("tbody tr").first.locator("*")).to_have_text([BOLD, *["50.0"] * 3])
    expect(page.locator("b, i")).to_have_count(0)

    page.get_by_role("button", name="Average").click()
    expect(page.locator("tbody th")).to_have_text(["2024", SCRIPT, BOLD])
    page.locator("#order").select_option("Most errors first")
    expect(page.locator("#videos span")).to_have_text(["first", ODD_VIDEO])
    page.locator("#search").fill("SCRIPT")
    expect(page.locator("#videos span")).to_have_text(["first"])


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
