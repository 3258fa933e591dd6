"""Does a judge agree with its earlier self, and keep agreeing with another as time passes?"""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import agreement, intervals, phrases

PERIODS = {"day": "D", "week": "W", "month": "M"}
_MEASURES = ["offset", "low", "high", "n", "agree", "agreement", "kappa", "reading"]
_ENOUGH = 20  # Pairs that a period needs before it can raise a warning.
_KAPPA_FALL = 0.2


def retest(grades: pd.DataFrame, pass_mark: float) -> pd.DataFrame:
    """Per judge: the latest grade of a response against each earlier grade of the very same text."""
    again = grades[grades["_row"].isin(grades["_row"][~grades["current"]])].dropna(
        subset=["score", "_digest"]
    )
    key = ["_row", "judge", "reference_guided", "_digest"]
    pairs = again.assign(
        other=again["score"], score=again.groupby(key, observed=True)["score"].transform("last")
    )
    return _summary(pairs[pairs.duplicated(key, keep="last")], "judge", pass_mark)


def over_time(grades: pd.DataFrame, judge: str, anchor: str, period: str, pass_mark: float) -> pd.DataFrame:
    """`judge` against `anchor` on the turns that both scored, by the period in which `judge` graded them."""
    anchored = grades[grades["judge"] == anchor].set_index("_row")["score"]
    mine = grades[grades["judge"] == judge]
    pairs = mine.assign(other=mine["_row"].map(anchored)).dropna(subset=["other", "timestamp"])
    start = pd.to_datetime(pairs["timestamp"], unit="s").dt.to_period(PERIODS[period]).dt.start_time
    return _summary(pairs.assign(period=start.dt.strftime("%Y-%m-%d")), "period", pass_mark)


def warnings(periods: pd.DataFrame) -> list[str]:
    """Compare the latest period with the earlier ones, among those with enough pairs."""
    solid = periods[periods["n"] >= _ENOUGH]
    if len(solid) < 2:
        return []
    first, last, found = solid.iloc[0], solid.iloc[-1], []
    if (best := solid["kappa"].iloc[:-1].max()) - last["kappa"] >= _KAPPA_FALL:
        found.append(
            f"Kappa fell from {best:.2f} to {last['kappa']:.2f} in the period from {last['period']}."
        )
    ends = solid[["low", "high"]].apply(lambda end: end.fillna(solid["offset"]))
    if ends["high"].iloc[-1] < ends["low"].iloc[0] or ends["low"].iloc[-1] > ends["high"].iloc[0]:
        found.append(
            f"The offset moved from {phrases.signed(first['offset'])} to {phrases.signed(last['offset'])} "
            f"in the period from {last['period']}."
        )
    return found


def _summary(pairs: pd.DataFrame, by: str, pass_mark: float) -> pd.DataFrame:
    offsets = intervals.mean(pairs.assign(offset=pairs["score"] - pairs["other"]), [by], "offset")
    agreed = [
        agreement.pass_fail(part["score"], part["other"], pass_mark)
        for _, part in pairs.groupby(by, observed=True)
    ]
    table = offsets.rename(columns={"mean": "offset"}).drop(columns="n").join(pd.DataFrame(agreed))
    return table.reindex(columns=[by, *_MEASURES])
