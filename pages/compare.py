"""May B replace A?"""

import streamlit as st

from turnlens import figures
from turnlens.analysis import causes, comparison
from turnlens.queries import failures, scoring
from turnlens.ui import links, regressions, session, show, sidebar
from turnlens.ui.markup import escape
from turnlens.ui.regressions import PLACE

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
    ":small[Does it lose more over turns?]  "
    f"\n{escape(comparison.loss_sentence(scoring.extra_loss(both, base, candidate)))}"
)


def narrow_to(column: str) -> show.OnClick:
    return lambda row: links.stay(where=f"{column}:{row[column]}", **dict.fromkeys(PLACE))


left, right = st.columns(2, gap="large")
with left:
    show.section(
        "By category",
        "Verdicts are corrected for the number of categories (Holm); the 95% intervals are not. Click a "
        "row for its dialogues.",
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
        show.section("Causes", f"Of every failed turn, paired or not. {causes.basis_summary(failed)}")
        show.chart(figures.causes(both), "causes", links.to_turns("model", "cause"))

regressions.draw(
    view, paired, [base, candidate], [model for model in models if model not in (base, candidate)]
)
