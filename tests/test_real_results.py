"""Figures that other tools computed from public results, reproduced through `turnlens.load`."""

import pytest
from pytest import approx

import turnlens


@pytest.fixture
def real(data, expected):
    return lambda name: (turnlens.load(data / name), expected[name])


def assert_figures(table, columns, wanted, tolerance=1e-4):
    found = table.set_index("model")[columns]
    assert sorted(found.index) == sorted(wanted)
    for model, figures in wanted.items():
        assert found.loc[model].tolist() == approx(figures, abs=tolerance), model


def test_mt_bench_scores_and_turn_gaps(real):
    results, wanted = real("mt-bench-checkpoints")
    assert_figures(results.scores(), ["score", "low", "high"], wanted["score_low_high"])
    gaps = results.degradation()
    assert_figures(gaps, ["delta", "low", "high"], wanted["turn_gap_low_high"])
    assert set(gaps["kind"]) == {"turn_gap"}
    for model, means in wanted["by_category"].items():
        assert results.scores("category", model=model).set_index("category")["score"].to_dict() == approx(
            means
        )


def test_mt_bench_failed_turns(real):
    results, wanted = real("mt-bench-checkpoints")
    assert len(results.failures()) == results.causes()["n"].sum() == wanted["failed_turns"]


def test_mt_bench_comparisons(real):
    results, wanted = real("mt-bench-checkpoints")
    for case, verdict in zip(wanted["compare"], ["worse", "unclear"], strict=True):
        row = results.compare(case["base"], case["candidate"]).iloc[0]
        assert row[["delta", "low", "high"]].tolist() == approx(case["delta_low_high"], abs=1e-4)
        assert row[["category", "n", "verdict"]].tolist() == ["all", 160, verdict]


@pytest.mark.parametrize("name", ["mt-bench-rerun", "mt-bench-failed-judge"])
def test_reruns_and_failed_calls(real, name):
    results, wanted = real(name)
    assert_figures(results.scores(), ["score", "n", "unscored"], wanted["score_n_unscored"])


def test_three_judges_split_or_selected(real):
    results, wanted = real("mt-bench-japanese")
    split = results.scores("judge")
    for judge, figures in wanted["score_n_unscored_by_judge"].items():
        assert_figures(split[split["judge"] == judge], ["score", "n", "unscored"], figures)
        assert_figures(results.scores(judge=judge), ["score", "n", "unscored"], figures)


def test_agreement_counts_of_the_mt_bench_paper(real):
    results, wanted = real("mt-bench-human-votes")
    key = ["judge_a", "judge_b", "turn", "ties"]
    table = results.agreement("turn").set_index(key)
    for case in wanted["agreement"]:
        row = table.loc[tuple(case[name] for name in key)]
        assert (row["agree"], row["n"]) == (case["agree"], case["n"]), case


@pytest.mark.parametrize(
    ("method", "key", "tolerance"),
    [("bradley-terry", "bradley_terry_human", 1), ("elo", "elo_human_file_order", 0.01)],
)
def test_arena_ratings(real, method, key, tolerance):
    results, wanted = real("arena-33k")
    table = results.ratings(method, judge="human")
    assert table.set_index("model")["rating"].to_dict() == approx(wanted[key], abs=tolerance)
    assert table["n"].sum() == 2 * 26_919


def test_six_judges_grades(data, expected):
    results, wanted = turnlens.load(data / "six-judges" / "grades.parquet"), expected["six-judges"]
    split = results.scores("judge")
    totals = split.assign(total=split["score"] * split["n"]).groupby("judge")[["total", "n"]].sum()
    assert (totals["total"] / totals["n"]).to_dict() == approx(wanted["mean_by_judge"], abs=1e-4)
    pair = wanted["pass_fail_kappa"]
    row = results.agreement().set_index(["judge_a", "judge_b"]).loc[tuple(pair["judges"])]
    assert [row["n"], row["kappa"]] == approx([pair["n"], pair["kappa"]], abs=1e-4)
    assert row["alpha"] == approx(wanted["krippendorff_alpha_interval"], abs=1e-4)


def test_six_judges_position(real):
    results, wanted = real("six-judges")
    table = results.bias().query("measure == 'position_consistency'")
    found = {row.judge: [round((1 - row.value) * row.n), row.n] for row in table.itertuples()}
    assert found == wanted["position_inconsistent_of"]


def test_votes_of_a_weak_judge(real):
    results, wanted = real("mt-bench-pairwise-zipped")
    table = results.bias().set_index("measure")
    unscored, position = table.loc["unscored_rate"], table.loc["position_consistency"]
    assert unscored["n"] == wanted["votes"]
    assert unscored["value"] * unscored["n"] == approx(wanted["unscored"])
    assert (1 - position["value"]) * position["n"] == approx(wanted["position_inconsistent"])


def test_lost_in_conversation_clusters_the_runs_of_a_task(real):
    results, wanted = real("lost-in-conversation")
    assert_figures(results.degradation(), ["delta", "low", "high"], wanted["paired_delta_low_high"])


def test_mt_eval_scores(real):
    results, wanted = real("mt-eval-smollm2")
    assert results.scores().set_index("model")["score"].to_dict() == approx(wanted["score"], abs=1e-6)
    key = ["model", "category", "setting"]
    table = results.scores(key[1:]).set_index(key)
    assert len(table) == len(wanted["by_category_and_setting"])
    for case in wanted["by_category_and_setting"]:
        row = table.loc[tuple(case[name] for name in key)]
        assert [row["score"], row["n"]] == approx([case["score"], case["n"]], abs=1e-6), case


def test_mt_eval_degradation(real):
    results, wanted = real("mt-eval-smollm2")
    for model, figures in wanted["paired_delta"].items():
        overall = results.degradation(model=model).iloc[0]
        found = results.degradation("category", model=model).set_index("category")["delta"].to_dict()
        assert found | {"overall": overall["delta"], "pairs": overall["n"]} == approx(figures, abs=1e-6)


@pytest.mark.parametrize(
    "name", ["mt-bench-pairwise", "mt-bench-pairwise-zipped", "arena-kaggle", "pairwise-disconnected"]
)
def test_the_other_vote_sets_get_ratings(data, name):
    table = turnlens.load(data / name).ratings()
    assert table["rating"].between(-1000, 3000).all()
    assert table["group"].max() == (2 if name == "pairwise-disconnected" else 1)


def test_dialogues_that_end_on_different_turns_are_still_the_same_dialogues(data, run):
    assert "not scored on the same" not in run("scores", data / "lost-in-conversation").stderr
