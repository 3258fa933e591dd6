"""Time opening results, beside what FastChat's show_result.py does."""

from __future__ import annotations

import json
import os
import shutil
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil

from benchmarks import fastchat, generate
from benchmarks.costs import Cost, median, run_python, side_by_side, watch
from tools.browser import chromium, serve, visit

_BASELINE = """
import sys, pandas
rows = pandas.read_json(sys.argv[1], lines=True)
print((rows[rows.setting == "multi"] if "setting" in rows else rows).groupby("model").score.mean())
"""
_FASTCHAT_GRADES, _SMALL_FILES = 200_000, 5000
_BASELINE_MEMORY = 8  # Times the files' size, with room to spare.


def run_command(command: str, path: Path, *, cold: bool = False) -> Cost:
    """Run a Turnlens command on `path`, with an empty cache if `cold`."""
    if cold:
        shutil.rmtree(os.environ["TURNLENS_CACHE"], ignore_errors=True)
    return run_python("-m", "turnlens", command, path)


def open_on_data_page(path: Path) -> Cost:
    """Type `path` into the Data page of a new server with an empty cache, and wait until it says "Opened".

    The memory is the server's with its workers, and not the browser's.
    """
    shutil.rmtree(os.environ["TURNLENS_CACHE"], ignore_errors=True)
    with serve() as app, chromium() as browser:
        page = browser.new_page()
        visit(page, f"{app.url}/data")
        page.get_by_role("textbox", name="Or open paths on this machine").fill(str(path))
        button = page.get_by_role("button", name="Open results")
        with ThreadPoolExecutor(1) as thread:
            opened = threading.Event()
            cost = thread.submit(watch, psutil.Process(app.pid), opened.is_set, time.perf_counter())
            try:
                button.click()
                page.get_by_test_id("stToast").get_by_text("Opened").wait_for(timeout=600_000)
            finally:
                opened.set()
        return cost.result()


def measure_fastchat(path: Path, repeats: int) -> dict[str, str]:
    """Measure the baseline, opening and `causes` on one large file of FastChat's grades, with no twins."""
    fastchat.write_grades(path, _FASTCHAT_GRADES)
    steps: dict[str, Callable[[], Cost]] = {
        "baseline": partial(run_python, "-c", _BASELINE, path),
        "first opening, on the Data page": partial(open_on_data_page, path),
        "first opening": partial(run_command, "scores", path, cold=True),
        "opening again": partial(run_command, "scores", path),
        "`causes`, once opened": partial(run_command, "causes", path),
        "`causes` again": partial(run_command, "causes", path),
    }
    return {"files": f"{path.stat().st_size / 1e9:.2f} GB"} | side_by_side(steps, repeats)


def measure_small_files(folder: Path, repeats: int) -> dict[str, str]:
    """Measure opening thousands of files of one row each, and the size of their cache."""
    folder.mkdir()
    for number in range(_SMALL_FILES):
        row = {
            "model": generate.model_name(number % 10),
            "dialogue_id": number // 10,
            "turn": 1,
            "score": number % 11,
        }
        (folder / f"{number}.jsonl").write_text(
            json.dumps(row | {"response": generate.prose()[number : number + 120]})
        )
    first = median([run_command("scores", folder, cold=True) for _ in range(repeats)])
    sizes = [
        sum(path.stat().st_size for path in place.rglob("*") if path.is_file()) / 1e6
        for place in (folder, Path(os.environ["TURNLENS_CACHE"]))
    ]
    return {"files": f"{sizes[0]:.1f} MB", "first opening": str(first), "cache": f"{sizes[1]:.1f} MB"}


def measure(folder: Path, turns: int, repeats: int) -> dict[str, str]:
    """Measure the baseline, and opening `folder` for the first time, again, and with one more model."""
    run_scores = partial(run_command, "scores", folder)
    size = sum(path.stat().st_size for path in folder.iterdir())
    joined = folder.with_suffix(".jsonl")  # FastChat keeps every model in one file.
    steps: dict[str, Callable[[], Cost]] = {}
    if size * _BASELINE_MEMORY < psutil.virtual_memory().available:
        with joined.open("wb") as file:
            file.writelines(path.read_bytes() for path in sorted(folder.iterdir()))
        steps["baseline"] = partial(run_python, "-c", _BASELINE, joined)
    steps["first opening, on the Data page"] = partial(open_on_data_page, folder)
    steps |= {"first opening": partial(run_scores, cold=True), "opening again": run_scores}
    found = {"files": f"{size / 1e9:.2f} GB", "baseline": "does not fit in memory"}
    found |= side_by_side(steps, repeats)
    joined.unlink(missing_ok=True)
    added = generate.write_model(folder, generate.MODELS, turns)
    found["after adding one model"] = str(run_scores())
    added.unlink()
    showing_help = median([run_python("-m", "turnlens", "--help") for _ in range(repeats)])
    found["turnlens --help"] = f"{showing_help.seconds:.2f} s"
    return found
