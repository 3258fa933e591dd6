"""Offer a list of failed turns as files."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from turnlens.output import tables, training
from turnlens.queries import reviews
from turnlens.queries.failure_list import MISTAKE_BASIS, failure_table
from turnlens.queries.view import View
from turnlens.ui import show
from turnlens.wording import phrases
from turnlens.wording.causes import TRAINING_WARNING

_TRAINING_FILES = {
    training.MESSAGES: ("Chat messages", "A line for each turn, with the dialogue up to its failed reply."),
    training.DPO: (
        "Preference pairs for DPO",
        "TRL's prompt, chosen and rejected. Only turns with a reference or a passing reply that fits the "
        "same history get a line, so the file can be empty.",
    ),
}


def draw(view: View, count: int, listed: Callable[[], pd.DataFrame]) -> None:
    """Draw the buttons that download `count` failed turns. A file is made only when it is asked for.

    `listed` returns those turns, as rows of `causes.failed_turns`.
    """

    def as_csv() -> str:
        table = failure_table(view, listed(), with_text=True)
        table.insert(0, "benchmark", view.benchmark)
        said = reviews.reviews_by_turn(view)
        if said.index.isin(table.index).any():
            said = said[["note", "tags", "pinned"]].assign(tags=said["tags"].map(", ".join))
            table = table.join(said.rename(columns=reviews.EXPORTED_HEADERS))
        table[MISTAKE_BASIS] = table.pop(MISTAKE_BASIS)  # The columns before it have fixed places.
        return tables.as_csv(table)

    def as_lines(form: str) -> bytes:
        stream = io.BytesIO()
        training.write([(view, listed())], form, stream)
        return stream.getvalue()

    with st.popover("Download", icon=":material/download:", disabled=not count):
        show.note(
            f"The {phrases.count(count, f'failed {view.graded_unit}')} in this list. {TRAINING_WARNING}"
        )
        st.download_button("Table with texts", as_csv, "failures.csv", "text/csv", on_click="ignore")
        for form, (label, details) in _TRAINING_FILES.items():
            with st.container(gap="xxsmall"):
                name = f"failures-{form}.jsonl"
                st.download_button(
                    label, partial(as_lines, form), name, "application/jsonl", on_click="ignore"
                )
                show.note(details)
