"""Build the Failures page's figures from the tables of `turnlens.queries.causes`."""

from __future__ import annotations

from turnlens.analysis.causes import cascades
from turnlens.analysis.causes.shares import LATER_TURNS
from turnlens.charts import bars, dots, figures, grids, theme
from turnlens.charts.figures import Figure
from turnlens.queries import causes, mistakes
from turnlens.queries.exchanges import read_texts
from turnlens.queries.scores import grades_outcomes, ranked_models
from turnlens.queries.transcripts import run_names
from turnlens.queries.view import View, cached_cause_query, cached_query
from turnlens.wording.evidence import excerpt

_PROMPT_CHARS = 200


@cached_query
def failure_rate_dots(view: View) -> Figure:
    """Return the share of each model's turns that fail."""
    rates = figures.in_rank_order(view, causes.failure_rates(view))
    title, colours = f"{view.graded_unit.capitalize()}s that fail", figures.model_colours(view.dataset)
    chart = dots.dot_plot(rates, "model", "rate", title, colours=colours, domain=[0, 1], number_format=".0%")
    return Figure(chart, rates)


@cached_cause_query
def cause_share_bars(view: View, by: str) -> Figure:
    """Return each cause's share of the failed later turns, with a bar for each value of the column `by`."""
    shares = causes.cause_shares(view, (by,), later_only=True).assign(position=LATER_TURNS)
    unit = "Failed dialogues" if view.grades_whole_dialogues else "Failed later turns"
    return Figure(bars.cause_bars(shares, by, unit=unit), shares)


@cached_query
def question_heatmap(view: View, numbers: tuple[int, ...]) -> Figure:
    """Return a grid of questions by models. `numbers` picks from `mistakes.scores_on_failed_questions`."""
    scores = mistakes.scores_on_failed_questions(view)
    scores = scores[scores["number"].isin(numbers)]
    first_rows = scores.drop_duplicates("number")
    names = {}
    questions = first_rows[["number", "dialogue_id", "turn"]].join(read_texts(view, first_rows, ("prompt",)))
    for number, dialogue, turn, prompt in questions.itertuples(index=False):
        place = dialogue if grades_outcomes(view) else f"{dialogue}, turn {turn}"
        names[number] = f"{place}: {excerpt(prompt, _PROMPT_CHARS)}" if prompt else place
    table = scores.assign(question=scores["number"].map(names), run=run_names(scores))
    chart = grids.heatmap(
        table,
        "question",
        "model",
        "score",
        theme.score_colours(view.scale),
        columns=ranked_models(view),
        number_format=".3g",
        long_rows=True,
    )
    return Figure(chart, table)


@cached_query
def cascade_dots(view: View) -> Figure:
    """Return each model's chance of failing after a failed turn, and after a passed one."""
    chances = figures.in_rank_order(view, causes.chance_of_failing(view))
    colours = {cascades.AFTER_FAILED: theme.ORANGE, cascades.AFTER_PASSED: theme.BLUE}
    chart = dots.dot_plot(
        chances,
        "model",
        "rate",
        "Chance of failing",
        colours=colours,
        series="after",
        domain=[0, 1],
        number_format=".0%",
    )
    return Figure(chart, chances.assign(history=chances["after"]))
