"""Build the Compare page's figures from the tables of `turnlens.queries.comparison`."""

from __future__ import annotations

from turnlens.charts import figures
from turnlens.charts.figures import Figure
from turnlens.queries import comparison
from turnlens.queries.view import View, cached_query


@cached_query
def turn_dots(view: View, base: str, candidate: str) -> Figure:
    """Return the candidate's score minus the base's on each turn."""
    return figures.differences(comparison.differences_by_turn(view, base, candidate), "turn")


@cached_query
def candidate_dots(view: View, base: str, *candidates: str) -> Figure:
    """Return each candidate's score minus the base's, best first."""
    table = comparison.overall_differences(view, base, *candidates)
    return figures.differences(table.sort_values("delta", key=view.scale.merit, ascending=False), "model")
