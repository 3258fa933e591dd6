"""Show whether the judges agree, and where they do not."""

from __future__ import annotations

import pandas as pd
import streamlit as st

from turnlens.analysis.judges.agreement import SCORES, VOTES
from turnlens.charts import grids
from turnlens.charts.figures import Figure
from turnlens.queries.judges import (
    agreement_table,
    agreement_warnings,
    disagreements,
    has_implied_votes,
    votes_on,
)
from turnlens.queries.view import View
from turnlens.ui import bound_widgets, links, show, url, vote_reader
from turnlens.ui.audit.columns import AGREEMENT_COLUMNS, format_agreement
from turnlens.ui.audit.evidence_tabs import choose_mode
from turnlens.wording.judges import AGREEMENT_NEEDS
from turnlens.wording.reviews import IMPLIED_VOTES_NOTE

_JUDGE_COLUMNS = {"judge_a": "Judge", "judge_b": "Other judge"}


def draw(view: View) -> None:
    """Draw the agreement of every two judges, then their sharpest disagreements."""
    table = agreement_table(view)
    if table.empty:
        show.stop(f"Agreement needs {AGREEMENT_NEEDS}.")
    with st.container(horizontal=True, vertical_alignment="center"):
        mode = choose_mode(list(table["mode"].unique()))
        with_ties = mode == VOTES and not bound_widgets.toggle(
            "Without ties", "decided", help="Drops a pair if either vote is a tie."
        )
        by = bound_widgets.select_one(
            "Split by",
            "by",
            ["turn", "category"],
            optional=True,
            placeholder="Split by…",
            label_visibility="collapsed",
            width=160,
        )
    alpha = table["alpha"][table["mode"] == mode].iloc[0]
    table = agreement_table(view, (by,)) if by else table
    table = table[(table["mode"] == mode) & (table["ties"].isna() | (table["ties"] == with_ties))]
    subject = (
        f"on pass or fail at {view.scale.pass_mark:g}"
        if mode == SCORES
        else "on the winner; a judge beside itself is its raters among themselves"
    )
    alpha_note = "" if pd.isna(alpha) else f" Krippendorff's alpha over all judges is {alpha:.2f}."
    show.section(
        "Agreement",
        f"Kappa {subject}. Under 0.6 is unreliable, up to 0.8 moderate, above that strong.{alpha_note}",
    )
    show.warnings(agreement_warnings(table))
    if mode == VOTES and has_implied_votes(view):
        show.note(IMPLIED_VOTES_NOTE)
    if not by and table["kappa"].notna().any():
        _draw_kappa_matrix(table)
    score_columns = {
        "pearson": show.number_column("Pearson"),
        "spearman": show.number_column("Spearman"),
        "offset": show.number_column("Offset (other − judge)", "%+.2f"),
    }
    columns = (
        _JUDGE_COLUMNS
        | ({by: by.capitalize()} if by else {})
        | AGREEMENT_COLUMNS
        | (score_columns if mode == SCORES else {})
    )
    show.table(
        format_agreement(table),
        "agreement",
        columns,
        lambda row: _filter_to_judges(row["judge_a"], row["judge_b"]),
        height=600,
    )
    _draw_disagreements(view, mode)


def _draw_kappa_matrix(table: pd.DataFrame) -> None:
    """Draw kappa for judge against judge, if `table` has several pairs, each on one row."""
    if len(table) > 1:
        mirrored = table.rename(columns={"judge_a": "judge_b", "judge_b": "judge_a"})
        cells = (
            pd.concat([table, mirrored], ignore_index=True)
            .drop_duplicates(list(_JUDGE_COLUMNS))
            .sort_values(list(_JUDGE_COLUMNS))
        )
        cells = cells.rename(columns={"judge_a": "judge", "judge_b": "other"})
        chart = grids.heatmap(cells, "judge", "other", "kappa", grids.diverging(0.6, 0.6))
        show.chart(Figure(chart, cells), "kappa", lambda row: _filter_to_judges(row["judge"], row["other"]))


def _filter_to_judges(*judges: str) -> None:
    """Narrow the disagreements to those among `judges`."""
    url.set_params_and_rerun(where=[f"judge:{judge}" for judge in judges], item=None, vote=None)


def _open_disagreement(row: pd.Series) -> None:
    """Open a turn with the rationales of its harshest and its kindest judge unfolded."""
    links.to_turn(row, open_judge=[row["harshest"], row["kindest"]])


def _draw_disagreements(view: View, mode: str) -> None:
    """Draw the turns or votes on which the judges differ most, each leading to its text."""
    with st.container(key="dialogues"):
        show.section(
            "The sharpest disagreements",
            "Click a row to read it, or two judges above for theirs, on all turns.",
        )
    with st.container(horizontal=True):
        judges = tuple(judge for _, judge in bound_widgets.filter_buttons(["judge"]))
        if unknown := set(judges) - set(view.dataset.names(view.benchmark).judges):
            show.stop(f"The link names the judge {min(unknown)!r}, whom these results do not have.")
        if judges:
            view = view.reselect(judges=judges)
    if "item" in st.query_params and mode == VOTES:
        show.scroll_to("votes", (judges, url.get_integer("item")))
    elif judges:
        show.scroll_to("dialogues", judges)
    sharpest = disagreements(view, mode)
    if sharpest.empty:
        show.info("These judges never take opposite sides.")
        return
    turn_columns = {"dialogue_id": "Dialogue", "turn": "Turn"}
    if mode == SCORES:
        score_columns = {
            "harshest": "Harshest judge",
            "worst": "Its score",
            "kindest": "Kindest judge",
            "best": "Its score ",
        }
        show.table(
            sharpest, "sharpest", {"model": "Model"} | turn_columns | score_columns, _open_disagreement
        )
        return
    vote_columns = {
        "model_a": "Model A",
        "for_a": "Votes for A",
        "model_b": "Model B",
        "for_b": "Votes for B",
        "ties": "Ties",
    }
    show.table(
        sharpest.assign(item=range(1, len(sharpest) + 1)),
        "sharpest",
        turn_columns | vote_columns,
        lambda row: url.set_params_and_rerun(item=row["item"], vote=None),
        height=250,
    )
    number = min(url.get_integer("item") or 1, len(sharpest))
    with st.container(key="votes"):
        vote_reader.draw(view, votes_on(view, sharpest.iloc[number - 1]))
