"""Draw the charts of a view that the pages and the report share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from turnlens.analysis.causes.shares import FIRST_TURNS, LATER_TURNS
from turnlens.analysis.comparison import BEHIND, LEADER, TIED
from turnlens.analysis.degradation import PAIRED, TURN_GAP
from turnlens.charts import bars, curves, dots, grids, radar, theme
from turnlens.queries import comparison, degradation, published, reliability, scores, series
from turnlens.queries.causes import cause_shares
from turnlens.queries.dataset import Dataset
from turnlens.queries.ratings import Ratings
from turnlens.queries.view import Selection, View, cached_cause_query, cached_query
from turnlens.scale import Scale
from turnlens.schema import SINGLE

# What each kind of degradation calls the two sides of a pair.
COMPARED_SCORE_LABELS = {
    PAIRED: ("Asked alone", "In dialogue"),
    TURN_GAP: ("First turn", "Later turns"),
}
DELTA_TITLES = {
    PAIRED: "In dialogue − asked alone",
    TURN_GAP: "Later turns − first turn",
}

_WIDEST_INTERVAL = 4  # Times the median one. The axis ends there.


@dataclass(frozen=True)
class Figure:
    """Holds a chart with the table that it was drawn from. A click gives the position of a row in it."""

    chart: Any
    """A Vega-Lite specification, or a Plotly figure."""
    table: pd.DataFrame


def model_colours(dataset: Dataset) -> dict[str, str]:
    """Give each model a colour, best first and before any filter, so that it keeps that colour."""

    def assign() -> dict[str, str]:
        ranked = [
            model
            for name in dataset.benchmarks
            for model in scores.ranked_models(dataset.view(Selection(name)))
        ]
        others = [model for name in dataset.benchmarks for model in dataset.names(name).models]
        return theme.colours_of(list(dict.fromkeys(ranked + others)))

    return dataset.cache.get("colours", assign)


def score_range(view: View) -> list[float]:
    """Return the ends of the view's scale, as the domain of an axis."""
    return [view.scale.low, view.scale.high]


def in_rank_order(view: View, table: pd.DataFrame) -> pd.DataFrame:
    """Sort a table by its `model`, in the order of the view's leaderboard."""
    ranks = {model: rank for rank, model in enumerate(scores.ranked_models(view))}
    return table.sort_values("model", key=lambda models: models.astype("str").map(ranks), kind="stable")


@cached_query
def leaderboard(view: View, references: tuple[str, ...] = ()) -> Figure:
    """Draw each model's score and how it stands to the leader, and a line for each published model named."""
    table, colours = comparison.leaderboard_with_standings(view), model_colours(view.dataset)
    title = f"{view.criterion or 'Score'}, out of {view.scale.high:g}"
    if view.scale.lower_is_better:
        title += "; lower is better"
    chart = dots.dot_plot(
        table.assign(standing=table["standing"].replace(BEHIND, "")),
        "model",
        "score",
        title,
        colours=colours,
        domain=score_range(view),
        references={model: published.reference_scores(view)[model] for model in references},
        remark="standing",
        shaded=list(table["standing"].isin([LEADER, TIED])),
    )
    return Figure(chart, table)


@cached_query
def axis_values(view: View, axis: str) -> list[str]:
    """Return the labels of the values of `axis` that the view has scores for, in their order."""
    return _axis_order(view, _scores_by(view, axis)[0], axis)


@cached_query
def profile(
    view: View, models: tuple[str, ...], axis: str = "category", references: tuple[str, ...] = ()
) -> Figure | None:
    """Draw the models' scores by `axis` as a radar, or return None if there are too few or too many spokes.

    Each published model among `references` gets a ring too, if it has scores on that axis.
    """
    table, scale = _scores_by(view, axis)
    rings = published.scores_by_category(view, references) if axis == "category" else None
    return _radar(view, table[table["model"].isin(models)], models, axis, scale, rings)


@cached_query
def paired_profile(view: View, base: str, candidate: str) -> Figure | None:
    """Draw the `profile` of two models by category, on the turns that they share."""
    # The first row is the overall one.
    rows = comparison.comparison_table(view, base, candidate).iloc[1:]
    sides = [rows.assign(model=rows[side], score=rows[f"{side}_score"]) for side in ("base", "candidate")]
    table = pd.concat(sides, ignore_index=True)[["model", "category", "score", "n"]]
    return _radar(view, table, [base, candidate], "category", view.scale)


