"""Each judge's habits."""

from __future__ import annotations

import streamlit as st

from turnlens.analysis import bias
from turnlens.charts import dots
from turnlens.cli import options
from turnlens.figures import Figure
from turnlens.queries import judging, rating
from turnlens.queries.view import View
from turnlens.ui import links, session, show


def draw(view: View) -> None:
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
