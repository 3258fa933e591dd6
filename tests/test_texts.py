import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from turnlens.storage import texts
from turnlens.storage.cache import read_table
from turnlens.text import displayed_phrase_pattern

FILES = [["Alpha", "", "a.c\0"], [], ["ÉCOLE 🙂", "abc", "last"]]


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "GROUP_BYTES", 5)
    paths = [tmp_path / f"{number}.texts" for number in range(len(FILES))]
    for path, contents in zip(paths, FILES, strict=True):
        writer = texts.TextWriter(path)
        for text in contents:
            writer.add(text.encode())
        writer.close()
    return texts.Texts(paths)


def test_addresses_count_through_files_and_groups(store):
    assert store.read([5, np.nan, 0, 3, 0, 1, 2]) == ["last", "", "Alpha", "ÉCOLE 🙂", "Alpha", "", "a.c\0"]
    assert store.read([]) == []


@pytest.mark.parametrize(("words", "found"), [("école", [3]), ("a.c", [2]), ("A", [0, 2, 4]), ("\ud800", [])])
def test_search_is_literal_and_in_any_case(store, words, found):
    pattern = displayed_phrase_pattern(words)
    assert np.flatnonzero(store.search(pattern, [0, 1, 2, 3, 4, np.nan])).tolist() == found


def test_texts_added_together_follow_those_before(tmp_path):
    writer = texts.TextWriter(tmp_path / "a.texts")
    assert [writer.add(b"a"), writer.extend([b"b", b""]), writer.extend([]), writer.add(b"c")] == [0, 1, 3, 3]
    writer.close()
    assert texts.Texts([tmp_path / "a.texts"]).read(range(4)) == ["a", "b", "", "c"]


def test_many_long_texts_added_together_are_stored_in_small_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "GROUP_BYTES", 100)
    replies = [f"{number:050}" for number in range(41)]
    writer = texts.TextWriter(tmp_path / "a.texts")
    writer.extend([reply.encode() for reply in replies])
    writer.close()
    assert read_table(tmp_path / "a.parquet")["size"].to_numpy().max() < 200
    assert texts.Texts([tmp_path / "a.texts"]).read(range(41)) == replies


def test_each_keeps_the_order_across_batches(store, monkeypatch):
    monkeypatch.setattr(texts, "_BATCH", 2)
    assert list(store.each([5, np.nan, 0, 4, 0])) == ["last", "", "Alpha", "abc", "Alpha"]


def test_measure(store):
    np.testing.assert_array_equal(store.measure([4, np.nan, 0, 4], len), [3, np.nan, 5, 3])
    assert store.measure([4], lambda text: (len(text), 1)).tolist() == [[3, 1]]


@pytest.mark.parametrize(
    ("phrase", "text", "is_found"),
    [
        ("total: 5 apples", "**Total**: 5\napples", True),
        ("call f(x) now", "call `f(x)` now", True),
        ("first second", "- first\n- second", True),
        ("a b", "| a | b |", True),
        ("は「語」で", "は**「語」**で", True),
        ("**total**", "**Total**", True),
        ("23", "2*3", False),
        ("a b", "a - b", False),
        ("a.b", "axb", False),
    ],
)
def test_a_phrase_is_found_as_it_is_displayed(phrase, text, is_found):
    pattern = displayed_phrase_pattern(phrase)
    assert pc.match_substring_regex(pa.array([text]), pattern, ignore_case=True)[0].as_py() == is_found
