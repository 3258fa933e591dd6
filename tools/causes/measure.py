"""Measure how well the inferred causes agree with the model-labelled ones: measure.py FOLDER.

FOLDER holds the MT-Bench runs that the labels name, and causes/labels.csv.
"""

from __future__ import annotations

import argparse
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import turnlens

_KEY = ["model", "dialogue_id", "turn"]
_FOLDER_RUN = "mt-bench-checkpoints"
# Its ids are its own, and the rules were tuned on each of its judges' rationales in turn.
_JAPANESE_RUN = "mt-bench-japanese"


def measure(folder: Path) -> pd.DataFrame:
    """labels, questions, n, agreement and kappa. No label is `undetermined`, so that answer is a miss."""
    cases = with_inferred(folder, labels(folder))
    rows = []
    for name, chosen in (("folder", cases[cases["run"] == _FOLDER_RUN]), ("all", cases)):
        for questions, part in chosen.groupby(chosen["held_out"].map({False: "tuning", True: "held out"})):
            given, inferred = part["cause"], part["inferred"]
            rows.append((name, questions, len(part), (given == inferred).mean(), kappa(given, inferred)))
    return pd.DataFrame(rows, columns=["labels", "questions", "n", "agreement", "kappa"])


def labels(folder: Path) -> pd.DataFrame:
    """run, model, dialogue_id, turn, cause and held_out."""
    own = [pd.read_csv(file) for file in sorted(Path(__file__).parent.glob("labels-*.csv"))]
    found = pd.concat([pd.read_csv(folder / "causes" / "labels.csv").assign(run=_FOLDER_RUN), *own])
    found = found[found["dialogue_id"] % 2 == 1]  # Even ids are kept unseen, for a later check.
    held_out = (found["dialogue_id"] // 2 % 3 == 0) & (found["run"] != _JAPANESE_RUN)
    return found.assign(held_out=held_out).astype({"dialogue_id": "str"})


def with_inferred(folder: Path, labelled: pd.DataFrame) -> pd.DataFrame:
    """Add `inferred`, with a row for each judge that failed the turn."""
    parts = []
    # An empty label file, or the user's saved labels would take the place of the inferences.
    with tempfile.TemporaryDirectory() as empty, warnings.catch_warnings():
        warnings.simplefilter("ignore", turnlens.TurnlensWarning)
        for run, wanted in labelled.groupby("run"):
            results = turnlens.load(folder / run, labels=Path(empty) / "labels.sqlite")
            judges = results.scores("judge")["judge"].dropna().unique()
            failed = pd.concat([results.failures(judge=judge) for judge in judges])
            inferred = failed.loc[failed["basis"] == "inferred", [*_KEY, "cause"]]
            parts.append(wanted.merge(inferred.rename(columns={"cause": "inferred"}), how="left", on=_KEY))
    return pd.concat(parts, ignore_index=True).fillna({"inferred": "undetermined"})


def kappa(first: pd.Series, second: pd.Series) -> float:
    """Cohen's."""
    chance = (first.value_counts(normalize=True) * second.value_counts(normalize=True)).sum()
    return float(((first == second).mean() - chance) / (1 - chance))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        table = measure(parser.parse_args().folder)
    except (OSError, turnlens.TurnlensError) as error:
        parser.error(str(error))
    print(table.to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
