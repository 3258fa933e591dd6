"""A loaded set of results, and the views that queries take of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TypedDict

from turnlens.errors import TurnlensError
from turnlens.loaders import Progress, ReadOptions, normalise_header, notices, pipeline
from turnlens.paths import SAMPLE
from turnlens.queries import reviewed_tables
from turnlens.queries.benchmarks import disputed_questions
from turnlens.queries.caching import LruCache
from turnlens.queries.view import Selection, View, names_present
from turnlens.schema import GOLD, MULTI, OVERALL, RESPONSE_ADDRESS, TURN_ROW
from turnlens.settings import Settings
from turnlens.storage import labels
from turnlens.storage.reviews import ReviewStore
from turnlens.wording import phrases

OneOrMore = str | Iterable[str]

_VIEWS_KEPT = 8
_ANSWERS_KEPT = 64
_WARNINGS_SHOWN = 8


class Filters(TypedDict, total=False):
    """The filters that every command takes. Each but the last two is one name or several."""

    benchmark: OneOrMore
    criterion: OneOrMore
    model: OneOrMore
    category: OneOrMore
    judge: OneOrMore
    pass_mark: float | None
    exclude_disputed: bool


@dataclass(frozen=True)
class Names:
    """The names that a user can filter by."""

    models: list[str]
    categories: list[str]
    judges: list[str]


class Dataset:
    """The tables and texts of the opened files, with the label file. All visitors share one."""

    def __init__(self, loaded: pipeline.Loaded, settings: Settings) -> None:
        self.settings = settings
        self.tables = loaded.tables
        self.texts = loaded.texts
        self.files = loaded.files
        self.paths = loaded.paths
        self.fingerprint = loaded.fingerprint
        self.cache_folder = loaded.cache_folder
        self.labels = labels.LabelStore(settings.label_file or labels.default_file())
        self.reviews = ReviewStore(self.labels.file)
        self.as_loaded = self
        """The data set without the grades and votes that `with_reviews` adds."""
        self.review_cache = LruCache(1)
        self._reviewed = LruCache(1)
        self._saved_digests: dict[int, str] = {}
        graded = [benchmark for benchmark, _ in self.tables.scales]
        with_turns = sorted(
            names_present(self.tables.turns["benchmark"]), key=lambda name: name not in graded
        )
        self.benchmarks = _union([with_turns, names_present(self.tables.votes["benchmark"])])
        self.cache = LruCache(_ANSWERS_KEPT)
        self._views = LruCache(_VIEWS_KEPT)

    @classmethod
    def open(cls, settings: Settings, progress: Progress | None = None, *, private: bool = False) -> Dataset:
        """Load the paths in `settings`. A `private` load, such as an upload, leaves nothing in the cache."""
        options = ReadOptions.parse(settings)
        loaded = pipeline.load(settings.paths or [SAMPLE], options, progress, private=private)
        return cls(loaded, settings)

    def with_reviews(self) -> Dataset:
        """Return the data set with the grades and votes that reviewers have saved until now."""
        if self.reviews.revision() is None:  # There is no label file.
            return self.as_loaded
        loaded, saved = self.as_loaded, reviewed_tables.saved_reviews(self)

        def add_verdicts() -> Dataset:
            reviewed = copy(loaded)
            reviewed.tables = reviewed_tables.with_verdicts(loaded, saved)
            reviewed.cache, reviewed._views = LruCache(_ANSWERS_KEPT), LruCache(_VIEWS_KEPT)
            return reviewed

        return loaded._reviewed.get(saved.verdicts, add_verdicts) if saved.verdicts else loaded

    def saved_digests(self, rows: Iterable[int]) -> list[str]:
        """Return the digest by which the label file knows the response of each of these turns.

        Each is worked out once, since every change to the label file asks for all of its turns again.
        """
        wanted, known = list(rows), self._saved_digests
        if new := [row for row in wanted if row not in known]:
            responses = self.texts.each(self.tables.turns[RESPONSE_ADDRESS].loc[new])
            known.update(zip(new, map(labels.saved_digest, responses), strict=True))
        return [known[row] for row in wanted]

    def load_warnings(self) -> list[str]:
        """Return the first few errors and warnings of the load report, one line each."""
        serious = self.tables.notices[self.tables.notices["level"] != notices.INFO].to_dict("records")
        lines = [notices.describe(notice) for notice in serious[:_WARNINGS_SHOWN]]
        if len(serious) > _WARNINGS_SHOWN:
            lines.append(f"{len(serious) - _WARNINGS_SHOWN:,} more are in the load report (turnlens check).")
        return lines

    def view(self, selection: Selection) -> View:
        """Return the view for a selection, whose names are taken on trust."""
        if selection.criterion is None:
            selection = replace(selection, criterion=self.criteria(selection.benchmark)[0])
        return self._views.get(selection, lambda: View(self, selection))

    def views(self, filters: Filters) -> list[View]:
        """Check a user's filters, and return one view for each benchmark and criterion that they leave."""
        return self.with_reviews()._checked_views(filters)

    def _checked_views(self, filters: Filters) -> list[View]:
        if unknown := filters.keys() - Filters.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        benchmarks = (
            require_known("benchmark", filters.get("benchmark", ()), self.benchmarks) or self.benchmarks
        )
        names = self.names(*benchmarks)
        models = require_known("model", filters.get("model", ()), names.models)
        categories = require_known("category", filters.get("category", ()), names.categories)
        judges = require_known("judge", filters.get("judge", ()), names.judges)
        named = _union([name for name in self.criteria(benchmark) if name] for benchmark in benchmarks)
        criteria = require_known("criterion", _as_loaded(filters.get("criterion", ()), named), named)
        mark = filters.get("pass_mark")
        views = [
            self.view(Selection(benchmark, models, categories, judges, mark, criterion))
            for benchmark in benchmarks
            for criterion in self.criteria(benchmark)
            if criterion in criteria or not criteria
        ]
        for view in views:
            if mark is not None and view.has_scale and mark not in view.scale:
                hint = " Pick the criterion that it is for." if view.criterion and not criteria else ""
                raise TurnlensError(
                    f"The pass mark {mark:g} is off the scale of {view.title}, {view.scale}.{hint}"
                )
        if filters.get("exclude_disputed"):
            return [view.reselect(excluded_dialogues=disputed_questions(view)) for view in views]
        return views

    def criteria(self, benchmark: str) -> list[str | None]:
        """Return a benchmark's criteria: `overall`, then those with the most judges. With none, just None.

        A page opens on the first, so what a panel graded comes before an automatic metric.
        """

        def collect() -> list[str | None]:
            votes = self.tables.votes
            graded = [criterion for name, criterion in self.tables.scales if name == benchmark and criterion]
            named = _union(
                [sorted(graded), names_present(votes["criterion"][votes["benchmark"] == benchmark])]
            )
            if not named:
                return [None]
            # Making twins or reviewing must not change what a saved link opens on.
            grades, turns = self.as_loaded.tables.grades, self.tables.turns
            is_here = ((turns["benchmark"] == benchmark) & turns["twin_sample"].isna()).to_numpy()[
                grades[TURN_ROW]
            ]
            judges = grades[is_here].groupby("criterion", observed=True)["judge"].nunique()
            return [*sorted(named, key=lambda name: (name != OVERALL, -judges.get(name, 0)))]

        return self.cache.get(("criteria", benchmark), collect)

    def main_setting(self, benchmark: str) -> str:
        """Return `gold` for a benchmark that was run with gold history only, and `multi` for any other."""

        def decide() -> str:
            turns = self.tables.turns[["benchmark", "setting"]]
            graded = turns.iloc[self.as_loaded.tables.grades[TURN_ROW]]
            for rows in (graded, turns):  # What was graded has the first say.
                settings = names_present(rows["setting"][rows["benchmark"] == benchmark])
                if MULTI in settings or GOLD in settings:
                    return MULTI if MULTI in settings else GOLD
            return MULTI

        return self.as_loaded.cache.get(("main setting", benchmark), decide)

    def judged_models(self, benchmark: str) -> list[str]:
        """Return the models that have a grade or a vote in a benchmark, from any judge on any criterion."""

        def collect() -> list[str]:
            tables = self.as_loaded.tables  # A few reviews do not grade a model.
            graded = tables.turns[["benchmark", "model"]].iloc[tables.grades[TURN_ROW]]
            sides = ((graded, "model"), (tables.votes, "model_a"), (tables.votes, "model_b"))
            return _union(names_present(rows[name][rows["benchmark"] == benchmark]) for rows, name in sides)

        return self.cache.get(("judged models", benchmark), collect)

    def checked_family(self, pairs: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
        """Return pairs of a judge and its own model, after checking that the results have both."""
        family, names = tuple(pairs), self.names(*self.benchmarks)
        require_known("judge", [judge for judge, _ in family], names.judges)
        require_known("model", [model for _, model in family], names.models)
        return family

    def names(self, *benchmarks: str) -> Names:
        """Return the names that occur in any of the benchmarks."""

        def collect() -> Names:
            turns, grades, votes = self.tables.turns, self.tables.grades, self.tables.votes
            rows, voted = turns["benchmark"].isin(benchmarks).to_numpy(), votes["benchmark"].isin(benchmarks)
            columns = (
                [turns["model"][rows], votes["model_a"][voted], votes["model_b"][voted]],
                [turns["category"][rows], votes["category"][voted]],
                [grades["judge"][rows[grades[TURN_ROW]]], votes["judge"][voted]],
            )
            return Names(*(_union(names_present(column) for column in group) for group in columns))

        return self.cache.get(("names", benchmarks), collect)


def require_known(what: str, given: OneOrMore, known: Sequence[str]) -> tuple[str, ...]:
    """Return the given names without repeats, or raise an error that lists the `known` ones."""
    names = tuple(dict.fromkeys([given] if isinstance(given, str) else map(str, given)))
    for name in names:
        if name not in known:
            raise TurnlensError(
                f"There is no {what} {name!r}. There are: {phrases.listing(known, 200) or 'none'}."
            )
    return names


def _as_loaded(criteria: OneOrMore, known: Sequence[str]) -> list[str]:
    """Return criteria by their loaded names. One from a header may be typed as the file spells it."""
    by_header = {normalise_header(name): name for name in known}
    typed = [criteria] if isinstance(criteria, str) else map(str, criteria)
    return [name if name in known else by_header.get(normalise_header(name), name) for name in typed]


def _union(lists: Iterable[list[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))
