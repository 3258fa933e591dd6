"""Work out the other pages' figures in the background, while a visitor reads their first page.

Each function asks the slower cached queries of one page, with that page's defaults. What is left out here is
worked out when the page is opened.
"""

from __future__ import annotations

import threading
from contextlib import suppress

from turnlens.analysis.comparison import largest_changes
from turnlens.analysis.ratings.standings import BRADLEY_TERRY
from turnlens.charts import figures
from turnlens.errors import TurnlensError
from turnlens.queries import causes, comparison, degradation, judges, mistakes, ratings, scores, twins
from turnlens.queries.transcripts import read_transcript
from turnlens.queries.view import View
from turnlens.ui import launch
from turnlens.ui.failures import guessing
from turnlens.ui.page_figures import failures
from turnlens.ui.page_figures.degradation import category_heatmap

_MOST_TURNS = 10_000  # With more, the work would slow the visitor's next clicks for too long.
_DELAY = 0.5  # Seconds. Starting at once would hold up the sending of the open page.


def start(view: View) -> None:
    """Start on the figures of `view`, unless its results are large, ungraded or were started on before."""

    def begin() -> None:
        if guessing.is_slow(view):  # The Failures page reads so many itself, with a progress bar.
            return
        timer = threading.Timer(_DELAY, prepare_pages, [view])
        timer.daemon = True
        timer.start()

    if len(view.turns) <= _MOST_TURNS and scores.leaderboard(view)["score"].notna().any():
        view.dataset.as_loaded.cache.get("warm-up", begin)


def prepare_pages(view: View) -> None:
    """Fill the caches of the pages in the order of the navigation. `view` must have graded turns."""
    for prepare in (_degradation, _failures, _compare, _ratings, _judges):
        with suppress(TurnlensError):  # The page meets the same error, and shows it.
            prepare(view)


def _degradation(view: View) -> None:
    for kind in degradation.degradation_table(view)["kind"].unique():
        figures.degradation_ends(view, kind)
        figures.degradation_deltas(view, kind)
        if len(degradation.category_degradation(view, kind)) > 1:
            figures.category_deltas(view, kind)
            category_heatmap(view, kind)
    twins.twin_warnings(view)
    degradation.ablation_table(view)


def _failures(view: View) -> None:
    if (failed := causes.failed_turns(view)).empty:
        return
    figures.causes(view)
    mistakes.ranked_mistakes(view)
    mistakes.scores_on_failed_questions(view)
    failures.failure_rate_dots(view)
    if failed["is_later"].any():
        failures.cause_share_bars(view, "category")
    if failed["turn"][failed["is_later"]].nunique() > 1 and not view.grades_whole_dialogues:
        failures.cause_share_bars(view, "turn")
    if not view.grades_whole_dialogues and len(causes.chance_of_failing(view)):
        failures.cascade_dots(view)
        causes.first_failures(view)
        causes.noise_floor(view)
    causes.label_agreement(view)


def _compare(view: View) -> None:
    if len(models := comparison.models_to_compare(view)) < 2:
        return
    pair = models[0], models[1]
    pair_view = view.of_models(*pair)
    if comparison.comparison_table(pair_view, *pair).empty:
        return
    comparison.degradation_comparison(pair_view, *pair)
    comparison.differences_by_turn(pair_view, *pair)
    figures.paired_profile(pair_view, *pair)
    if len(causes.failed_turns(pair_view)):
        figures.causes(pair_view)
    regressions = largest_changes(comparison.shared_turns(pair_view, *pair), view.scale, gains=False)
    for dialogue in regressions["dialogue_id"][:1]:
        for model in pair:
            read_transcript(view, model, dialogue)


def _ratings(view: View) -> None:
    for judge in ratings.rated_judges(view)[:1]:
        ratings.rate_models(view, judge, None, BRADLEY_TERRY, False)


def _judges(view: View) -> None:
    judges.agreement_table(view)
    judges.bias_table(view, launch.settings.same_family)
