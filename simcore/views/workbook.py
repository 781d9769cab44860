"""Copying the notebooks to a folder, and opening them."""

import os
import secrets
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from simcore.inputs.errors import InputError
from simcore.inputs.files import write_atomically

START = "workbook/start.ipynb"
# Voilà's page links to icons on a public server. This tells the browser to fetch from the workbook's alone.
_OWN_SERVER = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
_OFFLINE = {"headers": {"Content-Security-Policy": _OWN_SERVER}}


def _originals() -> Path:
    """Beside the package: in a checkout, or where the wheel put them."""
    beside = Path(__file__).parents[2]
    return beside / ("notebooks" if (beside / "notebooks" / START).exists() else "simcore_notebooks")


def copy_notebooks(folder: Path) -> None:
    """A notebook that is there already may hold the user's edits, and is left alone."""
    for original in _originals().glob("*/*.ipynb"):
        target = folder / original.relative_to(_originals())
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: cannot be made ({error.strerror}). Choose another folder.") from None
        if not target.exists():
            write_atomically(target, original.read_bytes())


def serve(server: str, folder: Path, options: Sequence[str]) -> int:
    """Run JupyterLab or Voilà until it is stopped, and return its exit code."""
    if str(folder).startswith("-"):  # no folder was given, and this is the server's first option
        folder, options = Path("simcore-workbook"), [str(folder), *options]
    copy_notebooks(folder)
    # It compiles while the server starts, so that the first notebook need not wait.
    warming = subprocess.Popen([sys.executable, "-m", "simcore.analysis.warm_up"])
    if server == "voila":
        # A panel reads any path that it is given, so others on this machine must not reach it.
        token = os.environ.get("JUPYTER_TOKEN") or secrets.token_hex(24)
        own = [".", "--Voila.ip=127.0.0.1", f"--token={token}", f"--Voila.tornado_settings={_OFFLINE}"]
    else:
        own = [
            f"--LabApp.default_url=/lab/tree/{START}",
            "--LabApp.news_url=None",
            "--LabApp.extension_manager=readonly",
        ]
        own += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    running = subprocess.Popen([sys.executable, "-m", server, *own, *options], cwd=folder)
    try:
        while True:
            try:
                return running.wait()
            except KeyboardInterrupt:  # the server has had it too, and may ask before it stops
                continue
    finally:
        warming.kill()
