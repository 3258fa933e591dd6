"""One benchmark on one criterion, as a selection of models, categories and judges sees it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from turnlens import schema
from turnlens.analysis import degradation, scores
from turnlens.analysis.causes.history import with_history
from turnlens.analysis.overruling import overrule
from turnlens.analysis.twins import with_twin_scores
from turnlens.queries.caching import LruCache
from turnlens.scale import SCALE_WITHOUT_GRADES
from turnlens.schema import (
    GOLD,
    REPEAT,
    REPLAY,
    RESPONSE_DIGEST,
    SAMPLING_UNIT,
    SINGLE,
    TRANSCRIPT_NUMBER,
    TURN_ROW,
    TWIN_GROUP,
)

if TYPE_CHECKING:
    from turnlens.queries.dataset import Dataset

P = ParamSpec("P")
T = TypeVar("T")

TURN_IDENTITY = (
    "model",
    "dialogue_id",
    "turn",
    "setting",
    "category",
    "twin_id",
    "run",
    REPEAT,
    SAMPLING_UNIT,
)
"""The columns that say which turn a grade is of."""

_VIEW_COLUMNS = [*TURN_IDENTITY, "scripted", "twin_sample", "replay_of"]
_VIEW_COLUMNS += [TRANSCRIPT_NUMBER, TWIN_GROUP, RESPONSE_DIGEST]
_ANSWERS_KEPT = 256  # Enough for a round of all the pages.
_LARGE_ANSWERS_KEPT = 24
_TURN_ANSWERS_KEPT = 32


@dataclass(frozen=True)
class Selection:
    """What a user has picked. An empty tuple selects everything, and no criterion selects the first."""

    benchmark: str
    models: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    pass_mark: float | None = None
    criterion: str | None = None
    excluded_dialogues: tuple[str, ...] = ()


def cached_query(query: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """Keep a query's answer with its view. Callers must not change what they are given."""
    return _cached(query, lambda view: view.cache)


