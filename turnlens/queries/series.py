"""Follow a series of checkpoints over its steps, with each step paired against the first."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import comparison
from turnlens.analysis.causes.cascades import failure_rates
from turnlens.queries import degradation, scores
from turnlens.queries.comparison import degradation_comparison, overall_differences, shared_turns, turns_of
from turnlens.queries.view import View, cached_query
from turnlens.scale import Scale

SCORE, FAILURE_RATE = "score", "failure_rate"  # The other measures are the kinds of degradation.
MOST_SERIES = 10
_FAILURE_SCALE = Scale(0, 1, lower_is_better=True)


@cached_query
def selected_steps(view: View) -> pd.DataFrame:
    """Return the `series`, `step` and `model` of each scored checkpoint that is not alone, by step."""
    scored = scores.leaderboard(view).dropna(subset="score")["model"].astype("str")
    table = scores.model_series(view)
    table = table[table["model"].isin(scored)]
    return table[table["series"].duplicated(keep=False)]


@cached_query
def changes_over_steps(view: View) -> dict[str, pd.DataFrame]:
    """Return a table for the score, the degradation if there is any, and the failure rate.

    Each has a row for every step of the `MOST_SERIES` series with the best models: `series`, `step`, `model`,
    the series' `first` model, and the step's `value` over `n` turns. Later steps have that value on the turns
    that they share with the first, and the `delta`, `low`, `high` and `verdict` of `comparison.differences`.
    """
    steps = selected_steps(view)
    series_of = dict(zip(steps["model"], steps["series"], strict=True))
    best = list(dict.fromkeys(series_of[model] for model in scores.ranked_models(view) if model in series_of))
    steps = steps[steps["series"].isin(best[:MOST_SERIES])]
    if steps.empty:
        return {}
    steps = steps.assign(first=steps.groupby("series")["model"].transform("first"))
    series = [tuple(models) for _, models in steps.groupby("series")["model"]]

    def with_steps(own: pd.DataFrame, value: str, changes: list[pd.DataFrame]) -> pd.DataFrame:
        """Join the first steps' `own` figures, and the later steps' `changes`, to their places."""
        firsts = own[own["model"].isin(steps["first"])].rename(columns={value: "value"})[
            ["model", "value", "n"]
        ]
        later = pd.concat(changes).rename(columns={"candidate_score": "value"})
        return steps.merge(pd.concat([later, firsts]).astype({"model": "str"}), on="model")

    tables = {
        SCORE: with_steps(
            scores.score_table(view), "score", [overall_differences(view, *each) for each in series]
        )
    }
    # Twins and turn gaps measure different things, so only one kind is drawn.
    kind = degradation.shared_kind(view, *steps["model"])
    costs = [degradation_comparison(view, *models, kind=kind) for models in series]
    if any(map(len, costs)):
        tables[kind] = with_steps(degradation.table_of_kind(view, kind), "delta", costs)
    rates = failure_rates(turns_of(view, *steps["first"]), ["model"])
    tables[FAILURE_RATE] = with_steps(rates, "rate", [_failure_changes(view, models) for models in series])
    return tables


def omitted_series_note(view: View) -> str:
    """Return a sentence on the series that `changes_over_steps` leaves out, or none if it has them all."""
    count = selected_steps(view)["series"].nunique()
    return f"These are the best {MOST_SERIES} of {count} series." if count > MOST_SERIES else ""


def _failure_changes(view: View, models: tuple[str, ...]) -> pd.DataFrame:
    """Return the change in failure rate from the first of `models` to each of the others."""
    paired = comparison.paired_failures(turns_of(view, *models), shared_turns(view, *models))
    return comparison.differences(paired, ["model"], _FAILURE_SCALE).astype({"model": "str"})
