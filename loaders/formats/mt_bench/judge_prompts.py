"""Recover what a judge saw from a prompt that follows one of FastChat's templates."""

from __future__ import annotations

import re
from typing import NamedTuple

_QUESTION = re.compile(r"\[(?<![^\n]\[)(?:User )?Question\]\n")  # At the start of a line.
_USER_MARK = "\n\n### User:\n"


class SeenDialogue(NamedTuple):
    """The dialogue that a judge was shown. Each list has a text for each turn up to the judged one."""

    prompts: list[str]
    responses: list[str]
    references: list[str]


def parse_judge_prompt(prompt: object, turn: int, side: str = "") -> SeenDialogue | None:
    """Return the dialogue up to `turn` in a judge's prompt, or None if it follows no known template.

    In a pairwise prompt, `side` is `A` or `B`, and picks whose responses to return.
    """
    if not isinstance(prompt, str):
        return None
    found = _parse_one_turn(prompt, side) if turn == 1 else _parse_conversation(prompt, side or "A")
    return found if found and len(found.prompts) == turn else None


def _parse_one_turn(prompt: str, side: str) -> SeenDialogue | None:
    whose = f"Assistant {side}'s Answer" if side else "Assistant's Answer"
    response = _text_between(prompt, f"[The Start of {whose}]\n", f"\n[The End of {whose}]")
    start = _QUESTION.search(prompt)
    if response is None or start is None:
        return None
    end = prompt.find("\n\n[The Start of ", start.end())
    question = prompt[start.end() : end if end >= 0 else None]
    reference = _text_between(prompt, "[The Start of Reference Answer]\n", "\n[The End of Reference Answer]")
    return SeenDialogue([question], [response], [reference or ""])


def _parse_conversation(prompt: str, side: str) -> SeenDialogue | None:
    prompts, responses = _parse_exchanges(
        prompt, f"Assistant {side}'s Conversation with User", f"Assistant {side}"
    )
    references = _parse_exchanges(prompt, "Reference Answer", "Reference answer")[1]
    if len(references) != len(prompts):
        references = [""] * len(prompts)
    return SeenDialogue(prompts, responses, references) if prompts else None


def _parse_exchanges(prompt: str, block: str, speaker: str) -> tuple[list[str], list[str]]:
    """Return the user's prompts and `speaker`'s responses in the block of the prompt named `block`."""
    start, end = _span_between(prompt, f"<|The Start of {block}|>", f"\n\n<|The End of {block}|>") or (0, 0)
    reply_mark = f"\n\n### {speaker}:\n"
    prompts: list[str] = []
    responses: list[str] = []
    following = prompt.find(_USER_MARK, start, end)
    while following >= 0:  # Going by positions spares copying the block, and then each exchange.
        start = following + len(_USER_MARK)
        following = prompt.find(_USER_MARK, start, end)
        stop = following if following >= 0 else end
        if (reply := prompt.find(reply_mark, start, stop)) >= 0:
            prompts.append(prompt[start:reply])
            responses.append(prompt[reply + len(reply_mark) : stop])
        elif responses:  # The model itself wrote "### User:".
            responses[-1] += _USER_MARK + prompt[start:stop]
    return prompts, responses


def _text_between(text: str, opening: str, closing: str) -> str | None:
    span = _span_between(text, opening, closing)
    return text[span[0] : span[1]] if span else None


def _span_between(text: str, opening: str, closing: str) -> tuple[int, int] | None:
    """Return where the text between the first `opening` and the last `closing` starts and ends, if any."""
    start = text.find(opening)
    end = text.rfind(closing) if start >= 0 else -1
    return (start + len(opening), end) if start < end else None
