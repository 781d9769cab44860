"""From forecast to actual, cause by cause."""

from matplotlib.figure import Figure

from simcore.analysis.forecasting.against_actual import AgainstActual
from simcore.views.style import headline, panes, waterfall


def draw(result: AgainstActual, figure: Figure) -> None:
    (axes,) = panes(figure, (0.22, 0.92))
    waterfall(axes, ("forecast mean", result.expected_usd), result.usd_by_cause, "actual")
    cause = max(result.usd_by_cause, key=lambda name: abs(result.usd_by_cause[name]))
    headline(axes, f"The largest part of the difference is {cause}")
