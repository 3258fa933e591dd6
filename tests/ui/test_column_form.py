from tests.ui.helpers import commands, says


def chosen(app):
    return {
        box.label: box.value for box in app.main.selectbox if box.value and box.key and "columns-" in box.key
    }


def test_a_table_that_opened_ungraded_is_offered_its_score_column(visit, jsonl):
    rows = [{"model": "m", "dialogue_id": n, "turn": 1, "response": "Hi", "stars": n + 2} for n in range(3)]
    app = visit([jsonl(rows)], "data")
    assert (chosen(app)["score"], chosen(app)["scale"]) == ("stars", "1-5")
    assert commands(app)[0].endswith("results.jsonl --column score=stars --scale 1-5")

    next(box for box in app.main.selectbox if box.label == "category").select("stars").run()
    assert says(app, "stars is chosen twice")


def test_votes_that_the_app_cannot_start_on_are_offered_their_columns(visit, jsonl):
    app = visit([jsonl([{"left": "a", "right": "b", "verdict": "tie"}] * 2)], "data", expect_error=True)
    assert chosen(app) == {"model_a": "left", "model_b": "right", "winner": "verdict"}
