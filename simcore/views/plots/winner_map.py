"""The map of the cheapest option."""

import numpy as np
from matplotlib.figure import Figure

from simcore.analysis.choices.winner_map import WinnerMap
from simcore.views.style import headline, panes, regions, ticks
from simcore.views.text import shortened


def draw(result: WinnerMap, figure: Figure) -> None:
    (axes,) = panes(figure, (0.1, 0.78))
    regions(axes, result.xs, result.ys, result.winners, result.labels)
    axes.set(xlabel=shortened(result.axes[0], 60), ylabel=shortened(result.axes[1]))
    for axis in (axes.xaxis, axes.yaxis):
        ticks(axis)
    headline(axes, f"{shortened(result.labels[np.bincount(result.winners.ravel()).argmax()])} wins most of this map")
