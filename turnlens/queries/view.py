"""One benchmark, as a selection of models, categories, judges and a pass mark sees it."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
import pandas as pd

from turnlens import schema
from turnlens.analysis import causes, degradation, scores
from turnlens.schema import GOLD, MULTI, SINGLE

if TYPE_CHECKING:
    from turnlens.results import Results

P = ParamSpec("P")
T = TypeVar("T")

PLACE = ("model", "dialogue_id", "turn", "setting", "category", "twin_id", "_unit")
_NARROW = ["model", "dialogue_id", "setting", "turn", "category", "scripted", "twin_id"]
_NUMBERS = ["_unit", "_dialogue", "_slot", "_digest"]
_ANSWERS_KEPT = 64


@dataclass(frozen=True)
class Selection:
    """An empty tuple selects everything."""

    benchmark: str
    models: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    pass_mark: float | None = None


class Memory:
    """The answers used most recently. Visitors who ask the same at once wait for one computation."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._slots: OrderedDict[Hashable, tuple[threading.Lock, list[Any]]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            lock, box = self._slots.setdefault(key, (threading.Lock(), []))
            self._slots.move_to_end(key)
            if len(self._slots) > self._size:
                self._slots.popitem(last=False)
        with lock:
            if not box:
                box.append(compute())
        answer: T = box[0]
        return answer


def remembered(query: Callable[Concatenate[View, P], T]) -> Callable[Concatenate[View, P], T]:
    """Keep a query's answer with its view. Callers must not change what they are given."""

    @wraps(query)
    def recall(view: View, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return view.memory.get((query, args, tuple(kwargs.items())), lambda: query(view, *args, **kwargs))

    return recall


class View:
    def __init__(self, results: Results, selection: Selection) -> None:
        self.results = results
        self.selection = selection
        self.benchmark = selection.benchmark
        self.scale = results.tables.scales.get(self.benchmark, schema.Scale(0, 10))
        self.pass_mark = self.scale.pass_mark if selection.pass_mark is None else selection.pass_mark
        self.balanced = self.benchmark == schema.MT_EVAL  # Its paper averages the category means.
        self.is_whole = not (selection.models or selection.categories)
        self.memory = Memory(_ANSWERS_KEPT)

    @property
    def whole(self) -> View:
        """The same judges and pass mark, over every model and category."""
        return self if self.is_whole else self.results.view(replace(self.selection, models=(), categories=()))

    def of_models(self, *models: str) -> View:
        return self.results.view(replace(self.selection, models=models))

    @property
    @remembered
    def turns(self) -> pd.DataFrame:
        """The turns in every setting, with `score` and `unscored`."""
        if self.is_whole:
            turns = self.results.tables.turns
            return scores.with_scores(
                where(turns[_NARROW + _NUMBERS], self._in_benchmark(turns)), self.grades
            )
        turns = self.whole.turns
        # A twin follows its multi turn, whatever its own category.
        slots = np.zeros(len(self.results.tables.turns), bool)
        slots[self.multi["_slot"]] = True
        return turns[self._selected(turns) | slots[turns["_slot"]]]

    @property
    @remembered
    def grades(self) -> pd.DataFrame:
        """The selected judges' grades of those turns, re-runs and failed calls included."""
        tables = self.results.tables
        if not self.is_whole:
            return self.grades_of(self.turns)
        chosen = self._in_benchmark(tables.turns)[tables.grades["_row"]]
        return where(tables.grades, chosen & among(tables.grades["judge"], self.selection.judges))

    @property
    @remembered
    def multi(self) -> pd.DataFrame:
        """The multi turns, with their twins' scores and what went before them in the dialogue."""
        if not self.is_whole:
            return self.whole.multi[self._selected(self.whole.multi)]
        turns = self.turns
        multi = turns[turns["setting"] == MULTI]
        same = pd.Series(np.nan, index=multi.index)
        for setting in (SINGLE, GOLD):
            twins = turns.loc[turns["setting"] == setting, ["_slot", "score", "_digest"]]
            multi[setting] = degradation.twin_values(multi, twins, "score")
            is_same = degradation.twin_values(multi, twins, "_digest") == multi["_digest"]
            same = np.fmax(same, multi[setting].where(is_same))
        return causes.with_history(multi.assign(same_response=same), self.pass_mark)

    @property
    @remembered
    def votes(self) -> pd.DataFrame:
        """The selected judges' votes between two selected models, with `_unit`."""
        from turnlens.analysis.votes import with_units  # It imports scipy.sparse, which scores do not need.

        if self.is_whole:
            votes = self.results.tables.votes
            return with_units(
                where(votes, self._in_benchmark(votes) & among(votes["judge"], self.selection.judges))
            )
        votes, models = self.whole.votes, self.selection.models
        between = among(votes["model_a"], models) & among(votes["model_b"], models)
        return votes[between & among(votes["category"], self.selection.categories)]

    def grades_of(self, turns: pd.DataFrame) -> pd.DataFrame:
        wanted = np.zeros(len(self.results.tables.turns), bool)
        wanted[turns.index] = True
        return where(self.whole.grades, wanted[self.whole.grades["_row"]])

    def multi_grades(self) -> pd.DataFrame:
        """The one grade that counts for each multi turn and judge, with the turn's place."""
        return self.placed(scores.counted(self.grades_of(self.multi)), *PLACE)

    def placed(self, grades: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """`grades` with `columns` of their turns."""
        turns = self.results.tables.turns
        return grades.assign(**{name: turns[name].array.take(grades["_row"].to_numpy()) for name in columns})

    def column(self, name: str, turns: pd.DataFrame) -> pd.Series:
        """A column that the narrow frames leave out, for the rows of `turns`."""
        return self.results.tables.turns[name].iloc[turns.index]

    def _in_benchmark(self, rows: pd.DataFrame) -> np.ndarray:
        return among(rows["benchmark"], (self.benchmark,))

    def _selected(self, turns: pd.DataFrame) -> np.ndarray:
        chosen: np.ndarray = among(turns["model"], self.selection.models)
        chosen &= among(turns["category"], self.selection.categories)
        return chosen


def among(names: pd.Series, chosen: tuple[str, ...]) -> np.ndarray:
    if not chosen:
        return np.ones(len(names), bool)
    found: np.ndarray = np.append(names.cat.categories.isin(chosen), False)[names.cat.codes]
    return found


def where(rows: pd.DataFrame, chosen: np.ndarray) -> pd.DataFrame:
    """Without a copy when every row is chosen, as is usual."""
    return rows if chosen.all() else rows[chosen]


def present(names: pd.Series) -> list[str]:
    """The names that occur, in their sorted order."""
    codes = names.cat.codes.to_numpy()
    return list(names.cat.categories[np.bincount(codes[codes >= 0], minlength=len(names.cat.categories)) > 0])
