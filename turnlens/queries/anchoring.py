"""Correct scores by a random sample that a trusted judge or the reviewers saw."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import anchoring
from turnlens.analysis.anchoring import PROXY, TRUSTED
from turnlens.analysis.overruling import is_by_reviewer
from turnlens.analysis.runs import RUN_COLUMNS, average_runs
from turnlens.analysis.scores import with_scores, without_shared_twins
from turnlens.errors import TurnlensError
from turnlens.queries import random_queue, reviews
from turnlens.queries.dataset import Dataset, require_known
from turnlens.queries.scores import ready_to_pair
from turnlens.queries.view import TURN_IDENTITY, View, cached_query, names_present
from turnlens.schema import REVIEWER_PREFIX, TURN_ROW
from turnlens.wording import reviews as wording

REVIEWERS = "reviewers"
"""As an anchor, this stands for every reviewer together."""

ADDED_COLUMNS = ("anchor", "anchor_n", "uncorrected")
_SUSPECT_IMBALANCE = 3


def checked_anchor(dataset: Dataset, name: str) -> str:
    """Return the anchor that a user means by `name`, which for a reviewer need not have its prefix."""
    known = [*dataset.with_reviews().names(*dataset.benchmarks).judges, REVIEWERS]
    if name not in known and reviews.judge_name(name) in known:
        return reviews.judge_name(name)
    return require_known("judge", [name], known)[0]


def possible_anchors(view: View) -> list[str]:
    """Return who could correct the other judges: the reviewers if they graded at random, and each judge."""
    everything = view.reselect(judges=()).unfiltered
    judges = names_present(everything.grades_of(everything.main_turns)["judge"])
    judges = [judge for judge in judges if not judge.startswith(REVIEWER_PREFIX)]
    anchors = [REVIEWERS] if len(random_queue.drawn_grades(view)) else []
    return list(dict.fromkeys([*anchors, *(judges if len(judges) > 1 else [])]))


@cached_query
def _corrected_scores(view: View, anchor: str, by: tuple[str, ...], revision: object) -> pd.DataFrame:
    keys = ["model", *by]
    # The weight comes from every model and category, so that a selection does not change a model's score.
    weight = anchoring.proxy_weight(_score_rows(view.unfiltered, anchor, by), keys)
    rows = _score_rows(view, anchor, by)
    macro_average = view.macro_average and set(by) <= {"setting"}
    table = anchoring.corrected_means(rows, keys, weight, macro_average=macro_average)
    unscored = rows.groupby(keys, observed=True, dropna=False)["unscored"].sum()
    return table[keys].assign(
        score=table["mean"].clip(view.scale.low, view.scale.high),
        **{name: table[name] for name in ("low", "high", "n")},
        unscored=unscored.to_numpy(int),
        anchor=anchor,
        anchor_n=table["sampled"],
        uncorrected=table["proxy_mean"],
    )


def corrected_scores(view: View, anchor: str, by: tuple[str, ...] = ()) -> pd.DataFrame:
    """Return the score that `anchor` would give each model, in the columns of `scores.score_table`.

    `anchor_n` counts the turns that it graded, and `uncorrected` is the other selected judges' score. Where
    it graded too few dialogues, `score` is NaN.
    """
    if split := [name for name in by if name in view.columns_of_grades]:
        raise TurnlensError(
            f"An anchor corrects the other judges together, so it cannot be split by {split[0]}."
        )
    return _corrected_scores(view, anchor, by, view.dataset.reviews.revision())


def score_warnings(view: View, anchor: str, by: tuple[str, ...] = ()) -> list[str]:
    """Return what a reader of `corrected_scores` must know."""
    table, warnings = corrected_scores(view, anchor, by), []
    if len(lacking := table["model"][table["score"].isna()].unique()):
        is_reviewer = anchor == REVIEWERS or anchor.startswith(REVIEWER_PREFIX)
        warnings.append(
            wording.too_few_anchored(list(lacking), anchor, anchoring.FEWEST_UNITS, from_queue=is_reviewer)
        )
    imbalance = anchoring.sample_imbalance(_score_rows(view.unfiltered, anchor, ()), ["model"])
    if abs(imbalance) > _SUSPECT_IMBALANCE:
        warnings.append(wording.not_random_warning(anchor, are_higher=imbalance > 0))
    return warnings


def _score_rows(view: View, anchor: str, by: tuple[str, ...]) -> pd.DataFrame:
    """Return the graded turns with the selected judges' score as PROXY and the anchor's as TRUSTED."""
    turns = view.turns if "setting" in by else view.main_turns
    if "turn" in by and view.grades_whole_dialogues:
        turns = turns.iloc[:0]
    rows = turns[list(dict.fromkeys([*TURN_IDENTITY, *RUN_COLUMNS]))]
    rows = rows.assign(**{name: view.column(name, turns) for name in by if name not in rows})
    others = view.grades_of(turns)
    rows = with_scores(rows, others[~is_by_reviewer(others) & (others["judge"] != anchor)])
    rows = rows.rename(columns={"score": PROXY})
    rows[TRUSTED] = with_scores(turns[[]], _trusted_grades(view, anchor, turns))["score"]
    rows = rows[rows[PROXY].notna() | rows[TRUSTED].notna() | (rows["unscored"] > 0)]
    if "setting" not in by:
        rows = ready_to_pair(view, rows)
    return without_shared_twins(average_runs(rows, [PROXY, TRUSTED], sums=["unscored"], by=by))


def _trusted_grades(view: View, anchor: str, turns: pd.DataFrame) -> pd.DataFrame:
    """Return the anchor's grades. Of a reviewer's, only those from the random queue count."""
    grades = view.reselect(judges=()).grades_of(turns)
    if anchor == REVIEWERS and anchor not in grades["judge"].cat.categories:
        return grades[is_by_reviewer(grades) & grades[TURN_ROW].isin(random_queue.drawn_grades(view))]
    grades = grades[grades["judge"] == anchor]
    if anchor.startswith(REVIEWER_PREFIX):
        drawn = random_queue.drawn_grades(view, anchor.removeprefix(REVIEWER_PREFIX))
        grades = grades[grades[TURN_ROW].isin(drawn)]
    return grades
