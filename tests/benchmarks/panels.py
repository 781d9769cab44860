"""From a control's change to its new picture, in the kernel. The browser adds its own time."""

import time

import ipywidgets as widgets
import numpy as np

from simcore.views import panels

FOLLOWERS = {
    "forecast": ["sensitivity"],
    "next_month": ["backtest", "fit"],
    "cache": ["cache_map"],
    "savings": ["guardrails"],
    "plans": ["timeline", "plan_map"],
    "usage": [],
    "team": [],
    "models": [],
}


def workbook_panels():
    for name, followers in FOLLOWERS.items():
        leader = getattr(panels, f"{name}_panel")()
        yield name, leader
        for follower in followers:
            yield follower, getattr(panels, f"{follower}_panel")(leader)


def two_values(control):
    if isinstance(control, widgets.Checkbox):
        return not control.value, control.value
    if isinstance(control, widgets.Text):
        return f"{1.5 * float(control.value or 1):g}", control.value
    if hasattr(control, "index"):
        return [option[1] if isinstance(option, tuple) else option for option in control.options][
            control.index - 1
        ], control.value
    return control.value + control.step, control.value


def milliseconds(panel):
    control, times = next(iter(panel.controls.values())), []
    for value in 4 * two_values(control):
        began = time.perf_counter()
        control.value = value
        times.append(time.perf_counter() - began)
    return 1000 * np.median(times)


if __name__ == "__main__":
    for name, panel in workbook_panels():
        print(f"{name:14}{milliseconds(panel):6.0f} ms")
