"""May B replace A?"""

import pandas as pd
import streamlit as st

from turnlens import figures
from turnlens.analysis import causes, comparison
from turnlens.queries import browsing, failures, scoring
from turnlens.ui import links, session, show, sidebar, transcript
from turnlens.ui.markup import escape

PLACE = ("dialogue", "turn")

view = session.view()
show.heading(
    "Compare",
    "May the candidate replace the base? They are paired on the turns that one judge scored for both.",
)
models = list(dict.fromkeys([*scoring.ranked_models(view), *scoring.ranked_models(view.whole)]))
if len(models) < 2:
    show.stop(
        "A comparison needs two models with graded turns. Open both runs together; for votes, see Ratings."
    )
with st.container(horizontal=True, vertical_alignment="bottom"):
    base = links.choice("Base", "base", models, resets=PLACE, width=300)
    runner_up = next(model for model in models if model != base)
    candidate = links.choice("Candidate", "candidate", models, default=runner_up, resets=PLACE, width=300)
    st.button(
        "Swap",
        icon=":material/swap_horiz:",
        on_click=links.put,
        kwargs={"base": candidate, "candidate": base, **dict.fromkeys(PLACE)},
    )
    if base != candidate:
        sidebar.report_button(view, (base, candidate))
if base == candidate:
    show.stop("Choose two different models.")

both = view.of_models(base, candidate)
table, paired = scoring.comparison_table(both, base, candidate), scoring.pairs(both, base, candidate)
if table.empty:
    show.stop(comparison.nothing_shared_sentence(base, candidate))
overall = table.iloc[0]
alert = {comparison.BETTER: st.success, comparison.WORSE: st.error, comparison.UNCLEAR: st.info}[
    overall["verdict"]
]
alert(escape(comparison.verdict_sentence(overall, base, candidate)), title=f"Verdict: {overall['verdict']}")
if overall["left_out"]:
    show.warnings([comparison.left_out_sentence(overall["left_out"])])
scores, outcomes, loss = st.container(key="narrow-metrics").columns(3, border=True)
scores.metric(
    "Base → candidate, on the paired turns", f"{overall['base_score']:.2f} → {overall['candidate_score']:.2f}"
)
outcomes.metric(
    "Candidate's wins · ties · losses",
    " · ".join(f"{count:,}" for count in comparison.outcomes(paired).values()),
)
loss.markdown(
    f":small[Does it lose more over turns?]  \n{escape(comparison.loss_sentence(scoring.extra_loss(both, base, candidate)))}"
)


def narrow_to(column: str) -> show.OnClick:
    return lambda row: links.stay(where=f"{column}:{row[column]}", **dict.fromkeys(PLACE))


left, right = st.columns(2, gap="large")
with left:
    show.section(
        "By category",
        "Verdicts are corrected for the number of categories (Holm); the 95% intervals are not. Click a row for its dialogues.",
    )
    show.chart(
        figures.differences(table.iloc[1:].sort_values("delta"), "category"),
        "categories",
        narrow_to("category"),
    )
    show.section("By turn")
    show.chart(
        figures.differences(comparison.differences(paired, ["turn"]), "turn"), "turns", narrow_to("turn")
    )
with right:
    show.section("Strengths", "Both models on the paired turns.")
    show.chart(figures.paired_profile(both, base, candidate), "radar", narrow_to("category"))
    if len(failed := failures.failed_turns(both)):
        show.section("Causes", causes.basis_summary(failed))
        show.chart(figures.causes(both), "causes", links.to_turns("model", "cause"))

with st.container(key="dialogues"):
    show.section("The dialogues behind it", "Click a row to read both transcripts.")
    with st.container(horizontal=True, vertical_alignment="center"):
        gains = links.tabs("Ranking", "ranked", ["Regressions", "Gains"], resets=PLACE) == "Gains"
        for name, value in links.where(["category", "turn"]):
            paired = paired[paired[name].astype("str") == value]
    ranked = comparison.by_dialogue(paired)
    ranked = ranked[ranked["delta"] > 0][::-1] if gains else ranked[ranked["delta"] < 0]
    columns = {
        "dialogue_id": "Dialogue",
        "category": "Category",
        "base": show.number("Base"),
        "candidate": show.number("Candidate"),
        "delta": show.number("Difference", "%+.2f"),
        "turn": "Turn that differs most",
        "n": "Paired turns",
    }
    if len(ranked):
        show.table(
            ranked,
            "ranked",
            columns,
            lambda row: links.stay(dialogue=row["dialogue_id"], turn=row["turn"]),
            height=250,
        )
    else:
        show.needs(f"The candidate scores {'higher' if gains else 'lower'} on no dialogue here.")

top = ranked.iloc[0] if len(ranked) else pd.Series({"dialogue_id": None, "turn": None})
dialogue, focus = st.query_params.get("dialogue", top["dialogue_id"]), links.number("turn") or top["turn"]
if dialogue is not None:
    with st.container(key="pair"):
        show.section(f"Dialogue {dialogue}")
        with st.container(horizontal=True, vertical_alignment="center"):
            diff, raw = (
                links.switch(
                    "Word diff",
                    "diff",
                    help="Struck out: only in the base's response. Blue: only in this one.",
                ),
                links.switch("Raw text", "raw"),
            )
            others = [model for model in models if model not in (base, candidate)]
            also = (
                links.several(
                    "Also show",
                    "also",
                    others,
                    max_selections=2,
                    placeholder="Add up to two more models",
                    label_visibility="collapsed",
                    width=420,
                )
                if others
                else []
            )
    transcripts = {model: browsing.transcript(view, model, dialogue) for model in (base, candidate, *also)}
    if not any(transcripts.values()):
        show.stop(f"These models have no dialogue {dialogue!r}.")
    transcript.side_by_side(view, transcripts, focus, raw=raw, diff=diff)
if "dialogue" in st.query_params or "where" in st.query_params:
    show.scroll_to(
        "pair" if "dialogue" in st.query_params else "dialogues",
        (st.query_params.get("dialogue"), st.query_params.get("where")),
    )
