"""Serving the workbook as a user does, and driving it in Chromium."""

import os
import shutil
import signal
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

TOKEN = "for-this-test"
PANEL = ".widget-vbox:has(> .widget-vbox > img.widget-image)"
# Resolves to the milliseconds from the next such event until the panel's new picture has loaded.
STOPWATCH = """(image, event) => { window.lap = new Promise((done, fail) => document.addEventListener(event, () => {
    setTimeout(() => fail("no new picture"), 20000);
    const began = performance.now();
    image.addEventListener("load", () => done(performance.now() - began), { once: true });
}, { once: true, capture: true })); }"""


@contextmanager
def served(command, folder):
    """Yields the server's address, and the one to its start page."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", f"--port={port}", *(["--allow-root"] if command == "lab" else [])]
    server = subprocess.Popen(
        [sys.executable, "-m", "simcore", command, str(folder), *options],
        env=os.environ | {"JUPYTER_TOKEN": TOKEN if command == "lab" else ""},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )
    address = f"http://127.0.0.1:{port}"
    try:
        start = f"{address}/?token={TOKEN}" if command == "lab" else server.stdout.readline().split()[-1]
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield address, start
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.communicate()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        page = browser.new_page(viewport={"width": 1400, "height": 1300})
        page.set_default_timeout(60_000)
        yield page
        browser.close()


def open_live(page, command, address, notebook, panels):
    page.goto(f"{address}/{'lab/tree' if command == 'lab' else 'voila/render'}/{notebook}?reset")
    if command == "lab":
        page.get_by_text("| Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator('.lm-Menu [data-command="runmenu:run-all"]').click()
    page.locator(PANEL).nth(panels - 1).wait_for(state="attached")


def milliseconds(page, panel, moves):
    """The median from a change of the panel's first control to its new picture."""
    page.wait_for_timeout(3000)  # for it to follow the panel above
    control, laps = panel.locator(".noUi-handle, select, input").first, []
    kind, value = control.evaluate("each => [each.type, each.value]")
    control.scroll_into_view_if_needed()
    control.focus()
    chosen = control.evaluate("each => each.selectedIndex")
    keys = ["Enter"] * 2 if kind == "text" else ["ArrowLeft", "ArrowRight"]
    if float(control.get_attribute("aria-valuemax") or 0) > 100:  # where one step may change nothing
        keys = ["PageDown", "PageUp"]
    for move in range(moves):
        if kind == "text":
            control.fill(f"{float(value or 1) * (0.9 - move % 2 / 5):g}")
        panel.locator("img.widget-image").evaluate(
            STOPWATCH, "change" if kind in ("select-one", "checkbox") else "keydown"
        )
        if kind == "select-one":  # JupyterLab keeps the arrow keys for its cells
            control.select_option(index=chosen if move % 2 else int(chosen == 0))
        elif kind == "checkbox":
            control.click()
        else:
            page.keyboard.press(keys[move % 2])
        laps.append(page.evaluate("window.lap"))
        page.wait_for_timeout(150)
    return statistics.median(laps)
