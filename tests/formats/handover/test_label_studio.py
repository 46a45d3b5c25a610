"""The round trip through a real Label Studio, which `SSTAL_LABEL_STUDIO` names by its program."""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import dist_sstal
from dist_sstal.formats.handover import write_for_tool
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.reader import PackedData
from tests.helpers import free_port
from tests.video.videos import write_video

pytestmark = pytest.mark.long
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
USER, PASSWORD = "test@example.com", "only-for-this-test"


@pytest.fixture
def server(tmp_path):
    if not (program := os.environ.get("SSTAL_LABEL_STUDIO")):
        pytest.skip("needs Label Studio: set SSTAL_LABEL_STUDIO to its program")
    port = free_port()
    command = [
        program,
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--data-dir", tmp_path / "studio", "--username", USER, "--password", PASSWORD]
    environment = OFFLINE | {"HOME": str(tmp_path), "LOCAL_FILES_SERVING_ENABLED": "true"}
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as process:
        try:
            deadline = time.monotonic() + 900
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture
def page(server):
    """Logged in, in a browser that reaches nothing but the server."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(
            base_url=server, viewport={"width": 1400, "height": 1100}, service_workers="block"
        )
        page.set_default_timeout(180_000)
        page.route(
            lambda url: url.startswith("http") and not url.startswith(server),
            lambda route: route.abort(),
        )
        page.route("**/heidi-tips*", lambda route: route.abort())  # the server would ask GitHub
        page.goto("/user/login/")
        page.fill("#email", USER)
        page.fill("#password", PASSWORD)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        yield page


def post(page, path, content):
    response = page.request.post(path, data=content)
    assert response.ok, response.text()
    return response.json()


def test_one_correction_in_label_studio_reaches_the_packed_data(page, tmp_path):
    features, videos, data = (tmp_path / name for name in ("features", "my videos", "data"))
    for folder in (features, videos):
        folder.mkdir()
    for number, name in enumerate(("known", "new", "unchecked")):
        np.save(features / name, np.full((20, 3), number, "f4"))
    (labels := tmp_path / "labels.csv").write_text("video,start,end,label\nknown,1,2,red\n")
    dist_sstal.pack(features=features, annotations=labels, unlabeled=features, fps=2, out=data)
    found = from_rows([("red", 1, 2.5), ("wrong", 3, 4), ("$5 <b>", 4.25, 5.125), ("red", 8, 9)])
    tasks = write_for_tool(
        tmp_path / "label-studio.json",
        {"new": found, "unchecked": found},
        ["red", "wrong", "$5 <b>"],
        stretches={"new": np.array([[0.0, 6.0]])},
        media={"new": write_video(videos / "new.mp4", [("red", 1, 2.5)], seconds=10)},
    )

    settings = {"title": "Trip", "label_config": tasks.with_suffix(".xml").read_text()}
    project = post(page, "/api/projects/", settings)["id"]
    post(page, "/api/storages/localfiles/", {"project": project, "path": str(videos)})
    imported = post(page, f"/api/projects/{project}/import", json.loads(tasks.read_text()))
    assert (imported["task_count"], imported["prediction_count"]) == (2, 2)

    page.goto(f"/projects/{project}/data?task=1")
    page.wait_for_function("[...document.querySelectorAll('video')].some(v => v.duration == 10)")
    wrong = page.locator("[class*=outliner-item]").get_by_text("wrong")
    wrong.wait_for()
    wrong.click()
    page.keyboard.press("Backspace")
    expect(wrong).to_have_count(0, timeout=60_000)
    with page.expect_response(
        lambda response: response.request.method == "POST" and "/annotations" in response.url
    ):
        page.get_by_text("Submit", exact=True).click()

    export = tmp_path / "export.json"
    export.write_bytes(page.request.get(f"/api/projects/{project}/export?exportType=JSON").body())
    dist_sstal.pack(update=True, annotations=export, out=data)
    packed = PackedData(data)
    video = packed.ids.index("new")
    assert packed.actions(video).labels == ["red", "$5 <b>"]
    assert packed.actions(video).segments.tolist() == [[1, 2.5], [4.25, 5.125]]
    assert packed.stretches(video).tolist() == [[0, 6]]
    assert not packed.actions(packed.ids.index("unchecked"))