@cached_query
def heatmap(view: View, axis: str = "category") -> Figure:
    """Draw the scores with a row for each model, best first, and a column for each value of `axis`."""
    table, scale = _scores_by(view, axis)
    table, columns = in_rank_order(view, table), _axis_order(view, table, axis)
    return Figure(
        grids.heatmap(table, "model", axis, "score", theme.score_colours(scale), columns=columns), table
    )


@cached_query
def over_steps(view: View) -> dict[str, Figure]:
    """Draw each measure of `series.changes_over_steps`, with a line for each series of checkpoints."""
    titles = {
        series.SCORE: "Score",
        series.FAILURE_RATE: f"{view.graded_unit.capitalize()}s that fail",
    } | DELTA_TITLES
    formats = {series.SCORE: ".2f", series.FAILURE_RATE: ".1%"}
    tables, drawn = series.changes_over_steps(view), {}
    for measure, table in tables.items():
        colours = _series_colours(view, tables[series.SCORE])
        drawn[measure] = Figure(
            curves.over_steps(table, titles[measure], colours, formats.get(measure, "+.2f")), table
        )
    return drawn


@cached_query
def score_by_turn(view: View) -> Figure:
    """Draw a line of score against turn for each of the best models."""
    table, colours = in_rank_order(view, degradation.scores_by_turn(view)), model_colours(view.dataset)
    return Figure(curves.lines(table, "turn", "score", "model", "Score", colours, score_range(view)), table)


@cached_query
def reliability_figures(view: View, *, runs_from_cluster: bool) -> dict[str, Figure]:
    """Draw the range of each model's runs and its flip rate, asked alone and in dialogue, if it has runs."""
    table = reliability.single_against_multi(view, runs_from_cluster=runs_from_cluster)
    if table.empty:
        return {}
    alone, in_dialogue = COMPARED_SCORE_LABELS[PAIRED]
    table = table.assign(side=[alone if setting == SINGLE else in_dialogue for setting in table["setting"]])
    table, colours = (
        in_rank_order(view, table.sort_values("side")),
        {alone: theme.GREY, in_dialogue: theme.BLUE},
    )
    flips = dots.dot_plot(
        table.rename(columns={"flip_rate_low": "low", "flip_rate_high": "high"}),
        "model",
        "flip_rate",
        f"{view.graded_unit.capitalize()}s that flip",
        colours=colours,
        series="side",
        domain=[0, 1],
        number_format=".0%",
    )
    ranges = dots.run_ranges(table, "side", colours, score_range(view))
    return {"ranges": Figure(ranges, table), "flips": Figure(flips, table)}


@cached_query
def category_deltas(view: View, kind: str) -> Figure:
    """Draw each category's degradation of one `kind` over all models, largest loss first."""
    table = degradation.category_degradation(view, kind)
    return Figure(
        dots.dot_plot(table, "category", "delta", DELTA_TITLES[kind], rule=0, number_format="+.2f"), table
    )


@cached_query
def degradation_ends(view: View, kind: str) -> Figure:
    """Draw each model's baseline joined to its score in dialogue, for one `kind` of degradation."""
    table = _degradation_of_kind(view, kind)
    ends = dict(zip(("baseline", "multi"), COMPARED_SCORE_LABELS[kind], strict=True))
    return Figure(dots.dumbbell(table, "model", ends, model_colours(view.dataset), score_range(view)), table)


@cached_query
def degradation_deltas(view: View, kind: str) -> Figure:
    """Draw each model's degradation of one `kind` with its interval, largest loss first."""
    table = _degradation_of_kind(view, kind)
    return Figure(
        dots.dot_plot(
            table,
            "model",
            "delta",
            DELTA_TITLES[kind],
            colours=model_colours(view.dataset),
            rule=0,
            number_format="+.2f",
        ),
        table,
    )


