"""Options side by side."""

import numpy as np
from matplotlib.figure import Figure

from simcore.analysis.choices.compare import Comparison
from simcore.views.style import BLUE, GREEN, GREY, RED, bars, headline, money_ticks, panes
from simcore.views.text import shortened


def draw(result: Comparison, figure: Figure) -> None:
    costs, savings = panes(figure, (0.22, 0.55), (0.62, 0.97))
    bars(costs, {name: usd.mean() for name, usd in result.cost_usd.items()}, BLUE)
    headline(costs, f"The cheapest is {shortened(result.cheapest)}", -0.5)
    for place, name in enumerate(result.cost_usd):
        if name != result.baseline:
            low, middle, high = np.percentile(result.saving_usd(name), [5, 50, 95])
            savings.plot([low, middle, high], [-place] * 3, "-o", markevery=[1], color=GREEN if middle > 0 else RED)
    savings.axvline(0, color=GREY, linewidth=0.8)
    savings.set(ylim=costs.get_ylim(), yticks=[], xlabel="Saving, with its 90% interval")
    savings.spines["left"].set_visible(False)
    money_ticks(savings.xaxis, 4)
    headline(savings, "What each saves, on the same draws")
