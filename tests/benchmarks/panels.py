"""From a control's change to its new picture, in the kernel: on an input, and on one ten times its size."""

import tempfile
import time
from pathlib import Path

import ipywidgets as widgets
import numpy as np

import simcore
from simcore.views import panels
from tests.benchmarks.interfaces import write_inputs

FOLLOWERS = {
    "forecast": ["sensitivity"],
    "next_month": ["backtest", "difference", "fit"],
    "cache": ["cache_curve", "cache_map"],
    "savings": ["guardrails"],
    "plans": ["timeline", "plan_map"],
    "usage": [],
    "team": [],
    "models": [],
}


INPUTS = dict.fromkeys(("forecast", "cache", "savings"), "bot.toml") | {"models": "results.csv"}


def workbook_panels(folder):
    for name, followers in FOLLOWERS.items():
        load = simcore.read_results if name == "models" else simcore.load_source
        source = load(folder / INPUTS.get(name, "team.parquet"))
        if name == "plans":  # one person, who does the work of them all
            source = source.assign(user="one")
        make = getattr(panels, f"{name}_panel")
        yield name, make(source)
        leader = make(source)  # apart, since a leader outside a kernel waits for its followers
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
        getattr(panel.answer, "cache_clear", list)()  # time the work, and not a remembered answer
        began = time.perf_counter()
        control.value = value
        times.append(time.perf_counter() - began)
    return 1000 * np.median(times)


def main(root):
    times = {}
    for size in (1, 10):
        (folder := root / str(size)).mkdir()
        write_inputs(folder, size)
        for name, panel in workbook_panels(folder):
            times.setdefault(name, []).append(f"{milliseconds(panel):.0f}")
    for name, each in times.items():
        print(f"| {name} | {' | '.join(each)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
