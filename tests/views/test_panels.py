"""nbval ignores pictures and callbacks, so every control is moved here."""

import base64
import re
from datetime import UTC, datetime

import ipywidgets as widgets
import pytest

import simcore
from simcore.analysis.examples import example_scenario, example_usage
from simcore.views import panels
from tests.benchmarks.panels import FOLLOWERS
from tests.helpers import ledger

# What to type, by the end of a control's name. Any other number is doubled.
TYPED = {
    "timezone": "Asia/Tokyo",
    "model": "claude-sonnet-5-5",
    "lighter": "claude-haiku-5-5",
    "budget": "70 to 140",
    "cap": "6000",
    "conversations": "7k to 14k",
    "turns.mean": "2 to 3",
    "readings": "30% of the week",
    "wait_usd_per_hour": "5",
}


def move(name, control):
    if isinstance(control, widgets.Text | widgets.Combobox):
        typed = next((text for end, text in TYPED.items() if name.endswith(end)), None)
        control.value = (
            typed if typed and typed != control.value else "" if typed else str(2 * float(control.value or 1))
        )
    elif isinstance(control, widgets.IntSlider | widgets.FloatSlider):
        control.value = control.max if control.value < control.max else control.min
    elif isinstance(control, widgets.Checkbox):
        control.value = not control.value
    else:
        control.index = (control.index + 1) % len(control.options)


def shown(panel):
    return bytes(panel.image.value), panel.verdict.value, panel.details.value


def assert_every_control_works(panel):
    for name, control in panel.controls.items():
        before = shown(panel)
        move(name, control)
        assert not panel.message.value, name
        assert shown(panel) != before, name
    assert bytes(panel.image.value) == simcore.plot(panel.result)._repr_png_()  # nothing is left of earlier plots


@pytest.mark.parametrize("name", FOLLOWERS)
def test_every_control_changes_the_answer(name):
    leader = getattr(panels, f"{name}_panel")()
    for panel in [*(getattr(panels, f"{each}_panel")(leader) for each in FOLLOWERS[name]), leader]:
        assert_every_control_works(panel)


def test_break_even_between_plans():
    assert_every_control_works(panels.break_even_panel(example_usage()))


def test_followers_take_the_leaders_new_source():
    leader = panels.forecast_panel()
    followers = [panels.break_even_panel(leader), panels.sensitivity_panel(leader), panels.plans_panel(leader)]
    for example in ("Nightly batch", "A simulated developer"):
        leader.picker.example.value = example
        assert [(panel.message.value, panel.source is leader.source) for panel in followers] == [("", True)] * 3


def upload(panel, name, content):
    file = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    panel.picker.upload.value = (file | {"last_modified": datetime.now(UTC)},)


def test_a_source_is_picked_typed_or_uploaded(tmp_path):
    panel, rows = panels.usage_panel(), ledger(output_tokens=10**6)
    rows.to_csv(tmp_path / "usage.csv")
    panel.picker.path.value = f'"{tmp_path}"'
    assert panel.result.totals["cost_usd"] == pytest.approx(10)
    upload(panel, "mine.csv", rows.assign(output_tokens=10**5).to_csv().encode())
    assert panel.result.totals["cost_usd"] == pytest.approx(1)
    upload(panel, "empty.csv", b"")
    assert ">empty.csv: " in panel.message.value


def test_a_bad_value_shows_a_message_and_keeps_the_result():
    panel = panels.forecast_panel()
    result = panel.result
    panel.controls["budget"].value = "<b>900 to 100"
    assert "&lt;b&gt;900 to 100" in panel.message.value
    assert panel.result is result
    panel.controls["budget"].value = "900"
    assert (panel.message.value, "$900" in panel.result.verdict) == ("", True)


def saved(panel, label):
    panel.buttons[label].click()
    assert not panel.message.value
    return base64.b64decode(re.search(r'base64,([^"]*)', panel.link.value)[1])


def test_pinning_and_saving():
    panel = panels.forecast_panel(example_scenario("nightly-batch"))
    panel.buttons["Pin as baseline"].click()
    panel.controls["factor"].value = 2
    assert ("more than the baseline" in panel.verdict.value, "Baseline" in panel.baseline.value) == (True, True)
    assert b"By workload" in saved(panel, "Save table")
    assert b"<h1>Budget memo: Nightly batch</h1>" in saved(panel, "Save report")
    before = panel.result.verdict
    upload(panel, "scenario.toml", saved(panel, "Save scenario"))
    assert (panel.result.verdict, panel.source.volume) == (before, 2)


@pytest.mark.parametrize("make", [panels.next_month_panel, panels.plans_panel, panels.team_panel])
def test_the_other_reports_save(make):
    assert b"to ask for" in saved(make(example_usage()), "Save report")
