"""Draw what a reader must know before trusting a page's scores, and the commands that fill a gap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NoReturn

import streamlit as st

from turnlens.queries import scores, twins
from turnlens.queries.view import View
from turnlens.schema import OVERALL
from turnlens.settings import Settings
from turnlens.ui import session, show
from turnlens.wording.commands import judge_command, next_step, twins_command
from turnlens.wording.scores import ungraded_note
from turnlens.wording.twins import PASSAGES_NOTE, missing_twins_note


def draw(view: View) -> None:
    """Say how the view's scores are to be read, and warn if its models were not measured alike."""
    if notes := scores.reading_notes(view):
        show.note(" ".join(notes))
    show.warnings(scores.leaderboard_warnings(view))


def draw_ungraded(view: View) -> bool:
    """Offer the command that grades the models that no judge has seen, and return whether there are any."""
    if models := scores.ungraded_models(view):
        offer_command(ungraded_note(models), judge_command)
    return bool(models)


def draw_missing_twins(view: View, *, for_causes: bool) -> bool:
    """Offer the command that makes twins, if a model lacks them, and return whether one does."""
    if models := twins.models_lacking_twins(view, for_causes=for_causes):
        filters = {"model": models[0]}
        if len(view.dataset.benchmarks) > 1:
            filters["benchmark"] = view.benchmark
        if view.criterion and view.criterion != OVERALL:
            filters["criterion"] = view.criterion
        command = partial(twins_command, filters=filters, failed_only=for_causes)
        offer_command(missing_twins_note(models, for_causes=for_causes), command)
        if twins.has_passages(view):
            show.note(PASSAGES_NOTE)
    return bool(models)


def stop_for_lack_of_grades(view: View, needs: str) -> NoReturn:
    """End a page that has no grades to draw, with the command that makes them or with what it `needs`."""
    if draw_ungraded(view):
        st.stop()
    show.stop(needs)


def offer_command(reason: str, command: Callable[[Settings], str]) -> None:
    """Draw a sentence, and under it a command for the opened results, ready to copy."""
    source = session.current_source()
    # An upload's folder means nothing to its owner, and a shared server keeps its paths to itself.
    hides_paths = source.upload is not None or session.is_shared()
    paths = () if hides_paths else tuple(path.resolve() for path in source.settings.paths)
    settings = replace(source.settings, paths=paths)
    with st.container(gap="xsmall"):
        show.note(f"{reason} {next_step(settings)}")
        show.command(command(settings))
