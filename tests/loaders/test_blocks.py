"""Test that reading records in blocks gives the tables and the notices that reading them one by one does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from turnlens.loaders.files import sources
from turnlens.loaders.formats.builder import RowBuilder
from turnlens.loaders.options import RecordOptions

from turnlens import schema
from turnlens.loaders import reading
from turnlens.storage.texts import Texts, TextWriter

ODD = [None, "", " 7 ", 1.0, 1.10, True, "x" * 600, ["a"], {"tone": 3}, '{"tone": 3}', "\ud83d", "8/10", 0]
OTHER_HEADERS = ["other", "", "seed", "scores", "thinking", "tool_calls", "error_type", "further"]
ONE_TURN = "[Question]\nWhy?\n\n[The Start of Assistant's Answer]\n{}\n[The End of Assistant's Answer]"
TWO_TURNS = (
    "<|The Start of Assistant A's Conversation with User|>\n\n### User:\nWhy?\n\n### Assistant A:\nSo.\n\n"
    "### User:\nSure?\n\n### Assistant A:\n{}\n\n<|The End of Assistant A's Conversation with User|>"
)
ANSWERS = st.sampled_from(["Yes.", "", "$ERROR$", "<think>Hm.</think>No."])
RATIONALES = st.sampled_from(["Rating: [[7]]", "Rating: [[3]]", "<think>[[7]]</think>[[2]]", ""])
TABLE_ROWS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(["a", " b"]),
        "dialogue_id": st.integers(1, 3),
        "turn": st.integers(1, 2),
        "score": st.sampled_from([7, 2.5, None, "good"]),
    },
    optional={
        "setting": st.sampled_from(["Gold", "single", "shuffled", None]),
        "response": ANSWERS,
        "rationale": RATIONALES,
        "timestamp": st.sampled_from([1.7e9, "2026-01-02", "soon"]),
        "scale": st.sampled_from(["1 to 5", 10, None]),
        "reference_guided": st.sampled_from([True, "no", None]),
        **dict.fromkeys(["Language", "n", "api_key"], st.sampled_from(["en", 3, "x" * 600, None])),
        **dict.fromkeys(
            ["judge", "criterion", "run", "step", "category", "cluster", "benchmark", "twin_id"],
            st.sampled_from(["x", "y", None]),
        ),
        **dict.fromkeys(["system", "prompt", "reference"], st.sampled_from(["Why?", "", None])),
    },
)
FASTCHAT_GRADES = st.builds(
    lambda turn, answer, template, **keys: (
        keys
        | {
            "turn": turn,
            "judge": ["j", template],
            "user_prompt": (ONE_TURN, TWO_TURNS)[turn - 1].format(answer),
        }
    ),
    turn=st.integers(1, 2),
    answer=ANSWERS,
    template=st.sampled_from(["single-v1", "single-math-v1"]),
    question_id=st.integers(81, 83),
    model=st.just("a"),
    judgment=RATIONALES,
    score=st.sampled_from([7, 7.5, -1]),
    tstamp=st.just(1.7e9),
)


def contents(path, block_records):
    """Return a file's rows with texts for addresses, its notices, and how many blocks were taken."""
    blocks, add_block = [], RowBuilder.add_block
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK_RECORDS", block_records)
        patch.setattr(RowBuilder, "add_block", lambda *args, **more: blocks.append(add_block(*args, **more)))
        if not block_records:
            patch.setattr(reading._RecordReader, "_outside_blocks", lambda self, records, _: records)
        writer = TextWriter(text_file := path.with_suffix(".texts"))
        file = reading.read_file(RecordOptions(), sources.find([path]).sources[0], writer, lambda _: None)
        writer.close()
    texts, tables = Texts([text_file]), {}
    for key, rows in file.tables.items():
        tables[key] = {name: repr(column) for name, column in rows.to_pydict().items()}
        for name in filter(schema.is_address, rows.column_names):
            tables[key][name] = (texts.read(rows[name].to_numpy()), rows[name].is_null().to_pylist())
    return (tables, file.records, file.report.notices), len(blocks)


@pytest.mark.parametrize("records", [TABLE_ROWS, FASTCHAT_GRADES], ids=["table", "fastchat"])
@settings(max_examples=50, derandomize=True, deadline=None)
@given(data=st.data())
def test_any_records_give_the_same_in_blocks(records, tmp_path_factory, data):
    rows = data.draw(st.lists(records, min_size=3, max_size=8))
    for row in data.draw(st.lists(st.sampled_from(rows), max_size=2)):
        row[data.draw(st.sampled_from([*sorted(row), *OTHER_HEADERS]))] = data.draw(st.sampled_from(ODD))
    path = tmp_path_factory.mktemp("blocks") / "a.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    assert contents(path, 3)[0] == contents(path, 0)[0]


@pytest.mark.parametrize("name", ["checkpoints", "rerun", "failed-judge"])
def test_real_grades_give_the_same_in_blocks(data, tmp_path, name):
    path = tmp_path / "grades.jsonl"
    path.write_bytes((data / f"mt-bench-{name}/model_judgment/gpt-4_single.jsonl").read_bytes())
    in_blocks, blocks = contents(path, 20)
    assert in_blocks == contents(path, 0)[0]
    assert blocks


def test_columns_of_ones_own_are_read_in_blocks(tmp_path):
    row = {"model": "a", "turn": 1, "score": 3, "scale": "1-5", "Language": "en", "notes": ["x"]}
    (path := tmp_path / "a.jsonl").write_text(
        "\n".join(json.dumps(row | {"dialogue_id": n}) for n in range(7))
    )
    assert contents(path, 3) == (contents(path, 0)[0], 2)


def test_a_vote_among_turns_is_not_taken_for_one(tmp_path):
    row = {"model": "a", "dialogue_id": 1, "turn": 1, "score": 3}
    rows = [row, row, row | {"model_a": "a", "model_b": "b", "winner": "tie"}]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tables, _, _), _ = contents(path, 3)
    assert sorted(kind for _, kind in tables) == ["turns", "votes"]


def test_a_bad_line_sends_only_its_own_block_the_slow_way(tmp_path):
    rows = [{"model": "a", "dialogue_id": number, "turn": 1, "score": "good"} for number in range(7)]
    rows[3]["turn"] = 0
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (_, used, notices), blocks = contents(path, 3)
    assert (used, blocks) == (6, 1)
    assert sorted((notice.line, notice.count) for notice in notices.values()) == [(1, 6), (4, 1)]
