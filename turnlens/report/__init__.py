"""One HTML file with the app's own charts, which opens with no network."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go

from turnlens import figures, printing
from turnlens.analysis import causes, comparison, phrases
from turnlens.charts import radar
from turnlens.figures import Figure
from turnlens.loaders import notices
from turnlens.queries import browsing, failures, rating, scoring
from turnlens.queries.findings import findings
from turnlens.queries.view import View

_EXPOSE_VEGA = "window.vegaEmbed = vegaEmbed;"
_WORST_TURNS, _REGRESSIONS, _NOTICES = 10, 5, 200


@dataclass
class Section:
    title: str
    texts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    charts: list[dict[str, Any]] = field(default_factory=list)
    table: pd.DataFrame | None = None
    turns: list[tuple[str, list[tuple[str, browsing.Turn]]]] = field(
        default_factory=list
    )  # Titled rows of turns.


def html_report(views: Sequence[View], pair: tuple[str, str] | None = None) -> str:
    import vl_convert
    from plotly.offline import get_plotlyjs

    parts = [(view, findings(view), _sections(view, pair)) for view in views]
    has_radar = any(
        chart["plotly"] for *_, sections in parts for section in sections for chart in section.charts
    )
    scripts = [vl_convert.javascript_bundle(_EXPOSE_VEGA), *([get_plotlyjs()] if has_radar else [])]
    report = views[0].results.tables.notices
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("report.html").render(
        parts=parts,
        scripts=[script.replace("</script", r"<\/script") for script in scripts],
        notices=[
            (notice["level"], notices.describe(notice)) for notice in report.head(_NOTICES).to_dict("records")
        ],
        more_notices=max(len(report) - _NOTICES, 0),
        files=views[0].results.files["file"].tolist(),
        date=f"{datetime.now(UTC):%Y-%m-%d}",
        cells=printing.cells,
        phrases=phrases,
    )


def _chart(figure: Figure) -> dict[str, Any]:
    if isinstance(figure.chart, go.Figure):
        return {"plotly": True, "spec": json.loads(figure.chart.update_layout(template="none").to_json())}
    sized = figure.chart.properties(width="container", autosize={"type": "fit-x", "contains": "padding"})
    return {"plotly": False, "spec": sized.to_dict()}


def _sections(view: View, pair: tuple[str, str] | None) -> list[Section]:
    graded = scoring.leaderboard(view)["score"].notna().any()
    sections = _comparison(view.of_models(*pair), *pair) if pair else []
    sections += [*_scores(view), *_failures(view)] if graded else []
    return sections + ([] if rating.is_derived(view) else _ratings(view))


def _scores(view: View) -> list[Section]:
    board = scoring.leaderboard(view)
    models = list(board["model"][: radar.FIRST_MODELS])
    shown = (
        [f"The categories beside it show the top {len(models)} models."] if len(models) < len(board) else []
    )
    sections = [
        Section(
            "Leaderboard",
            [scoring.score_caption(view), *shown],
            [*scoring.footing_warnings(view), *scoring.unscored_warnings(view)],
            [_chart(figures.leaderboard(view)), _chart(figures.profile(view, models))],
            board,
        ),
        Section("Score by category", charts=[_chart(figures.heatmap(view))]),
    ]
    for kind in scoring.degradation_table(view)["kind"].unique():
        title, explanation = scoring.degradation_caption(view, kind)
        charts = [
            _chart(figures.degradation_ends(view, kind)),
            _chart(figures.degradation_deltas(view, kind)),
        ]
        sections.append(
            Section(f"Degradation: {title.lower()}", [explanation], scoring.twin_warnings(view), charts)
        )
    return sections


def _failures(view: View) -> list[Section]:
    failed = failures.failed_turns(view)
    if failed.empty:
        return [Section("Causes", ["No turn fails."])]
    worst = failures.worst_first(failed).head(_WORST_TURNS)[["model", "dialogue_id", "turn"]]
    turns = [_turns(view, [model], dialogue, turn) for model, dialogue, turn in worst.itertuples(index=False)]
    return [
        Section("Causes", [causes.basis_summary(failed)], charts=[_chart(figures.causes(view))]),
        Section("The worst turns", turns=turns),
    ]


def _comparison(view: View, base: str, candidate: str) -> list[Section]:
    title, table = f"May {candidate} replace {base}?", scoring.comparison_table(view, base, candidate)
    if table.empty:
        return [Section(title, [comparison.nothing_shared_sentence(base, candidate)])]
    overall, paired = table.iloc[0], scoring.pairs(view, base, candidate)
    texts = [
        comparison.verdict_sentence(overall, base, candidate),
        "The candidate wins {wins:,} turns, ties {ties:,} and loses {losses:,}.".format_map(
            comparison.outcomes(paired)
        ),
        "Does it lose more over turns? "
        f"{comparison.loss_sentence(scoring.extra_loss(view, base, candidate))}",
        "The categories' verdicts are corrected for their number (Holm); their intervals are not.",
    ]
    charts = [
        figures.differences(table.iloc[1:].sort_values("delta"), "category"),
        figures.paired_profile(view, base, candidate),
    ]
    worst = comparison.by_dialogue(paired).query("delta < 0").head(_REGRESSIONS)[["dialogue_id", "turn"]]
    turns = [
        _turns(view, [base, candidate], dialogue, turn) for dialogue, turn in worst.itertuples(index=False)
    ]
    left_out = [comparison.left_out_sentence(overall["left_out"])] if overall["left_out"] else []
    columns = ["category", "delta", "low", "high", "n", "verdict"]
    return [Section(title, texts, left_out, list(map(_chart, charts)), table[columns])] + [
        Section("The largest regressions", [comparison.SCORES_SHOWN], turns=turns)
    ] * bool(turns)


def _ratings(view: View) -> list[Section]:
    rated = {judge: rating.rated(view, judge) for judge in rating.judges(view)}
    return [
        Section(
            f"Ratings by {judge}",
            [],
            found.warnings,
            [_chart(figures.ratings(view, group)) for _, group in found.table.groupby("group")],
        )
        for judge, found in rated.items()
    ]


def _turns(
    view: View, models: Sequence[str], dialogue: str, number: int
) -> tuple[str, list[tuple[str, browsing.Turn]]]:
    found = [
        (model, turn)
        for model in models
        for turn in browsing.transcript(view, model, dialogue)
        if turn.turn == number
    ]
    return f"Dialogue {dialogue}, turn {number}", found
