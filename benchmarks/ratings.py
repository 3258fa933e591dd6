"""Time the `ratings` command on scores of many models, and of many categories."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.costs import Cost, median, run_python
from benchmarks.generate import model_name

_TURNS = 2


def write_scores(path: Path, models: int, dialogues: int, categories: int) -> None:
    """Write a table in which every model has a made-up score on each turn of every dialogue."""
    random = np.random.default_rng(0)
    model, dialogue, turn = np.indices((models, dialogues, _TURNS)).reshape(3, -1)
    skill = 4 + 3 * model / models + random.normal(0, 1.5, dialogues)[dialogue]
    columns = {
        "model": list(map(model_name, model)),
        "dialogue_id": dialogue,
        "turn": turn + 1,
        "category": dialogue % categories,
        "score": np.clip(np.round(random.normal(skill, 1.5)), 1, 10),
    }
    pd.DataFrame(columns).to_json(path, orient="records", lines=True)


def measure(folder: Path, repeats: int) -> dict[str, str]:
    """Create `folder` with a file of each shape, and time `ratings` on it once it is in the cache."""
    folder.mkdir(parents=True)

    def cost(models: int, dialogues: int, categories: int, *options: str) -> Cost:
        path = folder / f"{models}-models.jsonl"
        write_scores(path, models, dialogues, categories)
        run_python("-m", "turnlens", "check", path)
        return median([run_python("-m", "turnlens", "ratings", path, *options) for _ in range(repeats)])

    few, many = cost(50, 400, 8), cost(500, 400, 8)
    return {
        "`ratings`, 50 models × 400 dialogues": str(few),
        "`ratings`, 500 models × 400 dialogues": f"{many}; {many.seconds / few.seconds:.1f} × that for 50",
        "`ratings --by category`, 300 categories in 15,000 rows": str(cost(5, 1500, 300, "--by", "category")),
    }
