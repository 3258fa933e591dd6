"""Draw the grid of questions by models, which tells what every model fails from what only one does."""

from __future__ import annotations

import streamlit as st

from turnlens.analysis.causes.cross_model import GROUPS
from turnlens.queries import mistakes
from turnlens.queries.view import View
from turnlens.ui import bound_widgets, links, show
from turnlens.ui.page_figures.failures import question_heatmap

_QUESTIONS_A_PAGE = 30


def draw(view: View) -> None:
    """Draw one group of the failed questions, a page at a time."""
    title, scores = "Who fails which question", mistakes.scores_on_failed_questions(view)
    if not scores["number"].duplicated().any():
        show.section(title, "This needs two models or more that were scored on the same questions.")
        return
    averaged = " Runs are averaged." if view.has_runs else ""
    show.section(
        title,
        "A question that every model fails is hard, or badly graded. One that only one fails is that "
        f"model's own fault. Click a score to read its {view.graded_unit}.{averaged}",
    )
    counts = scores.drop_duplicates("number")["group"].value_counts()
    group = bound_widgets.tabs(
        "Questions",
        "failing",
        [name for name in GROUPS if name in counts],
        format_func=lambda name: f"{name}: {counts[name]:,}",
    )
    numbers = scores["number"][scores["group"] == group].unique()
    container = st.container()
    page = show.page_of(len(numbers), _QUESTIONS_A_PAGE, f"questions-{group}")
    with container:
        show.chart(question_heatmap(view, tuple(numbers[page])), "questions", links.to_turn)
