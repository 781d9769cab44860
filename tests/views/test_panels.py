"""nbval ignores pictures and callbacks, so every control is moved here."""

import ipywidgets as widgets
import pytest

import simcore
from simcore.views import panels
from tests.helpers import START

AGENT = simcore.load_scenario("coding-agent").with_changes({"start": START})


def move(control):
    if isinstance(control, widgets.Text):
        control.value = "70 to 140"
    elif isinstance(control, widgets.IntSlider):
        control.value = control.max
    else:
        control.index = (control.index + 1) % len(control.options)


@pytest.mark.parametrize("source", [AGENT, simcore.sample_ledger(AGENT)], ids=["scenario", "ledger"])
@pytest.mark.parametrize("make", [panels.forecast_panel, panels.break_even_panel, panels.plans_panel])
def test_every_control_changes_the_picture(make, source):
    panel = make(source)
    for name, control in panel.controls.items():
        before = bytes(panel.image.value)
        move(control)
        assert not panel.message.value, name
        assert bytes(panel.image.value) != before, name


def test_a_bad_value_shows_a_message_and_keeps_the_result():
    panel = panels.forecast_panel(AGENT)
    result = panel.result
    panel.controls["budget"].value = "<b>900 to 100"
    assert "&lt;b&gt;900 to 100" in panel.message.value
    assert panel.result is result
    panel.controls["budget"].value = "900"
    assert not panel.message.value
    assert "$900" in panel.result.verdict
