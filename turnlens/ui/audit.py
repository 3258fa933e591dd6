"""The four sections of the Judges page."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd
import streamlit as st

from turnlens.analysis import agreement as agreeing
from turnlens.analysis import bias, phrases
from turnlens.analysis import drift as drifting
from turnlens.analysis.agreement import SCORES, VOTES
from turnlens.analysis.jury import PANEL
from turnlens.charts import curves, dots, grids, style
from turnlens.cli import options
from turnlens.figures import Figure
from turnlens.queries import judging, rating
from turnlens.queries.view import View
from turnlens.ui import ballots, links, session, show, sidebar

_PAIR = {"judge_a": "Judge", "judge_b": "Other judge"}
_AGREEMENT = {
    "n": show.number("n", "localized"),
    "agreement": "Agree",
    "kappa": show.number("Kappa"),
    "reading": "Reading",
}


def agreement(view: View) -> None:
    table = judging.agreement_table(view)
    if table.empty:
        show.stop(f"Agreement needs {agreeing.NEEDS}.")
    with st.container(horizontal=True, vertical_alignment="center"):
        mode = _mode(list(table["mode"].unique()))
        ties = mode == VOTES and not links.switch(
            "Without ties", "decided", help="Drops a pair if either vote is a tie."
        )
        by = links.choice(
            "Split by",
            "by",
            ["turn", "category"],
            optional=True,
            placeholder="Split by…",
            label_visibility="collapsed",
            width=160,
        )
    alpha = table["alpha"][table["mode"] == mode].iloc[0]
    table = judging.agreement_table(view, (by,)) if by else table
    table = table[(table["mode"] == mode) & (table["ties"].isna() | (table["ties"] == ties))]
    what = (
        f"on pass or fail at {view.pass_mark:g}"
        if mode == SCORES
        else "on the winner; a judge beside itself is its raters among themselves"
    )
    overall = "" if pd.isna(alpha) else f" Krippendorff's alpha over all judges is {alpha:.2f}."
    show.section(
        "Agreement", f"Kappa {what}. Under 0.6 is unreliable, up to 0.8 moderate, above that strong.{overall}"
    )
    if not by and table["kappa"].notna().any():
        _kappa_matrix(table)
    further = {
        "pearson": show.number("Pearson"),
        "spearman": show.number("Spearman"),
        "offset": show.number("Offset (other − judge)", "%+.2f"),
    }
    columns = _PAIR | ({by: by.capitalize()} if by else {}) | _AGREEMENT | (further if mode == SCORES else {})
    show.table(
        _in_percent(table),
        "agreement",
        columns,
        lambda row: _between(row["judge_a"], row["judge_b"]),
        height=600,
    )
    _disagreements(view, mode)


def _kappa_matrix(table: pd.DataFrame) -> None:
    if len(table) > 1:
        mirrored = table.rename(columns={"judge_a": "judge_b", "judge_b": "judge_a"})
        cells = (
            pd.concat([table, mirrored], ignore_index=True)
            .drop_duplicates(list(_PAIR))
            .sort_values(list(_PAIR))
        )
        cells = cells.rename(columns={"judge_a": "judge", "judge_b": "other"})
        chart = grids.heatmap(cells, "judge", "other", "kappa", grids.diverging(0.6, 0.6))
        show.chart(Figure(chart, cells), "kappa", lambda row: _between(row["judge"], row["other"]))


def _between(*judges: str) -> None:
    links.stay(where=[f"judge:{judge}" for judge in judges], item=None)


def _disagreements(view: View, mode: str) -> None:
    with st.container(key="dialogues"):
        show.section(
            "The sharpest disagreements",
            "Click a row to read it, or two judges above for theirs, on all turns.",
        )
    with st.container(horizontal=True):
        judges = tuple(judge for _, judge in links.where(["judge"]))
        if unknown := set(judges) - set(view.results.names(view.benchmark).judges):
            show.stop(f"The link names the judge {min(unknown)!r}, whom these results do not have.")
        if judges:
            view = view.results.view(replace(view.selection, judges=judges))
            show.scroll_to("dialogues", judges)
    sharpest = judging.disagreements(view, mode)
    if sharpest.empty:
        show.needs("These judges never take opposite sides.")
        return
    place = {"dialogue_id": "Dialogue", "turn": "Turn"}
    if mode == SCORES:
        ends = {
            "harshest": "Harshest judge",
            "lowest": "Its score",
            "kindest": "Kindest judge",
            "highest": "Its score ",
        }
        show.table(sharpest, "sharpest", {"model": "Model"} | place | ends, links.to_turn)
        return
    sides = {
        "model_a": "Model A",
        "for_a": "Votes for A",
        "model_b": "Model B",
        "for_b": "Votes for B",
        "ties": "Ties",
    }
    show.table(
        sharpest.assign(place=range(1, len(sharpest) + 1)),
        "sharpest",
        place | sides,
        lambda row: links.stay(item=row["place"]),
        height=250,
    )
    number = min(links.number("item") or 1, len(sharpest))
    with st.container(key="votes"):
        ballots.browse(view, judging.votes_on(view, sharpest.iloc[number - 1]), f"item-{number}")


def biases(view: View) -> None:
    with st.spinner("Measuring"):
        table = judging.bias_table(view, options.family(session.arguments()) + _family(view))
    found = [name for name in bias.MEASURES if name in set(table["measure"])]
    for start in range(0, len(found), 2):
        for column, name in zip(st.columns(2, gap="large"), found[start : start + 2], strict=False):
            measure, rows = bias.MEASURES[name], table[table["measure"] == name]
            rows = rows.assign(
                judge=[f"{judge} (people)" if rating.is_human(judge) else judge for judge in rows["judge"]]
            )
            with column:
                show.section(measure.title, measure.meaning)
                form, domain = (".1%", [0, 1]) if measure.is_rate else ("+.2f", None)
                title = f"{measure.title}; the line is neutral"
                show.chart(
                    Figure(
                        dots.dots(
                            rows, "judge", "value", title, rule=measure.unbiased, domain=domain, form=form
                        ),
                        rows,
                    ),
                    name,
                )
    for name, measure in bias.MEASURES.items():
        if name not in found:
            show.needs(f"{measure.title} needs {measure.needs}.")


def _family(view: View) -> judging.Family:
    names = view.results.names(view.benchmark)
    if len(names.judges) < 2:
        return ()
    with (
        st.expander("Self-preference: name a judge's own model", type="compact"),
        st.container(horizontal=True),
    ):
        judge = links.choice("Judge", "own_judge", names.judges, optional=True)
        model = links.choice("Its own model", "own_model", names.models, optional=True)
    return ((judge, model),) if judge and model else ()


def jury(view: View) -> None:
    boards = {mode: board for mode in (SCORES, VOTES) if len(board := judging.jury_table(view, mode))}
    if not boards:
        show.stop("A jury needs two judges who scored the same turns or voted on the same dialogues.")
    mode = _mode(list(boards))
    board = boards[mode]
    how = "mean score" if mode == SCORES else "Bradley-Terry ratings from the majority's vote"
    show.section(
        "The leaderboard under each judge",
        f"On what two judges or more both saw; “{PANEL}” is the {how}. Blue is a higher rank than the "
        "panel's, orange a lower.",
    )
    models = list(board[board["judge"] == PANEL].sort_values("rank")["model"])
    form = ".2f" if mode == SCORES else ".0f"
    labels = [f"#{rank} · {value:{form}}" for rank, value in zip(board["rank"], board["value"], strict=True)]
    ramp = grids.diverging(0, max(board["moved"].abs().max(), 3))
    chart = grids.heatmap(
        board,
        "model",
        "judge",
        "moved",
        ramp,
        rows=models,
        columns=list(board["judge"].unique()),
        labels=labels,
    )

    def open_cell(row: pd.Series) -> None:
        judge = None if row["judge"] == PANEL else row["judge"]
        if mode == VOTES:
            links.go("ratings", model=row["model"], judge=judge)
        if judge:
            sidebar.select(judges=[judge])
        links.to_turns("model")(row)

    show.chart(Figure(chart, board), "jury", open_cell)
    moved = [model for model in models if board["moved"][board["model"] == model].any()]
    show.note(
        f"Ranks that depend on the judge: {phrases.listing(moved)}."
        if moved
        else "Every judge gives the same order."
    )


def drift(view: View) -> None:
    show.section(
        "Retest", "A judge's latest grade of a response against its earlier grades of the very same text."
    )
    if len(retest := judging.retest(view)):
        offsets = {
            "offset": show.number("Offset (later − earlier)", "%+.2f"),
            "low": show.number("95% low", "%+.2f"),
            "high": show.number("95% high", "%+.2f"),
        }
        show.table(_in_percent(retest), "retest", {"judge": "Judge"} | _AGREEMENT | offsets)
    else:
        show.needs("Retest needs responses, with their text, that one judge graded more than once.")

    show.section(
        "Over time", "One judge against another on the turns that both scored, by when the first graded them."
    )
    dated = judging.dated_judges(view)
    if not dated:
        show.stop("Drift needs two judges who scored the same turns, and timestamps on the grades.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        judge = links.choice("Judge", "judge", dated, resets=["anchor"], width=280)
        anchor = links.choice(
            "Against", "anchor", [name for name in judging.shared_judges(view) if name != judge], width=280
        )
        period = links.tabs("Period", "period", list(drifting.PERIODS))
    table = judging.drift_table(view, judge, anchor, period)
    if table.empty:
        show.stop("These two judges scored no turn in common.")
    show.warnings(drifting.warnings(table))
    if len(table) == 1:
        show.needs(f"All of these grades fall in one {period}, so there is no trend to show.")
    else:
        rows = table.assign(judge=judge)
        for column, (value, title) in zip(
            st.columns(2, gap="large"), {"offset": "Offset in points", "kappa": "Kappa"}.items(), strict=True
        ):
            shown = rows if value == "offset" else rows.assign(low=None, high=None)
            with column:
                show.chart(
                    Figure(curves.lines(shown, "period", value, "judge", title, {judge: style.BLUE}), shown),
                    value,
                )
    show.table(
        _in_percent(table),
        "periods",
        {"period": "From", "offset": show.number("Offset", "%+.2f")} | _AGREEMENT,
    )


def _in_percent(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(agreement=[style.number(share, ".1%") for share in table["agreement"]])


def _mode(modes: list[str]) -> str:
    return (
        str(links.tabs("Evidence", "mode", modes, format_func=lambda mode: f"On {mode}"))
        if len(modes) > 1
        else modes[0]
    )
