"""A live panel: a verdict, a picture, and the controls that change them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from simcore.analysis.sources import load_source
from simcore.inputs.errors import InputError
from simcore.views import controls
from simcore.views.markup import as_text, details
from simcore.views.picker import Loader, Picker
from simcore.views.plots import plot
from simcore.views.style import RED, Picture

Controls = dict[str, widgets.ValueWidget]
Question = tuple[Callable[..., Any], Controls]  # an answer, which takes each control's value by name


class Panel:
    """`ask` makes the question for a source. A bad value shows a message, and the last good result stays.

    A source that is another panel is followed, so that logs are chosen once for a whole notebook.
    """

    def __init__(
        self,
        ask: Callable[[Any], Question],
        source: Any,
        examples: Mapping[str, Loader] | None = None,
        read: Callable[..., Any] = load_source,
    ) -> None:
        self.ask, self.figure = ask, Picture()
        self.verdict, self.message, self.details = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self.image = widgets.Image(format="png", layout={"width": "100%", "max_width": "960px"})
        self.inputs = controls.row([])
        self.picker = Picker(examples, self._on_pick, read) if examples else None
        picker = [self.picker.widget] if self.picker else []
        self.widget = widgets.VBox([self.verdict, self.image, self.message, self.inputs, *picker, self.details])
        self.followers: list[Panel] = []
        if isinstance(source, Panel):
            source.followers.append(self)
        self._load(source.source if isinstance(source, Panel) else source)

    def _load(self, source: Any) -> None:
        answer, inputs = self.ask(source)
        self._show(answer(**{name: control.value for name, control in inputs.items()}))
        self.source, self.answer, self.controls = source, answer, inputs
        self.inputs.children = list(inputs.values())
        for control in inputs.values():
            control.observe(self._on_change, "value")

    def _show(self, result: Any) -> None:
        self.image.value = plot(result, self.figure)._repr_png_()
        self.result = result
        self.verdict.value = f'<p style="font-size:1.2em;line-height:1.4;max-width:960px">{as_text(result.verdict)}</p>'
        self.details.value = details(result)

    @contextmanager
    def _working(self) -> Iterator[None]:
        self.message.value = '<progress aria-label="Working"></progress>'
        try:
            yield
        except InputError as error:
            self.message.value = f'<p role="alert" style="color:{RED};line-height:1.4">{as_text(str(error))}</p>'
        except Exception as error:
            self.message.value = f'<p role="alert">This is a fault in simcore: {as_text(repr(error))}</p>'
            raise
        else:
            self.message.value = ""

    def _on_change(self, _change: Any) -> None:
        with self._working():
            self._show(self.answer(**{name: control.value for name, control in self.controls.items()}))

    def _on_pick(self, load: Loader) -> None:
        with self._working():
            self._load(load())
            for follower in self.followers:
                follower._on_pick(lambda: self.source)

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        """Live where a kernel runs, and a picture with its verdict anywhere else."""
        return self.widget._repr_mimebundle_() | {
            "image/png": bytes(self.image.value),
            "text/plain": self.result.verdict,
        }
