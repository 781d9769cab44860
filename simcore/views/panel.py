"""A live panel: a verdict, a picture, and the controls that change them."""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import ipywidgets as widgets

from simcore.analysis import words
from simcore.analysis.sources import load_source
from simcore.inputs.errors import InputError
from simcore.views import controls
from simcore.views.markup import as_text, details
from simcore.views.picker import Loader, Picker
from simcore.views.picture import Picture
from simcore.views.plots import plot
from simcore.views.spreadsheets import to_csv
from simcore.views.style import RED
from simcore.views.tables import tables_of

Controls = dict[str, widgets.ValueWidget]
Question = tuple[Callable[..., Any], Controls]  # an answer, which takes each control's value by name
Saver = Callable[["Panel"], tuple[str, bytes]]  # a file's name and content
_PARAGRAPH = '<p style="line-height:1.4;max-width:960px;{}">{}</p>'


def _table(panel: "Panel") -> tuple[str, bytes]:
    return "figures.csv", to_csv(tables_of(panel.result))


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
        savers: Mapping[str, Saver] | None = None,
    ) -> None:
        self.ask, self.figure = ask, Picture()
        self.pinned: Any = None
        self.verdict, self.message, self.details, self.link, self.baseline = (widgets.HTML() for _ in range(5))
        self.image = widgets.Image(format="png", layout={"width": "100%", "max_width": "960px"})
        self.inputs = controls.row([])
        self.picker = Picker(examples, self._on_pick, read) if examples else None
        self.followers: list[Panel] = []
        if isinstance(source, Panel):
            source.followers.append(self)
        self._load(source.source if isinstance(source, Panel) else source)
        actions = {"Pin as baseline": self._pin} | {
            label: partial(self._save, saver)
            for label, saver in ({"Save table": _table} if tables_of(self.result) else {}).items()
            | (savers or {}).items()
        }
        self.buttons = {label: controls.button(label, actions[label]) for label in sorted(actions)}
        tools = [*([self.picker.widget] if self.picker else []), controls.row([*self.buttons.values(), self.link])]
        self.widget = widgets.VBox(
            [self.verdict, self.image, self.message, self.inputs, *tools, self.baseline, self.details]
        )

    def _load(self, source: Any) -> None:
        answer, inputs = self.ask(source)
        self._show(answer(**{name: control.value for name, control in inputs.items()}))
        self.source, self.answer, self.controls = source, answer, inputs
        self.inputs.children = list(inputs.values())
        for control in inputs.values():
            control.observe(self._on_change, "value")

    def _show(self, result: Any) -> None:
        self.image.value = plot(result, self.figure)._repr_png_()
        self.result, sentence = result, result.verdict
        if all(getattr(getattr(each, "cost_usd", None), "ndim", 0) == 1 for each in (result, self.pinned)):
            change = result.cost_usd.mean() - self.pinned.cost_usd.mean()
            sentence += (
                f" That is {words.money(abs(change))} {'more' if change > 0 else 'less'} than the baseline on average."
            )
        self.verdict.value = _PARAGRAPH.format("font-size:1.2em", as_text(sentence))
        self.details.value, self.link.value = details(result), ""

    @contextmanager
    def _working(self) -> Iterator[None]:
        self.message.value = '<progress aria-label="Working" style="position:absolute;height:6px"></progress>'
        try:
            yield
        except InputError as error:
            self.message.value = _PARAGRAPH.format(f'color:{RED}" role="alert', as_text(str(error)))
        except Exception as error:
            self.message.value = _PARAGRAPH.format(
                '" role="alert', f"This is a fault in simcore: {as_text(repr(error))}"
            )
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

    def _pin(self) -> None:
        self.pinned, picture = self.result, base64.b64encode(self.image.value).decode()
        caption = _PARAGRAPH.format("", f"<b>Baseline.</b> {as_text(self.result.verdict)}")
        self.baseline.value = (
            f'{caption}<img alt="" style="width:100%;max-width:640px" src="data:image/png;base64,{picture}">'
        )

    def _save(self, saver: Saver) -> None:
        """A link, since the browser may be on another machine than the kernel."""
        with self._working():
            name, content = saver(self)
            address = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
            self.link.value = (
                f'<a download="{name}" href="{address}" style="text-decoration:underline">Download {name}</a>'
            )

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        """Live where a kernel runs, and a picture with its verdict anywhere else."""
        return self.widget._repr_mimebundle_() | {
            "image/png": bytes(self.image.value),
            "text/plain": self.result.verdict,
        }
