"""Choosing what a panel works on: a preset, a path, or uploaded files."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import ipywidgets as widgets

from simcore.inputs.errors import InputError
from simcore.views import controls

Loader = Callable[[], Any]


def _from_upload(files: tuple[Any, ...], read: Callable[..., Any]) -> Any:
    """The files are read from a folder that is gone as soon as they have been."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(number), PureWindowsPath(file["name"]).name) for number, file in enumerate(files)]
        for path, file in zip(paths, files, strict=True):
            path.parent.mkdir()
            path.write_bytes(file["content"])
        try:
            return read(*paths)
        except InputError as error:
            message = str(error)
            for path in paths:
                message = message.replace(str(path), path.name)
            raise InputError(message) from None


class Picker:
    """Calls `on_pick` with a function that loads the choice."""

    def __init__(
        self, examples: Mapping[str, Loader], on_pick: Callable[[Loader], None], read: Callable[..., Any]
    ) -> None:
        self.example = controls.choice("Start from an example", list(examples), None)
        self.path = controls.typed("Or a file or folder", hint="a path, then Enter")
        self.upload = widgets.FileUpload(description="Or upload", multiple=True, layout={"width": "140px"})
        self.widget = controls.row([self.example, self.path, self.upload])

        def watch(control: widgets.ValueWidget, load: Callable[[Any], Any]) -> None:
            control.observe(lambda change: on_pick(lambda: load(change.new)) if change.new else None, "value")

        watch(self.example, lambda name: examples[name]())
        watch(self.path, lambda text: read(text.strip().strip("\"'")))
        watch(self.upload, lambda files: _from_upload(files, read))
