"""Ratings, per judge, from votes or from the scores that stand in for them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import product

import pandas as pd

from turnlens.analysis import phrases, ratings, style
from turnlens.analysis import votes as voting
from turnlens.errors import TurnlensError
from turnlens.queries.view import View, present, remembered

DERIVED = "There are no votes, so they are derived from two models' scores on the same turn: the higher wins."
ELO_NOTE = "Elo depends on the order of the votes (by timestamp, else as in the file), and has no interval."
NEEDS = "votes, or two models that one judge scored on the same turn"
_HUMANS = {"human", "humans", "expert", "author", "arena_user"}
_MOST_DERIVED = 2_000_000


@dataclass(frozen=True)
class Rated:
    table: pd.DataFrame
    matrix: pd.DataFrame
    warnings: list[str]


def is_derived(view: View) -> bool:
    return bool(view.whole.votes.empty)


def judges(view: View) -> list[str]:
    """The judges that ratings can be made for, people first and then by their number of votes."""
    counts = (view.grades if is_derived(view) else view.votes)["judge"].value_counts(sort=False)
    return sorted(counts.index[counts > 0], key=lambda judge: (not is_human(judge), -counts[judge]))


def is_human(judge: str) -> bool:
    return judge.lower() in _HUMANS


def turns(view: View) -> list[int]:
    return sorted(int(turn) for turn in _voted_on(view)["turn"].dropna().unique())


def votes_of(view: View, judge: str, turn: int | None = None, pair: tuple[str, ...] = ()) -> pd.DataFrame:
    """One judge's votes, cast or derived, perhaps on one turn and between one pair of models."""
    if not is_derived(view):
        votes = _of(view.votes, judge, turn)
        return votes[votes["model_a"].isin(pair) & votes["model_b"].isin(pair)] if pair else votes
    grades = _of(view.multi_grades(), judge, turn)
    grades = grades[grades["model"].isin(pair)] if pair else grades
    if len(grades) * grades["model"].nunique() / 2 > _MOST_DERIVED:
        raise TurnlensError(f"That takes more than {_MOST_DERIVED:,} derived votes. Select fewer models.")
    votes = voting.derived(grades).assign(judge=judge)
    for side in "ab":
        graded = grades.loc[votes[f"_grade_{side}"], ["_row", "score", "@rationale"]]
        graded = view.placed(graded, "@prompt", "@response")
        votes["@prompt"] = graded["@prompt"].to_numpy()
        for name in ("score", "@rationale", "@response"):
            votes[f"{name}_{side}"] = graded[name].to_numpy()
    return votes


@remembered
def rated(
    view: View,
    judge: str,
    turn: int | None = None,
    method: str = ratings.BRADLEY_TERRY,
    style_control: bool = False,
) -> Rated:
    notes = []
    if is_derived(view):
        counts = voting.tally_from_scores(_of(view.multi_grades(), judge, turn))
    else:
        votes = votes_of(view, judge, turn)
        counts = voting.tally(votes)
        if unscored := votes["winner"].isna().sum():
            notes.append(f"Left out as unscored: {unscored:,} of {phrases.count(len(votes), 'vote')}.")
    table, matrix = pd.DataFrame(columns=ratings.COLUMNS), voting.win_matrix(counts)
    if matrix.empty:
        return Rated(table, matrix, notes)
    if method == ratings.ELO:
        table = ratings.elo(votes_of(view, judge, turn))
    elif style_control:
        scored = votes_of(view, judge, turn).dropna(subset="winner")
        votes = scored.dropna(subset=["@response_a", "@response_b"])
        if lacking := len(scored) - len(votes):
            notes.append(
                f"Style control needs the text of both responses, which {lacking:,} of the votes lack."
            )
        if votes.empty:
            return Rated(table, matrix, notes)
        a, b = (view.results.texts.measure(votes[f"@response_{side}"], style.counts) for side in "ab")
        covariates = style.covariates(a, b)
        table, counts = ratings.style_controlled(votes, covariates), voting.tally(votes)
        notes += ratings.style_cautions(votes, covariates)
    else:
        table = ratings.bradley_terry(counts)
    return Rated(table, matrix, [*ratings.cautions(counts), *notes])


def for_every_judge(
    view: View, by: tuple[str, ...], method: str, *, style_control: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The table of the `ratings` command, and what its reader should know."""
    notes = [DERIVED] * is_derived(view) + [ELO_NOTE] * (method == ratings.ELO)
    categories: list[str | None] = [*present(_voted_on(view)["category"])] if "category" in by else [None]
    numbers: list[int | None] = [*turns(view)] if "turn" in by else [None]
    if "turn" in by and (unnumbered := view.votes["turn"].isna().sum()):
        notes.append(f"Left out, since they name no turn: {phrases.count(unnumbered, 'vote')}.")
    tables, has_votes = [], bool("turn" in by and len(view.votes))
    for category, judge, turn in product(categories, sorted(judges(view)), numbers):
        part = view.results.view(replace(view.selection, categories=(category,))) if category else view
        found = rated(part, judge, turn, method, style_control)
        where = ", ".join(
            [judge, *([category] if category else []), *([] if turn is None else [f"turn {turn}"])]
        )
        notes += [f"{where}: {warning}" for warning in found.warnings]
        has_votes |= not found.matrix.empty
        if len(found.table):
            tables.append(found.table.assign(judge=judge, category=category, turn=turn))
    columns = ["judge", "model", *by, *ratings.COLUMNS[1:]]
    if not tables:
        return pd.DataFrame(columns=columns), notes if has_votes else [*notes, f"Ratings need {NEEDS}."]
    return pd.concat(tables)[columns].sort_values("judge", kind="stable"), list(dict.fromkeys(notes))


def _voted_on(view: View) -> pd.DataFrame:
    return view.multi[view.multi["score"].notna()] if is_derived(view) else view.votes


def _of(rows: pd.DataFrame, judge: str, turn: int | None) -> pd.DataFrame:
    return rows[(rows["judge"] == judge) & (True if turn is None else rows["turn"] == turn)]
