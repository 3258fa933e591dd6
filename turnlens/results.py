"""A set of results: what `turnlens.load` returns, and what every command prints from."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

import pandas as pd

import turnlens
from turnlens import labels, schema
from turnlens.analysis import comparison, phrases
from turnlens.errors import TurnlensError, TurnlensWarning
from turnlens.loaders import Options, Progress, notices, pipeline, values
from turnlens.queries import scoring
from turnlens.queries.view import Memory, Selection, View, present

SAMPLE = turnlens._ROOT / "sample_results"
_VIEWS_KEPT = 8
_ALWAYS_APART = ("benchmark", "model")

OneOrMore = str | Iterable[str]


class Filters(TypedDict, total=False):
    benchmark: OneOrMore
    model: OneOrMore
    category: OneOrMore
    judge: OneOrMore
    pass_mark: float | None


@dataclass(frozen=True)
class Names:
    models: list[str]
    categories: list[str]
    judges: list[str]


class Results:
    """The methods named after commands return those commands' tables, and take their filters as keywords.

    What a command says on stderr, they raise as a `TurnlensWarning`.
    """

    def __init__(self, loaded: pipeline.Loaded, label_file: Path | None = None) -> None:
        self.tables = loaded.tables
        self.texts = loaded.texts
        self.files = loaded.files
        self.paths = loaded.paths
        self.fingerprint = loaded.fingerprint
        self.labels = labels.LabelStore(label_file or labels.default_file())
        voted = [name for name in present(self.tables.votes["benchmark"]) if name not in self.tables.scales]
        self.benchmarks = [
            name for name in present(self.tables.turns["benchmark"]) if name in self.tables.scales
        ]
        self.benchmarks += voted
        self.memory = Memory(64)
        self._views = Memory(_VIEWS_KEPT)

    @classmethod
    def open(
        cls,
        paths: Sequence[Path],
        options: Options,
        label_file: Path | None = None,
        progress: Progress | None = None,
    ) -> Results:
        return cls(pipeline.load(paths or [SAMPLE], options, progress), label_file)

    def check(self) -> pd.DataFrame:
        """The load report: what was dropped, merged or assumed."""
        return self.tables.notices.copy()

    def scores(self, by: OneOrMore = (), **filters: Unpack[Filters]) -> pd.DataFrame:
        known = ["category", "turn", "setting", "judge", "dialogue_id", "cluster"]
        groups = _groups(by, [*known, *schema.further_columns(self.tables.turns)])
        return self._graded(filters, lambda view: scoring.score_table(view, groups))

    def degradation(
        self, by: OneOrMore = (), against: str = "single", **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        groups = _groups(by, ["category", "turn"])
        _require("twin", [against], [schema.SINGLE, schema.GOLD])

        def of_view(view: View) -> pd.DataFrame:
            for warning in scoring.twin_warnings(view, against):
                _warn(warning, view)
            return scoring.degradation_table(view, groups, against)

        table = self._graded(filters, of_view)
        if table.empty:
            also = " or dialogues with two scored turns" if against == schema.SINGLE else ""
            _warn(f"Degradation needs {against} twins (rows with the setting {against}){also}.")
        elif (table["kind"] == "turn_gap").any():
            _warn("With no single twins, turn_gap is later turns minus the first, which are other questions.")
        return table

    def failures(self, **filters: Unpack[Filters]) -> pd.DataFrame:
        from turnlens.queries import failures

        def table(view: View) -> pd.DataFrame:
            return failures.explained(failures.worst_first(failures.failed_turns(view)))[failures.COLUMNS]

        return self._graded(filters, table)

    def causes(self, by: OneOrMore = (), **filters: Unpack[Filters]) -> pd.DataFrame:
        from turnlens.queries import failures

        groups = ("model", *_groups(by, ["category", "turn"]))
        return self._graded(filters, lambda view: failures.cause_shares(view, groups))

    def compare(self, base: str, candidate: str, **filters: Unpack[Filters]) -> pd.DataFrame:
        views = self.comparable(base, candidate, filters)
        return _stacked(views, lambda view: scoring.comparison_table(view, base, candidate))

    def ratings(
        self,
        method: str = "bradley-terry",
        style_control: bool = False,
        by: OneOrMore = (),
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        from turnlens.analysis.ratings import ELO, METHODS
        from turnlens.queries import rating

        _require("method", [method], METHODS)
        if style_control and method == ELO:
            raise TurnlensError("Style control works with Bradley-Terry ratings, not with Elo.")
        groups = _groups(by, ["category", "turn"])

        def table(view: View) -> pd.DataFrame:
            found, notes = rating.for_every_judge(view, groups, method, style_control=style_control)
            for note in notes:
                _warn(note, view)
            return found

        return _stacked(self.views(filters), table)

    def agreement(self, by: OneOrMore = (), **filters: Unpack[Filters]) -> pd.DataFrame:
        from turnlens.analysis.agreement import NEEDS
        from turnlens.queries import judging

        groups = _groups(by, ["turn", "category"])
        table = _stacked(self.views(filters), lambda view: judging.agreement_table(view, groups))
        if table.empty:
            _warn(f"Agreement needs {NEEDS}.")
        return table

    def bias(
        self, same_family: Mapping[str, str] | Iterable[tuple[str, str]] = (), **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        from turnlens.analysis.bias import MEASURES
        from turnlens.queries import judging

        family = self.family(same_family.items() if isinstance(same_family, Mapping) else same_family)
        table = _stacked(self.views(filters), lambda view: judging.bias_table(view, family))
        for name, measure in MEASURES.items():
            if name not in set(table["measure"]):
                _warn(f"{name} needs {measure.needs}.")
        return table

    def load_warnings(self) -> list[str]:
        """The first of the load report's errors and warnings, as lines."""
        serious = self.tables.notices[self.tables.notices["level"] != notices.INFO].to_dict("records")
        more = (
            [f"{len(serious) - 8:,} more are in the load report (turnlens check)."]
            if len(serious) > 8
            else []
        )
        return [*map(notices.describe, serious[:8]), *more]

    def view(self, selection: Selection) -> View:
        return self._views.get(selection, lambda: View(self, selection))

    def views(self, filters: Filters) -> list[View]:
        """One for each benchmark that the filters leave, since benchmarks are never pooled."""
        if unknown := filters.keys() - Filters.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        benchmarks = _require("benchmark", filters.get("benchmark", ()), self.benchmarks) or self.benchmarks
        names = self._all_names(benchmarks)
        models = _require("model", filters.get("model", ()), names.models)
        categories = _require("category", filters.get("category", ()), names.categories)
        judges = _require("judge", filters.get("judge", ()), names.judges)
        mark = filters.get("pass_mark")
        views = [
            self.view(Selection(benchmark, models, categories, judges, mark)) for benchmark in benchmarks
        ]
        for view in views:
            has_scale = view.benchmark in self.tables.scales  # Votes have none.
            if mark is not None and has_scale and not view.scale.low <= mark <= view.scale.high:
                raise TurnlensError(
                    f"The pass mark {mark:g} is off the scale of {view.benchmark}, {view.scale}."
                )
        return views

    def comparable(self, base: str, candidate: str, filters: Filters) -> list[View]:
        """The views in which the two models have a turn in common."""
        views = self.views(filters)
        _require("model", [base, candidate], self._all_names([view.benchmark for view in views]).models)
        if base == candidate:
            raise TurnlensError(f"The base and the candidate are both {base}. Name two models.")
        views = [view.of_models(base, candidate) for view in views]
        shared = [view for view in views if len(scoring.pairs(view, base, candidate))]
        if not shared:
            raise TurnlensError(comparison.nothing_shared_sentence(base, candidate))
        for view in views:
            if view not in shared and view.multi["score"].notna().any():
                _warn(f"{view.benchmark} is left out: the two models have no turn in common there.")
        return shared

    def family(self, pairs: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """Pairs of a judge and its own model, checked."""
        family, names = tuple(pairs), self._all_names(self.benchmarks)
        _require("judge", [judge for judge, _ in family], names.judges)
        _require("model", [model for _, model in family], names.models)
        return family

    def names(self, benchmark: str) -> Names:
        def collect() -> Names:
            turns, grades, votes = self.tables.turns, self.tables.grades, self.tables.votes
            rows, voted = (turns["benchmark"] == benchmark).to_numpy(), votes["benchmark"] == benchmark
            columns = (
                [turns["model"][rows], votes["model_a"][voted], votes["model_b"][voted]],
                [turns["category"][rows], votes["category"][voted]],
                [grades["judge"][rows[grades["_row"]]], votes["judge"][voted]],
            )
            return Names(*(_union(present(column) for column in group) for group in columns))

        return self.memory.get(("names", benchmark), collect)

    def _all_names(self, benchmarks: Sequence[str]) -> Names:
        each = [vars(self.names(benchmark)).values() for benchmark in benchmarks]
        return Names(*map(_union, zip(*each, strict=True)))

    def _graded(self, filters: Filters, table: Callable[[View], pd.DataFrame]) -> pd.DataFrame:
        views = self.views(filters)
        if all(view.grades.empty for view in views):
            hint = " For votes, see ratings, agreement and bias." if len(self.tables.votes) else ""
            _warn(f"There are no graded turns in this selection.{hint}")
        for view in views:
            for warning in scoring.footing_warnings(view):
                _warn(warning, view)
        return _stacked(views, table)


def _union(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def _require(what: str, given: OneOrMore, known: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([given] if isinstance(given, str) else map(str, given)))
    for name in names:
        if name not in known:
            raise TurnlensError(f"There is no {what} {name!r}. There are: {phrases.listing(known, 200)}.")
    return names


def _groups(by: OneOrMore, known: Sequence[str]) -> tuple[str, ...]:
    names = [values.header(name) for name in ([by] if isinstance(by, str) else by)]
    return _require("column to group by named", [name for name in names if name not in _ALWAYS_APART], known)


def _stacked(views: Sequence[View], table: Callable[[View], pd.DataFrame]) -> pd.DataFrame:
    """The views' tables under one another, after a benchmark column, with names as plain strings."""
    tables = [table(view).assign(benchmark=view.benchmark) for view in views]
    found = pd.concat([part for part in tables if len(part)] or tables[:1], ignore_index=True)
    found = found.astype(dict.fromkeys(found.select_dtypes("category").columns, "str"))
    return found[["benchmark", *found.columns.drop("benchmark")]]


def _warn(message: str, view: View | None = None) -> None:
    where = f"{view.benchmark}: " if view and len(view.results.benchmarks) > 1 else ""
    warnings.warn(where + message, TurnlensWarning, stacklevel=3)
