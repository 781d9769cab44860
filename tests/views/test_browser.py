"""The workbook in real Chromium, as `simcore lab` and `simcore app` serve it."""

import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.helpers import LAUNCH

pytestmark = pytest.mark.browser
TOKEN = "for-this-test"
NOTEBOOK = "workbook/budget-a-launch.ipynb"
# Resolves to the milliseconds from the next key press until the panel's new picture has loaded.
STOPWATCH = """image => { window.lap = new Promise(done => document.addEventListener("keydown", () => {
    const began = performance.now();
    image.addEventListener("load", () => done(performance.now() - began), { once: true });
}, { once: true, capture: true })); }"""


@contextmanager
def served(command, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", f"--port={port}"] + ["--allow-root"] * (command == "lab")
    words = [sys.executable, "-m", "simcore", command, str(folder), *options]
    server = subprocess.Popen(
        words, env=os.environ | {"JUPYTER_TOKEN": TOKEN}, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def open_live(page, command, address, notebook):
    page.goto(f"{address}/{'lab/tree' if command == 'lab' else 'voila/render'}/{notebook}?token={TOKEN}")
    if command == "lab":
        page.get_by_text("| Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    page.get_by_role("button", name="Pin as baseline").nth(1).wait_for(state="attached")


@pytest.mark.parametrize("command", ["lab", "app"])
def test_move_a_slider_upload_a_file_and_download_a_report(command, tmp_path):
    from playwright.sync_api import expect

    with served(command, tmp_path / "workbook") as address, chromium() as page:
        elsewhere = []
        page.route(
            lambda url: not url.startswith(address), lambda route: (elsewhere.append(route.request.url), route.abort())
        )
        open_live(page, command, address, NOTEBOOK)
        verdict = page.locator(".widget-html-content p", has_text="Expect").first
        before, laps = verdict.inner_text(), []
        page.locator(".noUi-handle").first.focus()
        for key in ["ArrowRight", "ArrowLeft"] * 7 + ["ArrowRight"]:
            page.locator("img.widget-image").first.evaluate(STOPWATCH)
            page.keyboard.press(key)
            laps.append(page.evaluate("window.lap"))
            page.wait_for_timeout(150)
        print(f"\n{command}: from slider to picture takes a median of {statistics.median(laps):.0f} ms")
        expect(verdict).not_to_have_text(before)
        assert verdict.inner_text().count("$") == 4  # and none was typeset as mathematics

        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Or upload").first.click()
        chooser.value.set_files(LAUNCH)
        expect(verdict).to_contain_text("Expect $1,8", timeout=60_000)

        page.get_by_role("button", name="Save report").first.click()
        with page.expect_download() as download:
            page.get_by_text("Download budget.html").click()
        assert "Budget memo: Support bot, launch month" in download.value.path().read_text(encoding="utf-8")
        assert not elsewhere
        assert command == "lab" or not page.get_by_text("from simcore.views import panels").count()
