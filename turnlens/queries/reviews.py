"""Look up what reviewers have said about turns: their grades, notes, tags and pins."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

from turnlens.analysis.overruling import is_by_reviewer, reviewers_scores
from turnlens.queries.reviewed_tables import KEY_COLUMNS, criterion_in_key, saved_reviews, turn_keys
from turnlens.queries.view import View, cached_query
from turnlens.schema import REVIEWER_PREFIX, TURN_ROW, address_column
from turnlens.storage.reviews import ReviewKey

REVIEW_COLUMNS = ["reviewer", "grade", "note", "tags", "pinned", "drawn_from"]
EXPORTED_HEADERS = {
    "note": "review_note",
    "tags": "review_tags",
    "pinned": "review_pinned",
    "drawn_from": "review_drawn_from",
}
"""The header under which an export holds each part of a turn's reviews. Grades are rows of their own."""


def parse_tags(text: str) -> tuple[str, ...]:
    """Return the tags in a text that separates them by commas, without repeats."""
    return tuple(dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in text.split(",")))))


def review_key(view: View, row: int, reviewer: str | None = None) -> ReviewKey:
    """Return the key under which a review of this turn is saved: that of the reviewer's own, if it exists."""
    saved = _on_criterion(view, saved_reviews(view.dataset).reviews)
    keys = saved[(saved[TURN_ROW] == row) & (saved["reviewer"] == reviewer)]
    if keys.empty:
        keys = turn_keys(view.dataset, pd.Index([row])).assign(criterion=criterion_in_key(view.criterion))
    return ReviewKey(**keys[KEY_COLUMNS].to_dict("records")[0])


def all_reviews(view: View) -> pd.DataFrame:
    """Return REVIEW_COLUMNS for each review in the view's benchmark and criterion, indexed by its turn's row.

    A turn has a row for each reviewer. One that an export brought has no `reviewer` and no `grade`.
    """
    return _all_reviews(view.unfiltered, view.dataset.reviews.revision())


def reviews_by_turn(view: View) -> pd.DataFrame:
    """Return one row for each reviewed turn: all the `note`s and `tags`, `pinned` and `drawn_from`."""
    return merge_reviews(all_reviews(view))


def merge_reviews(reviews: pd.DataFrame) -> pd.DataFrame:
    """Merge the rows of `all_reviews` that are of one turn. Each note then starts with its writer's name."""
    named = (reviews["reviewer"] + ": " + reviews["note"]).fillna(reviews["note"])
    by_turn = reviews.assign(note=named.where(reviews["note"] != "", "")).groupby(level=0)
    return by_turn.agg(
        note=("note", lambda notes: "\n".join(_distinct(note.splitlines() for note in notes))),
        tags=("tags", _distinct),
        pinned=("pinned", "any"),
        drawn_from=("drawn_from", "min"),
    )


def pinned_turns(view: View) -> pd.DataFrame:
    """Return the rows of `view.turns` that a reviewer has pinned, with their `note` and `tags`."""
    reviews = reviews_by_turn(view)
    return view.turns.join(reviews.loc[reviews["pinned"], ["note", "tags"]], how="inner")


def tags(view: View) -> list[str]:
    """Return the tags in use, in alphabetical order."""
    return sorted(_distinct(all_reviews(view)["tags"]), key=str.casefold)


def outdated_reviews(view: View) -> pd.DataFrame:
    """Return the reviews that were saved for another prompt, response or scale than a turn now has."""
    return _outdated_reviews(view, view.dataset.reviews.revision())


def judge_name(reviewer: str) -> str:
    """Return the name under which a reviewer stands among the judges."""
    return REVIEWER_PREFIX + reviewer


def reviewers_among(judges: Iterable[str]) -> list[str]:
    """Return those of the judges' names that stand for reviewers."""
    return [judge for judge in judges if judge.startswith(REVIEWER_PREFIX)]


def judges_alone(view: View) -> View:
    """Return the view without the reviewers' grades, unless they are the only ones that it selects."""
    selected = view.selection.judges or view.dataset.names(view.benchmark).judges
    others = tuple(judge for judge in selected if not judge.startswith(REVIEWER_PREFIX))
    return view.reselect(judges=others) if 0 < len(others) < len(selected) else view


@cached_query
def overruled_turns(view: View) -> pd.Index:
    """Return the rows of the turns where a reviewer's grade replaces a judge's grade or failed call."""
    reviewed = reviewers_scores(view.grades).index
    grades = view.grades[view.grades[TURN_ROW].isin(reviewed)]
    by_judges = grades[~is_by_reviewer(grades)]
    return reviewed.intersection(by_judges[TURN_ROW])


@cached_query
def _all_reviews(view: View, revision: object) -> pd.DataFrame:
    saved = _on_criterion(view, saved_reviews(view.dataset).reviews).set_index(TURN_ROW)[REVIEW_COLUMNS]
    exported = _exported_reviews(view)
    return pd.concat([exported, saved]) if len(exported) else saved


@cached_query
def _outdated_reviews(view: View, revision: object) -> pd.DataFrame:
    return _on_criterion(view, saved_reviews(view.dataset).outdated).set_index(TURN_ROW)[REVIEW_COLUMNS]


@cached_query
def _exported_reviews(view: View) -> pd.DataFrame:
    """Return the reviews that the results' own files hold under EXPORTED_HEADERS."""
    loaded, found = view.dataset.tables.turns, {}
    for name, header in EXPORTED_HEADERS.items():
        if header in loaded:
            found[name] = view.column(header, view.turns).dropna().astype("str")
        if address_column(header) in loaded:  # Long values are stored as texts.
            addresses = view.column(address_column(header), view.turns).dropna()
            long = pd.Series(view.dataset.texts.read(addresses), addresses.index, "str")
            found[name] = long.combine_first(found.get(name, long))
    rows = pd.DataFrame(found).reindex(columns=REVIEW_COLUMNS).astype("str")
    return rows.assign(
        grade=float("nan"),
        note=rows["note"].fillna(""),
        tags=rows["tags"].fillna("").astype(object).map(parse_tags),
        pinned=rows["pinned"].str.lower().isin(["true", "1", "yes"]),
    )


def _on_criterion(view: View, saved: pd.DataFrame) -> pd.DataFrame:
    is_on_criterion = saved["criterion"] == criterion_in_key(view.criterion)
    benchmarks = view.dataset.tables.turns["benchmark"].array.take(saved[TURN_ROW].to_numpy(int))
    return saved[is_on_criterion & (benchmarks == view.benchmark)]


def _distinct(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for group in groups for each in group))
