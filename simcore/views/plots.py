"""A plot for each answer."""

from functools import singledispatch
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simcore.analysis import words
from simcore.analysis.break_even import BreakEven
from simcore.analysis.forecast import Forecast
from simcore.analysis.plans import PlanChoice
from simcore.analysis.words import money, percent
from simcore.inputs.errors import InputError
from simcore.views.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    Picture,
    headline,
    house_style,
    label_ends,
    money_ticks,
    panes,
    ticks,
)
from simcore.views.text import shortened


@singledispatch
def draw(result: Any, figure: Figure) -> None:
    raise InputError(f"a {type(result).__name__} has no plot. Pass a result, such as a forecast.")


def plot(result: Any, figure: Picture | None = None) -> Picture:
    """The result's plot, as a Matplotlib figure. One that is passed in is drawn over."""
    figure = figure or Picture()
    with house_style():
        for axes in figure.axes:
            figure.delaxes(axes)
        draw(result, figure)
    return figure


def save_plot(result: Any, path: Path) -> None:
    figure = plot(result)
    try:
        with house_style():
            figure.savefig(path, dpi=150)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be saved ({error}). Choose another name.") from None


def _histogram(axes: Axes, result: Forecast, budget: float | None) -> None:
    low, p5, middle, p95, high = np.percentile(result.cost_usd, [0.2, 5, 50, 95, 99])
    margin = max(high - low, high / 100, 1e-9) / 20
    counts, edges = np.histogram(result.cost_usd, 36, (max(low - margin, 0), high + margin))
    axes.stairs(counts, edges, fill=True, color=BLUE, alpha=0.75)
    top = counts.max()
    if budget is not None and edges[0] < budget < edges[-1]:
        first = np.searchsorted(edges, budget) - 1
        axes.stairs(counts[first:], np.r_[budget, edges[first + 1 :]], fill=True, color=RED)
        axes.vlines(budget, 0, top, RED)
        is_left = budget < (edges[0] + 2 * edges[-1]) / 3
        axes.text(budget, top, " budget ", color=RED, va="top", ha="left" if is_left else "right")
    axes.plot([p5, middle, p95], [1.1 * top] * 3, color=INK, marker="|")
    axes.text(middle, 1.14 * top, "median", ha="center", color=INK)
    axes.set(
        yticks=[],
        ylim=(0, 1.25 * top),
        xlim=edges[[0, -1]],
        xlabel=f"Cost of {words.count(result.days, 'day')}",
    )
    axes.spines["left"].set_visible(False)
    money_ticks(axes.xaxis, 4)
    same = money(p5) == money(p95)
    headline(
        axes, f"The bill is {money(middle)}" if same else f"Nine in ten bills are {money(p5)} to {money(p95)}"
    )


@draw.register
def _(result: Forecast, figure: Figure) -> None:
    spread, path = panes(figure, (0.03, 0.43), (0.53, 0.91))
    budget = None if result.budget_usd is None else float(np.median(result.budget_usd))
    _histogram(spread, result, budget)
    days = np.arange(result.days + 1)
    p5, p25, p50, p75, p95 = np.pad(result.path(5, 25, 50, 75, 95), ((0, 0), (1, 0)))
    for low, high in ((p5, p95), (p25, p75)):
        path.fill_between(days, low, high, color=BLUE, alpha=0.18, linewidth=0)
    path.plot(days, p50, color=BLUE)
    ends = [(p50[-1], "median", BLUE)]
    if p95[-1] > 1.1 * p50[-1]:
        ends += [(p5[-1], "P5", BLUE), (p95[-1], "P95", BLUE)]
    top = p95[-1]
    if budget is not None and budget < 3 * top:
        path.plot([0, result.days], [budget] * 2, color=RED)
        top = max(top, budget)
        path.text(0, budget, " budget", color=RED, va="bottom")
    path.set(xlim=(0, result.days), ylim=(0, 1.08 * top or 1), xlabel=f"Days from {words.day(result.start)}")
    money_ticks(path.yaxis, 4)
    ticks(path.xaxis, most=4, whole=True)
    label_ends(path, ends)
    if result.chance_over_budget is None:
        headline(path, f"A budget of {money(result.budget_needed())} holds 95% of the time")
    else:
        headline(path, f"The budget is passed in {percent(result.chance_over_budget)} of runs")


