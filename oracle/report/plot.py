"""The geometry of the search plot: branches and symptoms against time."""

from collections.abc import Sequence

from markupsafe import Markup

from oracle.core.results import SearchPoint
from oracle.report.words import duration

WIDTH, HEIGHT = 480, 140
_POINTS = 300


def search_plot(points: Sequence[SearchPoint]) -> dict[str, object]:
    """For each series, its highest value and an SVG path of steps that fills the plot's height."""
    # The last point holds the totals, so thinning keeps it.
    points = [*points[: -1 : len(points) // _POINTS + 1], points[-1]]
    end = max(point.seconds for point in points)
    plot: dict[str, object] = {"end": duration(end)}
    for series in ("branches", "findings"):
        top = max(point[series] for point in points)
        steps = (
            f"H{WIDTH * point.seconds / (end or 1):.1f}V{HEIGHT * (1 - point[series] / (top or 1)):.1f}"
            for point in points
        )
        # As markup, since the page cuts any other long text short.
        plot[series] = {"top": top, "path": Markup(f"M0 {HEIGHT}{''.join(steps)}")}
    return plot
