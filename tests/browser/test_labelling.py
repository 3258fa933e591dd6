import re

from playwright.sync_api import expect

import turnlens
from tools.browser import choose, serve, settle, visit

LINK = "/transcripts?model=ckpt-a&dialogue=forgets&turn=3"


def test_a_label_survives_a_restart_and_can_be_cleared(page, cases):
    results = cases / "causes.jsonl"
    with serve(results) as app:
        visit(page, app.url + LINK)
        expect(page.get_by_role("button", name="Next unreviewed failure (7)")).to_be_visible()
        choose(page, "Cause of this failure", "judge_error")
        page.get_by_role("textbox", name="Note").fill("2*3*4 is *fine*")
        page.get_by_role("button", name="Save and next").click()
        expect(page.get_by_role("button", name="Next unreviewed failure (6)")).to_be_visible()
        expect(page).not_to_have_url(re.compile("forgets"))

    labelled = turnlens.load(results).failures().set_index("dialogue_id").loc["forgets"]
    assert (labelled["cause"], labelled["basis"]) == ("judge_error", "label")

    with serve(results) as app:
        visit(page, f"{app.url}/failures")
        expect(page.get_by_text("label 1 (14%)").first).to_be_visible()
        expect(page.get_by_text("agrees on 0 of 1")).to_be_visible()
        visit(page, app.url + LINK)
        expect(page.get_by_text("Cause: judge_error · basis: label")).to_be_visible()
        expect(page.get_by_text("Labelled by a person: 2*3*4 is *fine*")).to_be_visible()
        page.get_by_role("button", name="Clear", exact=True).click()
        settle(page)
        expect(page.get_by_text("Cause: noncompliance · basis: controlled")).to_be_visible()
