"""A plot for each result, in the module here that is named as the result's own is."""

import io
from importlib import import_module
from pathlib import Path
from typing import Any

from simcore.inputs.errors import InputError
from simcore.inputs.files import write_atomically
from simcore.views.style import Picture, house_style


def plot(result: Any, figure: Picture | None = None) -> Picture:
    """The result's plot, as a Matplotlib figure. One that is passed in is drawn over."""
    package, _, question = type(result).__module__.rpartition(".")
    if package != "simcore.analysis":
        raise InputError(f"a {type(result).__name__} has no plot. Pass a result, such as a forecast.")
    figure = figure or Picture()
    with house_style():
        for axes in figure.axes:
            figure.delaxes(axes)
        import_module(f"{__name__}.{question}").draw(result, figure)
    return figure


def save_plot(result: Any, path: Path) -> None:
    kind, file = path.suffix.lower().removeprefix("."), io.BytesIO()
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: end the plot's name in .png, .svg or .pdf.")
    figure = plot(result)
    with house_style():
        figure.savefig(file, format=kind, dpi=150)
    write_atomically(path, file.getvalue())