def cached_turn_query(query: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """Keep an answer about one turn or dialogue apart, so that reading many never displaces a figure."""
    return _cached(query, lambda view: view.turn_cache)


def cached_cause_query(query: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """Keep an answer that rests on the causes of failures, until a label is saved or removed."""
    return _cached(query, lambda view: view.cache, lambda view: view.dataset.labels.revision())


def _cached(
    query: Callable[Concatenate[View, P], T],
    cache_of: Callable[[View], LruCache],
    revision_of: Callable[[View], object] = lambda view: None,
) -> Callable[Concatenate[View, P], T]:
    @wraps(query)
    def cached(view: View, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = query, revision_of(view), args, tuple(kwargs.items())
        return cache_of(view).get(key, lambda: query(view, *args, **kwargs))

    return cached


class View:
    """The turns, grades and votes that a selection leaves. `Dataset.view` makes and keeps these.

    Every table of turns here is indexed by the turns' rows in `dataset.tables.turns`, and has a row for each
    run of a turn.
    """

    def __init__(self, dataset: Dataset, selection: Selection) -> None:
        self.dataset = dataset
        self.selection = selection
        self.benchmark, self.criterion = selection.benchmark, selection.criterion
        scale = dataset.tables.scales.get((self.benchmark, self.criterion))
        self.has_scale = scale is not None
        """False for votes alone, and for results that are not graded yet."""
        self.scale = scale or SCALE_WITHOUT_GRADES
        """The criterion's scale, with the selected pass mark."""
        if selection.pass_mark is not None:
            self.scale = replace(self.scale, stated_pass_mark=selection.pass_mark)
        self.macro_average = self.benchmark == schema.MT_EVAL
        """Whether a model's score is the mean of its category means, as in the MT-Eval paper."""
        self.is_unfiltered = not (selection.models or selection.categories or selection.excluded_dialogues)
        self.cache = LruCache(_ANSWERS_KEPT, large=_LARGE_ANSWERS_KEPT)
        self.turn_cache = LruCache(_TURN_ANSWERS_KEPT, large=1)

    @property
    def title(self) -> str:
        """The name of the benchmark, with that of the criterion if there is one."""
        if self.criterion is None:
            return self.benchmark
        return self.criterion if len(self.dataset.benchmarks) == 1 else f"{self.benchmark}, {self.criterion}"

    @property
    def unfiltered(self) -> View:
        """The view with the same criterion, judges and pass mark, over every model and dialogue."""
        return self if self.is_unfiltered else self.reselect(models=(), categories=(), excluded_dialogues=())

    def reselect(self, **changes: Any) -> View:
        """Return the view whose selection differs from this one's in the given fields."""
        return self.dataset.view(replace(self.selection, **changes))

    def on_every_criterion(self) -> list[View]:
        """Return the same selection on each of the benchmark's criteria, each with its own pass mark."""
        criteria = self.dataset.criteria(self.benchmark)
        return [self.reselect(criterion=name, pass_mark=None) for name in criteria]

    def of_models(self, *models: str) -> View:
        """Return the same view of just these models."""
        return self.reselect(models=models)

    @property
    def main_setting(self) -> str:
        """The setting that scores and causes are of: `multi`, or `gold` in a benchmark that has only that."""
        return self.dataset.main_setting(self.benchmark)

    @property
    @cached_query
    def grades_whole_dialogues(self) -> bool:
        """Whether the grades are of whole dialogues. Loading sees to it that all of them are, or none."""
        return bool(self.unfiltered.grades["whole_dialogue"].any())

    @property
    @cached_query
    def columns_of_grades(self) -> list[str]:
        """The columns to group by that are of grades and not of turns: `judge`, and any of the user's."""
        columns = ["judge"]
        for name in schema.further_columns(self.dataset.tables.grades):
            grades = self.unfiltered.grades.dropna(subset=name)
            if (grades[name].astype("str") != self.with_turn_columns(grades, name)[name].astype("str")).any():
                columns.append(name)
        return columns

    @property
    def graded_unit(self) -> str:
        """The word for what one score is of: `turn` or `dialogue`."""
        return "dialogue" if self.grades_whole_dialogues else "turn"

    @property
    @cached_query
    def has_runs(self) -> bool:
        """Whether any of the main turns was sampled more than once."""
        return bool(self.main_turns[REPEAT].any())

    @property
    @cached_query
    def turns(self) -> pd.DataFrame:
        """The turns in every setting, with their `score` and their count of `unscored` grades."""
        if not self.is_unfiltered:
            # A twin follows its main turn, whatever its own category.
            turns = self.unfiltered.turns
            return turns[self._is_chosen(turns) | turns[TWIN_GROUP].isin(self.main_turns[TWIN_GROUP])]
        loaded = self.dataset.tables.turns
        turns = scores.with_scores(
            _rows_where(loaded[_VIEW_COLUMNS], self._in_benchmark(loaded)), overrule(self.grades)
        )
        turns["whole_dialogue"] = self.grades_whole_dialogues
        return degradation.with_dialogues_as_twins(turns) if self.grades_whole_dialogues else turns

    @property
    @cached_query
    def grades(self) -> pd.DataFrame:
        """The selected judges' grades of those turns, with re-runs, failed calls and reviewers' grades."""
        if not self.is_unfiltered:
            return self.grades_of(self.turns)
        grades = self.dataset.tables.grades
        in_benchmark = self._in_benchmark(self.dataset.tables.turns)[grades[TURN_ROW]]
        return _rows_where(grades, in_benchmark & self._by_judges_on_criterion(grades))

    @property
    @cached_query
    def main_turns(self) -> pd.DataFrame:
        """The turns in the main setting, with the columns of `with_twin_scores` and `with_history`."""
        if not self.is_unfiltered:
            return self.unfiltered.main_turns[self._is_chosen(self.unfiltered.main_turns)]
        main = self.turns[self.turns["setting"] == self.main_setting]
        return with_history(with_twin_scores(main, self.twins, self.scale), self.scale)

    @property
    def twins(self) -> pd.DataFrame:
        """The single and gold twins of the main turns, and their replays."""
        settings = [setting for setting in (SINGLE, GOLD, REPLAY) if setting != self.main_setting]
        columns = ["model", "setting", "score", "twin_sample", "replay_of", TWIN_GROUP, RESPONSE_DIGEST]
        return self.turns.loc[self.turns["setting"].isin(settings), columns]

    @property
    @cached_query
    def votes(self) -> pd.DataFrame:
        """The selected judges' votes between two selected models, with SAMPLING_UNIT."""
        # This module imports scipy.sparse, which scores do not need.
        from turnlens.analysis.ratings.votes import with_sampling_units

        if self.is_unfiltered:
            votes = self.dataset.tables.votes
            is_chosen = self._in_benchmark(votes) & self._by_judges_on_criterion(votes)
            return with_sampling_units(_rows_where(votes, is_chosen))
        votes, models = self.unfiltered.votes, self.selection.models
        is_between = _is_among(votes["model_a"], models) & _is_among(votes["model_b"], models)
        return votes[is_between & self._is_on_chosen_question(votes)]

    def grades_of(self, turns: pd.DataFrame) -> pd.DataFrame:
        """Return the selected judges' grades of any turns of the benchmark."""
        is_wanted = np.zeros(len(self.dataset.tables.turns), bool)
        is_wanted[turns.index] = True
        return _rows_where(self.unfiltered.grades, is_wanted[self.unfiltered.grades[TURN_ROW]])

    def ruling_grades_of(self, turns: pd.DataFrame) -> pd.DataFrame:
        """Return the grades that the scores of `turns` rest on, in which reviewers overrule the judges.

        Use these for a figure about models, and `grades_of` for one about judges.
        """
        return overrule(self.grades_of(turns))

    def main_grades(self) -> pd.DataFrame:
        """Return the grade that counts for each run of a main turn and each judge, with TURN_IDENTITY."""
        return self.with_turn_columns(scores.counted_grades(self.grades_of(self.main_turns)), *TURN_IDENTITY)

    def with_turn_columns(self, grades: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """Return `grades` with these columns of their turns."""
        turns, rows = self.dataset.tables.turns, grades[TURN_ROW].to_numpy()
        return grades.assign(**{name: turns[name].array.take(rows) for name in columns})

    def column(self, name: str, turns: pd.DataFrame) -> pd.Series:
        """Return a loaded column that the view's tables leave out, for the rows of `turns`."""
        return self.dataset.tables.turns[name].iloc[turns.index]

    def _in_benchmark(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        return _is_among(rows["benchmark"], (self.benchmark,))

    def _by_judges_on_criterion(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        criteria = () if self.criterion is None else (self.criterion,)
        return _is_among(rows["judge"], self.selection.judges) & _is_among(rows["criterion"], criteria)

    def _is_chosen(self, turns: pd.DataFrame) -> NDArray[np.bool_]:
        return _is_among(turns["model"], self.selection.models) & self._is_on_chosen_question(turns)

    def _is_on_chosen_question(self, rows: pd.DataFrame) -> NDArray[np.bool_]:
        is_chosen, excluded = (
            _is_among(rows["category"], self.selection.categories),
            self.selection.excluded_dialogues,
        )
        return is_chosen & ~_is_among(rows["dialogue_id"], excluded) if excluded else is_chosen


def names_present(names: pd.Series) -> list[str]:
    """Return the names that occur in a categorical, in its order."""
    codes = names.cat.codes.to_numpy()
    return list(names.cat.categories[np.bincount(codes[codes >= 0], minlength=len(names.cat.categories)) > 0])


def _is_among(names: pd.Series, chosen: tuple[str, ...]) -> NDArray[np.bool_]:
    """Return whether each name is chosen. Choosing none chooses all."""
    if not chosen:
        return np.ones(len(names), bool)
    found: NDArray[np.bool_] = np.append(names.cat.categories.isin(chosen), False)[names.cat.codes]
    return found


def _rows_where(rows: pd.DataFrame, is_chosen: NDArray[np.bool_]) -> pd.DataFrame:
    """Select rows, without a copy when every one is chosen, as is usual."""
    return rows if is_chosen.all() else rows[is_chosen]
