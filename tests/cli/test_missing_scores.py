"""The gate does not pass a candidate on the few turns where it has a score."""

import pytest

GATE = ("--base", "base", "--candidate", "cand", "--max-drop", 0.2)


def grades(model, dialogues, **columns):
    better = model == "cand"
    return [
        {"model": model, "dialogue_id": number, "turn": 1, "score": 6 + better * (1 + number % 2)} | columns
        for number in range(dialogues)
    ]


@pytest.mark.parametrize(("limit", "status"), [(None, 1), ("0.49", 1), ("0.5", 0), ("50%", 0)])
def test_unscored_turns_fail_the_gate(run, cases, limit, status):
    result = run("compare", cases / "gate-unscored.csv", *GATE, *(["--max-missing", limit] if limit else []))
    assert result.exit_code == status
    assert ("too little data: the candidate lacks a score" in result.stderr) == bool(status)
    assert ("Gate passed" in result.stderr) != bool(status)


@pytest.mark.parametrize(("base", "candidate", "status"), [(40, 38, 0), (40, 37, 1), (20, 40, 0)])
def test_absent_turns_count_only_against_the_candidate(run, jsonl, base, candidate, status):
    assert run("compare", jsonl(grades("base", base) + grades("cand", candidate)), *GATE).exit_code == status


@pytest.mark.parametrize("column", ["run", "judge"])
@pytest.mark.parametrize(("failed", "status"), [(2, 0), (3, 1)])
def test_failed_calls_count_though_another_run_or_judge_pairs_the_turn(run, jsonl, column, failed, status):
    rows = [row for model in ("base", "cand") for name in "ab" for row in grades(model, 20, **{column: name})]
    rows[-failed:] = [row | {"score": -1} for row in rows[-failed:]]
    result = run("compare", jsonl(rows), *GATE)
    assert result.exit_code == status
    assert ("3 of the candidate's 40 judge calls gave no score (7.5%)" in result.stderr) == bool(status)


@pytest.mark.parametrize("strictly_judged", [["base"], ["cand"], ["base", "cand"]])
def test_a_judge_that_scored_one_model_alone_is_named(run, jsonl, strictly_judged):
    rows = grades("base", 20, judge="kind") + grades("cand", 20, judge="kind")
    rows += [row for model in strictly_judged for row in grades(model, 20, judge="strict")]
    result = run("compare", jsonl(rows), *GATE)
    assert ("Some grades by strict are left out" in result.stderr) == (len(strictly_judged) == 1)


def test_a_failed_call_by_one_method_does_not_count_beside_a_score_by_the_other(run, jsonl):
    rows = grades("base", 20, reference_guided=True) + grades("cand", 20, reference_guided=True)
    assert run("compare", jsonl(rows + grades("cand", 5, score=-1)), *GATE).exit_code == 0


def test_a_benchmark_that_the_candidate_lacks_fails_the_gate(run, jsonl):
    path = jsonl(grades("base", 20) + grades("cand", 20) + grades("base", 5, benchmark="hard"))
    result = run("compare", path, *GATE)
    assert result.exit_code == 1
    assert "hard: Gate failed, too little data: the candidate lacks a score on 5 of" in result.stderr
    assert run("compare", path, *GATE, "--benchmark", "default").exit_code == 0


@pytest.mark.parametrize(
    "words",
    [(*GATE, "--max-missing", limit) for limit in ("5", "nan", "few")] + [(*GATE[:4], "--max-missing", 0)],
)
def test_a_limit_that_makes_no_sense_is_bad_input(run, cases, words):
    result = run("compare", cases / "gate-unscored.csv", *words)
    assert result.exit_code == 2
    assert "--max-missing" in result.stderr
