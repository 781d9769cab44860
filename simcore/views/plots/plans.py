"""The plot of a plan choice."""

import numpy as np
from matplotlib.figure import Figure

from simcore.analysis import words
from simcore.analysis.plans import PlanChoice
from simcore.analysis.words import money, percent
from simcore.views.style import (
    BLUE,
    INK,
    ORANGE,
    headline,
    money_ticks,
    panes,
)
from simcore.views.text import shortened


def draw(result: PlanChoice, figure: Figure) -> None:
    (axes,) = panes(figure, (0.2, 0.72))
    options = result.options[:9]
    places = -np.arange(len(options))
    fees, extra = (np.array([getattr(option, part).mean() for option in options]) for part in ("fee_usd", "api_usd"))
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
    axes.legend(loc="lower left", bbox_to_anchor=(1.0, -0.2), frameon=False, ncols=2, handlelength=1, columnspacing=1)
    money_ticks(axes.xaxis)
    headline(axes, f"The cheapest is {shortened(options[0].title)}")
