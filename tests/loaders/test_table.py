import pytest

import turnlens
from tests.loaders.builders import report, score, texts, turn, vote


def test_defaults(jsonl):
    results = turnlens.load(jsonl([turn()]))
    row = results.scores(by=["setting", "judge"]).iloc[0]
    assert row[["benchmark", "setting", "judge", "score"]].tolist() == ["default", "multi", "judge", 8]


def test_ids_and_names_are_text(jsonl, tmp_path):
    jsonl([turn(81), turn("81", 2), turn(81.0, 3)])
    (tmp_path / "a.jsonl").write_text('{"model": "m", "dialogue_id": 1.10, "turn": 1, "score": 8}')
    (tmp_path / "b.csv").write_text("model,dialogue_id,turn,score\nm,007,1,8\nm,NA,1,8\nm,7,1,8\nm,1.1,1,8")
    table = turnlens.load(tmp_path).scores(by="dialogue_id")
    wanted = {"81": 3, "1.10": 1, "1.1": 1, "007": 1, "7": 1, "NA": 1}
    assert dict(zip(table["dialogue_id"], table["n"], strict=True)) == wanted


@pytest.mark.parametrize(
    ("column", "one", "other"),
    [
        ("model", "GPT-4", "gpt-4"),
        ("category", "cafe\u0301", "café"),
        ("dialogue_id", "81", "81.0"),
        ("dialogue_id", "D1", "d1"),
        ("dialogue_id", "d1", "d1."),
        ("dialogue_id", "d1", "ｄ１"),
    ],
)
def test_names_that_look_alike_are_reported_and_never_joined(jsonl, column, one, other):
    results = turnlens.load(jsonl([turn("d1") | {column: one}, turn("d2") | {column: other}]))
    assert set(results.dataset.tables.turns[column]) == {one, other}
    assert f"{one} and {other} look alike" in report(results, "warning")


def test_a_row_with_neither_score_nor_judge_is_context(jsonl):
    rows = [turn(score=None), turn(number=2, judge="j"), turn(number=3, score=None, judge="j")]
    assert score(turnlens.load(jsonl(rows))) == (8, 1, 1)


def test_it_is_unscored_where_the_file_names_no_judge(jsonl):
    assert score(turnlens.load(jsonl([turn(score=None), turn(number=2)]))) == (8, 1, 1)


@pytest.mark.parametrize(
    ("given", "wanted"), [("7,5", 7.5), (" 8/10", 8), ("７．５", 7.5), ("1e1", 10), (0, 0)]
)
def test_scores_as_typed(jsonl, given, wanted):
    assert score(turnlens.load(jsonl([turn(score=given)]), scale="0-10")) == (wanted, 1, 0)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"turn": 0}, "turns count from 1"),
        ({"turn": 1.5}, "not a whole number"),
        ({"turn": 10_001}, "from 1 to 10,000"),
        ({"model": ""}, "model is empty"),
        ({"model": "m" * 501}, "longer than 500"),
        ({"dialogue_id": [1]}, "not a name"),
        ({"scale": "big"}, "not MIN-MAX"),
        ({"Score": 3}, "differ only in case"),
    ],
)
def test_a_bad_line_costs_that_line(jsonl, fault, reason):
    results = turnlens.load(jsonl([turn(), turn("d2", score=2) | fault, turn("d3")]))
    assert score(results) == (8, 2, 0)
    assert "results.jsonl, line 2" in report(results, "error")
    assert reason in report(results, "error")


def test_missing_columns_are_named_beside_those_found(jsonl):
    path = jsonl([{"model": "m", "Item": 1, "turn": 1, "rating": 8}])
    with pytest.raises(
        turnlens.TurnlensError, match="missing dialogue_id, score; found model, item, turn, rating"
    ):
        turnlens.load(path)
    assert score(turnlens.load(path, columns={"dialogue_id": "Item", "score": "rating"})) == (8, 1, 0)


def test_a_mapped_column_pushes_aside_its_namesake(jsonl):
    assert score(turnlens.load(jsonl([turn(final=6)]), columns={"score": "final"})) == (6, 1, 0)


