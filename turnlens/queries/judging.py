"""The audit of the judges."""

from __future__ import annotations

import numpy as np
import pandas as pd

from turnlens.analysis import agreement, bias, drift, jury, scores
from turnlens.analysis import votes as voting
from turnlens.queries.view import PLACE, View, present, remembered

Family = tuple[tuple[str, str], ...]  # Pairs of a judge and a model that it counts as its own.

_SHARPEST = 50


@remembered
def agreement_table(view: View, by: tuple[str, ...] = ()) -> pd.DataFrame:
    return agreement.table(_items(view), _shared_grades(view), by, view.pass_mark)


@remembered
def disagreements(view: View, mode: str) -> pd.DataFrame:
    if mode == agreement.VOTES:
        return agreement.vote_disagreements(_items(view), _SHARPEST)
    return agreement.score_disagreements(_shared_grades(view), _SHARPEST)


@remembered
def position_consistency(view: View) -> pd.DataFrame:
    return bias.position_consistency(view.votes)


@remembered
def bias_table(view: View, family: Family = ()) -> pd.DataFrame:
    """judge, measure, value, low, high and n, for each measure that has data."""
    votes, multi = view.votes, view.multi_grades()
    current = view.placed(view.grades[view.grades["current"]], "_unit")
    current = current[current["_row"].isin(scores.distinct(view.turns).index)]
    lengths = {f"length_{side}": view.results.texts.measure(votes[f"@response_{side}"], len) for side in "ab"}
    length = view.results.texts.measure(view.placed(multi, "@response")["@response"], len)
    own = own_models(view, family)
    measured = {
        "position_consistency": position_consistency(view),
        "first_position_rate": bias.first_position_rate(votes),
        "verbosity": bias.stack(
            [
                bias.verbosity_of_votes(votes.assign(**lengths)),
                bias.verbosity_of_scores(multi.assign(length=length)),
            ]
        ),
        "self_preference": bias.stack(
            [bias.self_preference_of_scores(multi, own), bias.self_preference_of_votes(_items(view), own)]
        ),
        "reference_shift": bias.reference_shift(current.dropna(subset="score")),
        "unscored_rate": bias.unscored_rate(current, votes),
    }
    tables = [table.assign(measure=name) for name, table in measured.items() if len(table)]
    table = pd.concat(tables or [measured["unscored_rate"].assign(measure="")])
    return table.sort_values("judge", kind="stable", ignore_index=True)[
        ["judge", "measure", *bias.COLUMNS[1:]]
    ]


def own_models(view: View, family: Family) -> dict[str, set[str]]:
    names = view.results.names(view.benchmark)
    own: dict[str, set[str]] = {judge: {judge} for judge in names.judges if judge in names.models}
    for judge, model in family:
        own.setdefault(judge, set()).add(model)
    return own


@remembered
def jury_table(view: View, mode: str) -> pd.DataFrame:
    if mode == agreement.VOTES:
        return jury.on_votes(_items(view))
    return jury.on_scores(view.multi_grades(), balance=view.balanced)


@remembered
def retest(view: View) -> pd.DataFrame:
    return drift.retest(view.placed(view.grades, "_unit"), view.pass_mark)


def votes_on(view: View, item: pd.Series) -> pd.DataFrame:
    """Every judge's votes on one row of `disagreements`."""
    votes, pair = (
        view.votes[view.votes["dialogue_id"] == item["dialogue_id"]],
        [item["model_a"], item["model_b"]],
    )
    same_turn = votes["turn"].isna() if pd.isna(item["turn"]) else votes["turn"] == item["turn"]
    return votes[same_turn & votes["model_a"].isin(pair) & votes["model_b"].isin(pair)]


def shared_judges(view: View) -> list[str]:
    return present(_shared_grades(view)["judge"])


def dated_judges(view: View) -> list[str]:
    grades = _shared_grades(view)
    return present(grades["judge"][grades["timestamp"].notna()])


@remembered
def drift_table(view: View, judge: str, anchor: str, period: str) -> pd.DataFrame:
    return drift.over_time(_shared_grades(view), judge, anchor, period, view.pass_mark)


def _items(view: View) -> pd.DataFrame:
    return voting.items(view.votes)


def _shared_grades(view: View) -> pd.DataFrame:
    """The counted grades of the turns, in any setting, that two judges or more scored."""
    grades = scores.counted(view.grades)
    rows = grades["_row"].to_numpy()
    return scores.distinct(view.placed(grades[np.bincount(rows)[rows] > 1], *PLACE))
