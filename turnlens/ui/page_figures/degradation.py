"""Build the Degradation page's figures from the tables of `turnlens.queries.degradation`."""

from __future__ import annotations

import pandas as pd

from turnlens.charts import dots, figures, grids
from turnlens.charts.figures import Figure
from turnlens.queries import degradation
from turnlens.queries.view import View, cached_query
from turnlens.schema import GOLD


@cached_query
def category_heatmap(view: View, kind: str) -> Figure:
    """Return one `kind` of degradation for each model and category, the largest loss first."""
    by_category = figures.in_rank_order(view, degradation.degradation_table(view, ("category",)))
    by_category = by_category[by_category["kind"] == kind]
    categories = list(degradation.category_degradation(view, kind)["category"])
    colour_scale = grids.diverging(0, by_category["delta"].abs().max(), reverse=view.scale.lower_is_better)
    chart = grids.heatmap(
        by_category,
        "model",
        "category",
        "delta",
        colour_scale,
        columns=categories,
        number_format="+.2f",
        star=True,
    )
    return Figure(chart, by_category)


def gold_delta_dots(view: View, against_gold: pd.DataFrame) -> Figure:
    """Return each model's score with its own history minus its score with gold history."""
    colours = figures.model_colours(view.dataset)
    chart = dots.dot_plot(
        against_gold,
        "model",
        "delta",
        "Own history − gold history",
        colours=colours,
        rule=0,
        number_format="+.2f",
    )
    return Figure(chart, against_gold.assign(has_twin=GOLD))


def gold_recovery_dots(view: View, recovery: pd.DataFrame) -> Figure:
    """Return the share of each model's failed turns that pass with gold history."""
    title, colours = "Failed turns that pass with gold history", figures.model_colours(view.dataset)
    chart = dots.dot_plot(
        recovery, "model", "rate", title, colours=colours, domain=[0, 1], number_format=".0%"
    )
    return Figure(chart, recovery.assign(twin="gold passes"))


def compliance_heatmap(compliance: pd.DataFrame) -> Figure:
    """Return each instruction's pass rate by the turns since it was given."""
    chart = grids.heatmap(
        compliance,
        "inst_name",
        "distance",
        "rate",
        grids.diverging(0.5, 0.5),
        number_format=".0%",
        column_title="Turns since the instruction",
    )
    return Figure(chart, compliance.assign(turn=compliance["distance"] + 1))


def ablation_dots(view: View, ablations: pd.DataFrame, value_column: str) -> Figure:
    """Return each model under each ablation: its change if `value_column` is delta, else its score."""
    is_delta = value_column == "delta"
    chart = dots.dot_plot(
        ablations,
        "setting",
        value_column,
        "Ablation − plain dialogue" if is_delta else "Score",
        colours=figures.model_colours(view.dataset),
        series="model",
        rule=0 if is_delta else None,
        domain=None if is_delta else figures.score_range(view),
        number_format="+.2f" if is_delta else ".2f",
    )
    return Figure(chart, ablations)
