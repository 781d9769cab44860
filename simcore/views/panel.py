"""A live panel: a verdict, a picture, and the controls that change them."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets

from simcore.inputs.errors import InputError
from simcore.views.plots import plot
from simcore.views.style import RED, Picture

Controls = Mapping[str, widgets.ValueWidget]


class Panel:
    """`answer` takes each control's value by name. A bad value shows a message and keeps the last result."""

    def __init__(self, answer: Callable[..., Any], controls: Controls) -> None:
        self.answer, self.controls, self.figure = answer, controls, Picture()
        self.verdict, self.notes, self.message = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.image = widgets.Image(format="png", layout={"width": "100%", "max_width": "960px"})
        inputs = widgets.Box(list(controls.values()), layout={"flex_flow": "row wrap", "max_width": "960px"})
        self.widget = widgets.VBox([self.verdict, self.image, self.message, inputs, self.notes])
        self._show(self._compute())
        for control in controls.values():
            control.observe(self._on_change, "value")

    def _compute(self) -> Any:
        return self.answer(**{name: control.value for name, control in self.controls.items()})

    def _show(self, result: Any) -> None:
        self.result = result
        self.image.value = plot(result, self.figure)._repr_png_()
        self.verdict.value = (
            f'<p style="font-size:1.2em;line-height:1.4;max-width:960px">{as_text(result.verdict)}</p>'
        )
        self.notes.value = "".join(
            f'<p style="line-height:1.3;opacity:.75">{as_text(n)}</p>' for n in result.notes
        )
        self.message.value = ""

    def _on_change(self, _change: Any) -> None:
        try:
            self._show(self._compute())
        except InputError as error:
            self.message.value = (
                f'<p role="alert" style="color:{RED};line-height:1.4">{as_text(str(error))}</p>'
            )

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        """Live where a kernel runs, and a picture with its verdict anywhere else."""
        return self.widget._repr_mimebundle_() | {
            "image/png": bytes(self.image.value),
            "text/plain": self.result.verdict,
        }


def as_text(text: str) -> str:
    """Safe in HTML. Jupyter would typeset what lies between two dollar signs, unless each stands alone."""
    return escape(text).replace("$", "<span>$</span>")
