"""nbval ignores pictures and callbacks, so every control is moved here."""

from datetime import UTC, datetime

import ipywidgets as widgets
import pytest

import simcore
from simcore.views import panels
from tests.helpers import START, ledger

AGENT = simcore.load_scenario("coding-agent").with_changes({"start": START, "workloads.agent.conversations": 300})


TYPED = {"timezone": "Asia/Tokyo", "model": "claude-sonnet-5-5", "wait": "5", "reading": "90% of the 5 hours"}


def move(name, control):
    if isinstance(control, widgets.Text | widgets.Combobox):
        control.value = TYPED.get(name, "70 to 140")
    elif isinstance(control, widgets.IntSlider):
        control.value = control.max
    elif isinstance(control, widgets.Checkbox):
        control.value = not control.value
    else:
        control.index = (control.index + 1) % len(control.options)


def shown(panel):
    return bytes(panel.image.value), panel.verdict.value


@pytest.mark.parametrize("source", [AGENT, simcore.sample_ledger(AGENT)], ids=["scenario", "ledger"])
@pytest.mark.parametrize("name", [name for name in dir(panels) if name.endswith("_panel")])
def test_every_control_changes_the_answer(name, source):
    panel = getattr(panels, name)(source)
    for key, control in panel.controls.items():
        before = shown(panel)
        move(key, control)
        assert not panel.message.value, key
        assert shown(panel) != before, key


def upload(panel, name, content):
    file = {
        "name": name,
        "type": "",
        "size": len(content),
        "content": memoryview(content),
        "last_modified": datetime.now(UTC),
    }
    panel.picker.upload.value = (file,)


def test_a_source_is_picked_typed_or_uploaded(tmp_path):
    panel, rows = panels.usage_panel(), ledger(output_tokens=10**6)
    rows.to_csv(tmp_path / "usage.csv")
    panel.picker.path.value = f'"{tmp_path}"'
    assert panel.result.totals["cost_usd"] == pytest.approx(10)
    upload(panel, "mine.csv", rows.assign(output_tokens=10**5).to_csv().encode())
    assert panel.result.totals["cost_usd"] == pytest.approx(1)
    upload(panel, "empty.csv", b"")
    assert ">empty.csv: " in panel.message.value
    panel.picker.example.index = 0
    assert panel.result.totals["rows"] > 1000


def test_a_bad_value_shows_a_message_and_keeps_the_result():
    panel = panels.forecast_panel(AGENT)
    result = panel.result
    panel.controls["budget"].value = "<b>900 to 100"
    assert "&lt;b&gt;900 to 100" in panel.message.value
    assert panel.result is result
    panel.controls["budget"].value = "900"
    assert not panel.message.value
    assert "$900" in panel.result.verdict
