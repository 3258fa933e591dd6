"""Rank the kinds of mistake, each with an example and a way to its turns."""

from __future__ import annotations

from typing import Literal

import pandas as pd
import streamlit as st

from turnlens.analysis.causes.inference.records import MISTAKE_CONFIDENCE
from turnlens.queries import mistakes
from turnlens.queries.view import View
from turnlens.schema import FLAGS, MISTAKES
from turnlens.ui import links, url
from turnlens.ui.markup import escape
from turnlens.wording import phrases
from turnlens.wording.causes import display_name, mistake_accuracy_note
from turnlens.wording.evidence import excerpt

_ROWS_THAT_FIT, _HEIGHT = 5, 232
_PROMPT_CHARS, _COMPLAINT_CHARS = 200, 200


def draw(view: View, failed: pd.DataFrame) -> None:
    """Draw the ranking for the view's `causes.failed_turns`, and under it the flags."""
    ranked = mistakes.ranked_mistakes(view)
    scrolls = len(ranked) > _ROWS_THAT_FIT
    with st.container(gap=None):
        st.subheader("What to fix", anchor=False)
        more = f" Scroll the list for all {len(ranked)} kinds." if scrolls else ""
        st.caption(escape(_caption(view, failed) + more), help=escape(mistake_accuracy_note()))
    height: int | Literal["content"] = _HEIGHT if scrolls else "content"
    with st.container(height=height, border=False, gap="xxsmall", key="mistakes"):
        for _, example in ranked.iterrows():
            _draw_mistake(view, example, len(failed))
    if counts := mistakes.flag_counts(failed):
        with st.container(horizontal=True, vertical_alignment="center", gap="xxsmall", key="flags"):
            for flag, count in counts.items():
                label = f":gray-badge[:material/flag: {display_name(flag)} {count:,}]"
                _link(label, f"The reply {FLAGS[flag]}.", models_shown="all", where=f"flag:{flag}")


def _caption(view: View, failed: pd.DataFrame) -> str:
    unnamed, turns = int(failed["mistake"].isna().sum()), f"failed {view.graded_unit}"
    if failed["mistake"].dropna().eq("none").all():
        return "The kind of mistake needs English rationales that name a fault, or turnlens label."
    verb = "Guessed" if failed[MISTAKE_CONFIDENCE][failed["mistake"].notna()].notna().any() else "Labelled"
    part = f"{len(failed) - unnamed:,} of " if unnamed else ""
    return f"{verb} for {part}the {phrases.count(len(failed), turns)}."


def _draw_mistake(view: View, example: pd.Series, total: int) -> None:
    """Draw a row of `mistakes.ranked_mistakes`: a link to its turns, and one to its example."""
    name, count = example["mistake"], example["n"]
    with st.container(gap=None):
        label = f"**{display_name(name).capitalize()}** · {phrases.count(count, view.graded_unit)}"
        label += f" · {count / total:.0%} :material/arrow_forward:"
        _link(label, f"{MISTAKES[name].capitalize()}.", models_shown="all", where=f"mistake:{name}")
        prompt, complaint = (
            excerpt(example["prompt"], _PROMPT_CHARS),
            excerpt(example["complaint"], _COMPLAINT_CHARS),
        )
        place = f"{example['model']}, {example['dialogue_id']}, turn {example['turn']}"
        details = [place, prompt and f"Asked: {prompt}", complaint and f"The judge: {complaint}"]
        shown = f"For example: {complaint}" if complaint else f"For example, when asked: {prompt}"
        shown = shown if complaint or prompt else f"For example: {place}"
        _link(
            f":gray[:small[{escape(shown)}]]",
            "\n\n".join(filter(None, details)),
            model=example["model"],
            dialogue=example["dialogue_id"],
            turn=example["turn"],
            run=example["run"],
        )


def _link(label: str, details: str, **params: object) -> None:
    """Draw a link to Transcripts, whose `label` is Markdown and whose `details` show on hovering."""
    texts = url.as_texts(params)
    st.page_link(links.script("transcripts"), label=label, help=escape(details), query_params=texts)