@cached_cause_query
def causes(view: View) -> Figure:
    """Draw each model's failed later turns split by cause; or its first turns, if only those fail."""
    table, position = cause_shares(view, later_only=True), LATER_TURNS
    if table.empty:
        table, position = cause_shares(view), FIRST_TURNS
    table = in_rank_order(view, table).assign(position=position)
    unit = "Failed dialogues" if view.grades_whole_dialogues else f"Failed {position}"
    return Figure(bars.cause_bars(table, "model", unit=unit), table)


@cached_query
def differences_by_category(view: View, base: str, candidate: str) -> Figure:
    """Draw the candidate's score minus the base's in each category, largest loss first."""
    # The first row is the overall one.
    rows = comparison.comparison_table(view, base, candidate).iloc[1:]
    return differences(rows.sort_values("delta", key=view.scale.merit), "category")


def differences(table: pd.DataFrame, name: str) -> Figure:
    """Draw the rows of `comparison.differences`, labelled by the column `name` and coloured by verdict."""
    # A row of two or three dialogues has so wide an interval that it would flatten the others.
    reach = table[["low", "high"]].abs().max(axis=1)
    limit = max(_WIDEST_INTERVAL * reach.median(), 1.1 * table["delta"].abs().max())
    chart = dots.dot_plot(
        table,
        name,
        "delta",
        "Candidate − base",
        colours=theme.VERDICT_COLOURS,
        colour_by="verdict",
        domain=[-limit, limit] if (reach > limit).any() else None,
        rule=0,
        number_format="+.2f",
    )
    return Figure(chart, table)


def ratings(view: View, table: pd.DataFrame) -> Figure:
    """Draw the ratings of one group of connected models. `table` holds `standings.RATING_COLUMNS`."""
    labelled = table.assign(place=[f"#{rank}" for rank in table["rank"]])
    if table["low"].isna().all():
        labelled = labelled.drop(columns=["low", "high"])
    colours = model_colours(view.dataset)
    chart = dots.dot_plot(
        labelled, "model", "rating", "Rating", colours=colours, number_format=".0f", remark="place"
    )
    return Figure(chart, table)


def win_matrix(rated: Ratings, most: int) -> Figure:
    """Draw each model's share of wins against each other, among the `most` highest rated."""
    models = list(rated.table["model"][:most]) or list(rated.matrix["model"].unique()[:most])
    table = rated.matrix[rated.matrix["model"].isin(models) & rated.matrix["opponent"].isin(models)]
    ramp = grids.diverging(0.5, 0.5)
    return Figure(
        grids.heatmap(
            table, "model", "opponent", "share", ramp, rows=models, columns=models, number_format=".0%"
        ),
        table,
    )


def _radar(
    view: View,
    table: pd.DataFrame,
    models: Sequence[str],
    axis: str,
    scale: Scale,
    references: Mapping[str, Mapping[str, float]] | None = None,
) -> Figure | None:
    table, colours = in_rank_order(view, table), model_colours(view.dataset)
    spokes = _axis_order(view, table, axis)
    if not radar.FEWEST_AXES <= len(spokes) <= radar.MOST_AXES:
        return None
    return Figure(radar.radar_chart(table, axis, models, colours, scale, references, spokes), table)


def _series_colours(view: View, steps: pd.DataFrame) -> dict[str, str]:
    """Give each series the colour of its best model, unless two would then share one."""
    best = in_rank_order(view, steps).drop_duplicates("series")
    colours = dict(zip(best["series"], best["model"].map(model_colours(view.dataset)), strict=True))
    return colours if len(set(colours.values())) == len(colours) else theme.colours_of(list(colours))


def _degradation_of_kind(view: View, kind: str) -> pd.DataFrame:
    table = degradation.degradation_table(view)
    return table[table["kind"] == kind].sort_values("delta", key=view.scale.merit, kind="stable")


def _axis_order(view: View, table: pd.DataFrame, axis: str) -> list[str]:
    """Return the labels of a table's values of `axis`: categories in the benchmark's order, others sorted."""
    labels = list(theme.as_labels(table[axis].sort_values()).unique())
    return [name for name in scores.category_order(view) if name in labels] if axis == "category" else labels


def _scores_by(view: View, axis: str) -> tuple[pd.DataFrame, Scale]:
    """Return each model's score for each value of `axis`, and the scale that those scores are on."""
    return (
        scores.criteria_table(view)
        if axis == "criterion"
        else (scores.score_table(view, (axis,)), view.scale)
    )
