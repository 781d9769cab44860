"""The map of the best plan."""

from matplotlib.figure import Figure

from simcore.analysis.subscriptions.plan_map import BURSTINESS, VOLUMES, PlanMap
from simcore.views.style import INK, headline, panes, regions, ticks


def draw(result: PlanMap, figure: Figure) -> None:
    (axes,) = panes(figure, (0.08, 0.78))
    regions(axes, VOLUMES, BURSTINESS, result.winners, result.titles)
    axes.plot(1, 1, "o", color=INK)
    axes.annotate("you", (1, 1), (6, -3), textcoords="offset points")
    axes.set(xlabel="Usage, as a multiple of the present", ylabel="Burstiness (1 is the present)")
    ticks(axes.xaxis, "{}×")
    headline(axes, "The cheapest plan, by how much you use and how unevenly")