@draw.register
def _(result: BreakEven, figure: Figure) -> None:
    curves, saving = panes(figure, (0.08, 0.37), (0.61, 0.97))
    values, gaps = result.values, result.cost_usd[0] - result.cost_usd[1]
    scale = "log" if values[0] > 0 and values[-1] / values[0] >= 10 else "linear"
    means = result.cost_usd.mean(axis=2)
    for usd, colour in zip(result.cost_usd, (BLUE, ORANGE), strict=True):
        curves.fill_between(
            values, *np.percentile(usd, [5, 95], axis=1), color=colour, alpha=0.15, linewidth=0
        )
        curves.plot(values, usd.mean(axis=1), color=colour)
    if means.min() > 0 and means.max() / means.min() > 20:
        curves.set(yscale="log", ylim=(means.min() / 2, means.max() * 2))
    # A share keeps the crossing in view where the bill itself grows a thousandfold.
    shares = 100 * gaps / np.maximum(result.cost_usd.max(axis=0), 1e-300)
    saving.fill_between(values, *np.percentile(shares, [5, 95], axis=1), color=GREY, alpha=0.25, linewidth=0)
    saving.plot(values, 100 * gaps.mean(axis=1) / np.maximum(means.max(axis=0), 1e-300), color=INK)
    saving.plot(values[[0, -1]], [0, 0], color=GREY, linewidth=0.8)
    reach = 1.35 * np.abs(np.percentile(shares, [5, 95], axis=1)).max() or 1
    for height, label, colour in ((0.94, result.labels[1], ORANGE), (0.03, result.labels[0], BLUE)):
        saving.text(0.02, height, f"{shortened(label)} is cheaper", color=colour, transform=saving.transAxes)
    saving.plot([c.at for c in result.crossings], [0] * len(result.crossings), "o", color=RED)
    saving.set_ylim(-reach, reach)
    for axes in (curves, saving):
        axes.set(xscale=scale, xlim=values[[0, -1]], xlabel=shortened(result.axis, 45))
        ticks(axes.xaxis, most=4)
    money_ticks(curves.yaxis, 4)
    ticks(saving.yaxis, "{}%", 6)
    saving.set_ylabel("Saving")
    label_ends(curves, list(zip(means[:, -1], result.labels, (BLUE, ORANGE), strict=True)))
    headline(curves, "Expected cost, with 90% bands")
    places = " and ".join(words.amount(crossing.at) for crossing in result.crossings)
    headline(saving, f"They break even at {places}" if places else "They do not cross in this span")


@draw.register
def _(result: PlanChoice, figure: Figure) -> None:
    (axes,) = panes(figure, (0.2, 0.72))
    options = result.options[:9]
    places = -np.arange(len(options))
    fees, extra = (
        np.array([getattr(option, part).mean() for option in options]) for part in ("fee_usd", "api_usd")
    )
    axes.barh(places, fees, 0.6, color=BLUE, label="fee")
    axes.barh(places, extra, 0.6, left=fees, color=ORANGE, label="paid to the API")
    lows, highs = np.percentile([option.cost_usd for option in options], [5, 95], axis=1)
    axes.hlines(places, lows, highs, INK)
    for place, option in zip(places.tolist(), options, strict=True):
        limit = f", runs out in {percent(option.chance_runs_out)}" if option.plan else ""
        axes.text(
            1.02,
            place,
            money(option.cost_usd.mean()) + limit,
            va="center",
            transform=axes.get_yaxis_transform(),
        )
    axes.set_yticks(places, [shortened(option.title, 24) for option in options])
    axes.set(xlabel=f"Cost of {words.count(result.days, 'day')}, with its 90% interval")
    axes.set(xlim=(0, None), ylim=(min(places[-1], -2) - 0.6, 0.6))
    axes.tick_params(axis="y", length=0)
    axes.legend(
        loc="lower left", bbox_to_anchor=(1.0, -0.2), frameon=False, ncols=2, handlelength=1, columnspacing=1
    )
    money_ticks(axes.xaxis)
    headline(axes, f"The cheapest is {shortened(options[0].title)}")
