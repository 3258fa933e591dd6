import shutil

import turnlens
from tests.loaders.builders import report
from tests.other_tools.helpers import deepeval_case, deepeval_run, means, transcript
from turnlens.loaders import limits

CORRECTNESS = "Correctness [Conversational GEval]"


def test_dialogues_are_graded_whole_at_their_threshold(outputs):
    results = turnlens.load(outputs / "deepeval")
    assert means(results, criterion=CORRECTNESS) == {
        ("forgetful", CORRECTNESS): (0.4667, 3, 1),
        ("steady", CORRECTNESS): (1, 3, 1),
    }
    assert results.dataset.tables.scales["deepeval", CORRECTNESS].pass_mark == 0.7
    first, _, last = transcript(results, "steady", "weather", criterion=CORRECTNESS)
    assert [message.content for message in first.tool_loop] == ["", "4 degrees"]
    assert (last.grades_whole_dialogue, last.grades[0].rationale) == (True, "Every reply is right.")
    assert ".latest_test_run.json, line 1: Skipped: it repeats" in report(results, "info")


def test_the_hidden_latest_run_is_found(outputs, tmp_path):
    shutil.copytree(outputs / "deepeval/.deepeval", tmp_path / "project/.deepeval")
    (tmp_path / "project/.deepeval/.temp_test_run_data.json").write_text("{")
    results = turnlens.load(tmp_path)
    assert means(results) == {("forgetful", CORRECTNESS): (0.4667, 3, 1)}
    assert report(results, "error") == ""


def test_the_direction_of_bias_is_read_from_the_verdicts(outputs, saved):
    new = outputs / "deepeval/single.json"
    old = saved(deepeval_run(deepeval_case("fair", 0, True), deepeval_case("unfair", 0.9, False)))
    assert turnlens.load(new).failures().empty
    assert turnlens.load(old).failures()["dialogue_id"].tolist() == ["unfair"]
    assert set(means(turnlens.load([old, new]))) == {("single", "Bias"), ("output", "Bias (lower is better)")}


def test_default_names_pair_by_what_they_ask(saved, tmp_path):
    for model, questions in (("a", "xy"), ("b", "yz")):
        cases = [deepeval_case(f"test_case_{n}", 0, True, input=asked) for n, asked in enumerate(questions)]
        saved(deepeval_run(*cases, identifier=model), f"{model}.json")
    turns = turnlens.load(tmp_path).dataset.tables.turns
    assert turns.groupby("dialogue_id")["model"].size().tolist() == [1, 2, 1]


def test_a_run_on_one_long_line_is_read(outputs, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1000)
    (tmp_path / "run.json").write_text((outputs / "deepeval/steady.json").read_text().strip())
    assert means(turnlens.load(tmp_path)) == {("steady", CORRECTNESS): (1, 3, 1)}


def test_an_old_conversation_is_a_list_of_cases(saved):
    steps = [
        deepeval_case("", 1, True, "Relevancy", order=0),
        deepeval_case("", 0, False, "Relevancy", order=1),
    ]
    run = {"testCases": [], "conversationalTestCases": [{"name": "talk", "turns": steps[::-1]}]}
    assert turnlens.load(saved(run)).failures()["turn"].tolist() == [2]


def test_a_case_with_a_retrieval_context_had_passages(saved):
    cases = deepeval_case("plain", 0, True), deepeval_case("rag", 0, True, retrievalContext=["A passage."])
    assert turnlens.load(saved(deepeval_run(*cases))).dataset.tables.turns["had_passages"].tolist() == [
        False,
        True,
    ]