def test_only_our_columns_can_be_mapped(jsonl):
    with pytest.raises(turnlens.TurnlensError, match="'grade' is not a Turnlens column"):
        turnlens.load(jsonl([turn()]), columns={"grade": "score"})


@pytest.mark.parametrize(
    ("column", "kept"),
    [("Topic", "topic"), ("rater", "rater_column"), ("n", "n_column"), ("se", "se_column")],
)
def test_further_columns_can_be_grouped_by(jsonl, column, kept):
    table = turnlens.load(jsonl([turn(**{column: "x"}), turn("d2", score=6, **{column: "y"})])).scores(
        by=kept
    )
    assert table[[kept, "score"]].to_numpy().tolist() == [["x", 8], ["y", 6]]


def test_a_lone_surrogate_costs_one_character(jsonl):
    results = turnlens.load(jsonl([turn(response="a\ud83db")]))
    assert texts(results, "response") == ["a?b"]
    assert "lone surrogate" in report(results)


def test_labels_in_the_file(jsonl):
    rows = [turn(score=2, error_type="Error propagation", origin_turn=1), turn("d2", error_type="rude")]
    results = turnlens.load(jsonl(rows))
    assert results.failures()[["cause", "basis"]].to_numpy().tolist() == [["propagation", "label"]]
    assert "line 2: The label was ignored" in report(results, "warning")


def test_an_unknown_setting_is_reported(jsonl):
    results = turnlens.load(jsonl([turn(setting="Multi"), turn(setting="single-turn", score=2)]))
    assert score(results) == (8, 1, 0)
    assert "single-turn is not multi, single, gold or replay" in report(results)


def test_one_file_holds_turns_and_votes(jsonl):
    results = turnlens.load(jsonl([turn(), vote()]))
    assert (len(results.dataset.tables.grades), len(results.dataset.tables.votes)) == (1, 1)


@pytest.mark.parametrize("runs", [[None], [1, 2]])
def test_a_column_in_which_judges_differ_groups_the_grades(jsonl, runs):
    judges = [("a", "north", 9), ("b", "north", 7), ("c", "south", 2), ("d", "south", None)]
    rows = [
        turn(dialogue, score=given, judge=judge, maker=maker, run=run)
        for dialogue in ("d1", "d2")
        for run in runs
        for judge, maker, given in judges
    ]
    results = turnlens.load(jsonl(rows))
    table = results.scores(by="maker")[["maker", "score", "n", "unscored"]]
    assert table.to_numpy().tolist() == [["north", 8, 2, 0], ["south", 2, 2, 2 * len(runs)]]
    assert "differ in maker, so each keeps its own" in report(results, "info")
    with pytest.raises(turnlens.TurnlensError, match="cannot be split by maker"):
        results.scores(by="maker", anchor="a")


def test_models_graded_only_in_other_settings_are_named(jsonl):
    rows = [turn(model=model, setting=name) for model, name in (("a", "multi"), ("b", "chat"), ("c", "gold"))]
    with pytest.warns(turnlens.TurnlensWarning, match="is in the setting multi: b and c"):
        assert list(turnlens.load(jsonl(rows)).scores()["model"]) == ["a"]


def test_a_grade_with_no_value_follows_its_turn_whatever_other_turns_do(jsonl):
    rows = [turn(score=9, judge="a", topic="math"), turn(score=1, judge="b")]
    rows += [turn("d2", judge="a", topic="code"), turn("d2", judge="b", topic="Code")]
    table = turnlens.load(jsonl(rows)).scores(by="topic").set_index("topic")
    assert table["score"].to_dict() == {"Code": 8, "code": 8, "math": 5}


def test_a_flag_outlasts_a_later_judge_and_other_values_are_the_users_own(jsonl):
    rows = [
        turn(judge="a", had_passages=True),
        turn(judge="b"),
        turn("d2", had_passages=3, error_mistake="typo"),
    ]
    turns = turnlens.load(jsonl(rows)).dataset.tables.turns
    assert turns["had_passages"].tolist() == [True, False]
    assert turns.loc[1, ["had_passages_column", "error_mistake_column"]].tolist() == ["3", "typo"]
