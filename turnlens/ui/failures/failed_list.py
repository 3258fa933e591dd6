"""List the failed turns with their prompts, and offer them as files."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from turnlens.analysis.causes.inference.records import CLUE, MISTAKE_CONFIDENCE
from turnlens.queries import causes, mistakes, transcripts
from turnlens.queries.exchanges import read_texts
from turnlens.queries.view import View
from turnlens.schema import MISTAKES
from turnlens.ui import bound_widgets, downloads, links, show
from turnlens.wording.causes import (
    accuracy_note,
    basis_phrase,
    display_name,
    mistake_accuracy_note,
)
from turnlens.wording.evidence import excerpt

_PROMPT_CHARS = 300


def draw(view: View, failed: pd.DataFrame) -> None:
    """Draw rows of `causes.failed_turns`, worst first, under filters that also apply to the downloads."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"Failed {view.graded_unit}s, worst first", anchor=False)
        cause = _choose("Cause", causes.possible_causes(view))
        mistake = _choose("Mistake", list(MISTAKES))
        listed = causes.worst_first(view, mistakes.matching(failed, cause, mistake))
        downloads.draw(view, len(listed), lambda: listed)
    if listed.empty:
        show.note(f"No failed {view.graded_unit} matches.")
        return
    _draw_table(view, listed, partial(_describe, view))


def draw_unread(view: View) -> None:
    """Draw the failed turns before all have been read. Only the page shown is read, so there is no filter."""
    st.subheader(f"Failed {view.graded_unit}s, worst first", anchor=False)
    listed = causes.worst_first(view, causes.controlled_causes(view))
    _draw_table(view, listed, lambda shown: _describe(view, causes.causes_in_order(view, shown.index)))


def _draw_table(view: View, listed: pd.DataFrame, describe: Callable[[pd.DataFrame], pd.DataFrame]) -> None:
    text = st.column_config.TextColumn
    columns = {
        "model": "Model",
        "dialogue_id": "Dialogue",
        "turn": st.column_config.NumberColumn("Turn", width=45),
        **({"run": "Run"} if view.has_runs else {}),
        "score": st.column_config.NumberColumn("Score", width=50),
        "prompt": text("Prompt", width=190),
        "cause": text("Cause", width=105),
        "how_known": text("How known", width=170, help=accuracy_note()),
        # The longest name must keep the question mark that says it is a guess.
        "mistake": text("Mistake", width=180, help=mistake_accuracy_note()),
        "flags": "Flags",
        "category": "Category",
        "evidence": "Evidence",
    }
    open_turn = partial(links.to_turn, failed=1)
    show.table(listed, "failed", columns, open_turn, prepare=describe, hidden=["evidence"])


def _choose(label: str, options: list[str]) -> list[str]:
    """Draw a filter, and return its choice as a list, which is empty for any."""
    param = label.lower()
    choice = bound_widgets.select_one(
        label,
        param,
        options,
        optional=True,
        placeholder=f"Any {param}",
        label_visibility="collapsed",
        width=170,
    )
    return [choice] if choice else []


def _describe(view: View, shown: pd.DataFrame) -> pd.DataFrame:
    """Add the texts of one page of the list."""
    doubt = shown[MISTAKE_CONFIDENCE].notna().map({True: "?", False: ""})
    known = shown[["cause", "basis", "confidence", "is_later", CLUE]].to_dict("records")
    return causes.with_evidence(shown).assign(
        run=transcripts.run_names(shown),
        score=shown["score"].round(2),
        prompt=[
            excerpt(text, _PROMPT_CHARS) or None for text in read_texts(view, shown, ("prompt",))["prompt"]
        ],
        how_known=list(map(basis_phrase, known)),
        mistake=shown["mistake"].map(display_name, na_action="ignore").astype("str") + doubt,
        flags=shown["flags"].map(display_name, na_action="ignore"),
    )
