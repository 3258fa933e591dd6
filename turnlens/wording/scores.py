"""Say how scores are to be read, and warn where models were not measured alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import pandas as pd

from turnlens.analysis.comparability import DifferentPanels, UnevenJudge, judge_imbalance, turn_coverage
from turnlens.scale import Scale
from turnlens.wording.phrases import count, listing

_MAX_MODELS_NAMED = 3
_MAX_JUDGES_NAMED = 8

WHOLE_DIALOGUE_NOTE = "Each grade is for a whole dialogue, so there are no figures by turn."
LAST_TURNS_NOTE = "Only last turns are graded, so a graded turn's number is the length of its dialogue."
RESCALED_NOTE = "The criteria differ in scale, so each is shown from 0, its worst, to 1, its best."
GOLD_ONLY_NOTE = (
    "Every turn was asked with correct answers as history, so the model never saw its own mistakes, and "
    "propagation cannot occur."
)


def disputed_note(questions: int) -> str:
    """Say that the questions with disputed references are left out."""
    return f"Left out for disputed reference answers: {count(questions, 'question')}."


def direction_note(criterion: str | None) -> str:
    """Say that a lower score is the better one."""
    return f"Lower is better for {criterion or 'these scores'}."


def runs_note(most_runs: int, *, from_epochs: bool) -> str:
    """Say that repeated runs were averaged, and how to undo that if they came from a column named epoch."""
    note = f"A turn's score is the mean of up to {most_runs} runs. Each run that fails counts as a failure."
    if from_epochs:
        note += " The runs are the column epoch; if that counts training epochs, use --column step=epoch."
    return note


def other_setting_warning(models: Sequence[str], main_setting: str) -> str:
    """Say that some graded models have no score, since their grades are all in other settings."""
    return f"Left out, since none of their graded turns is in the setting {main_setting}: {listing(models)}."


def ungraded_note(models: Sequence[str]) -> str:
    """Say which models have no grade yet, and lead up to the command that grades them."""
    return f"No judge has graded {listing(models, _MAX_MODELS_NAMED)} yet. Fill in the judge and run this."


def comparability_warnings(main_turns: pd.DataFrame, grades: pd.DataFrame) -> list[str]:
    """Warn of models that were scored on different turns, or by different judges.

    `main_turns` comes from `with_history`, and `grades` holds its counted grades.
    """
    warnings = []
    coverage = turn_coverage(main_turns)
    if coverage.incomplete_models:
        counts = [f"{model} has {count:,}" for model, count in coverage.incomplete_models.items()]
        warnings.append(
            f"The models were not scored on the same dialogues: of {coverage.total:,} turns, "
            f"{listing(counts, _MAX_MODELS_NAMED)}. "
            "Their means are not like for like; a comparison uses only the turns that two models share."
        )
    if imbalance := judge_imbalance(grades):
        warnings.append(
            f"The models were graded by different judges: {_describe_imbalance(imbalance)}. "
            "Pick one judge to compare them."
        )
    return warnings


def _describe_imbalance(imbalance: DifferentPanels | UnevenJudge) -> str:
    if isinstance(imbalance, DifferentPanels):
        panels = list(imbalance.judges_by_model.items())[:_MAX_MODELS_NAMED]
        return "; ".join(f"{model} by {listing(judges, _MAX_JUDGES_NAMED)}" for model, judges in panels)
    return (
        f"{imbalance.judge} gave {imbalance.highest_share:.0%} of the grades of {imbalance.highest_model}, "
        f"but {imbalance.lowest_share:.0%} of those of {imbalance.lowest_model}"
    )


def failing_side(scale: Scale) -> str:
    """Say where the failing scores lie, as in `below the pass mark of 6`."""
    return f"{'above' if scale.lower_is_better else 'below'} the pass mark of {scale.pass_mark:g}"


def describe_scales(scales: Mapping[tuple[str, str | None], Scale]) -> str:
    """List the scales, each with what is graded on it. The benchmarks are named if there are several."""
    names_benchmarks = len({benchmark for benchmark, _ in scales}) > 1
    graded: dict[str, list[str]] = {}
    for (benchmark, criterion), scale in scales.items():
        ends = f"{scale.low:g} to {scale.high:g}" + (", lower is better" if scale.lower_is_better else "")
        name = " ".join(filter(None, [benchmark if names_benchmarks else None, criterion]))
        graded.setdefault(ends, []).append(name)
    described = [f"{ends} ({listing(names)})" if any(names) else ends for ends, names in graded.items()]
    return f"Scale: {'; '.join(described)}."
