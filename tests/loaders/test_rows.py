"""Test the operations that the stages of loading share."""

import numpy as np
import pandas as pd
import pytest

from turnlens.loaders import rows


@pytest.mark.parametrize("names", [3, 3000], ids=["few combinations", "too many to tick off"])
def test_groups_are_numbered_in_sorted_order_with_missing_names_first(names):
    random = np.random.default_rng(0)
    codes = pd.DataFrame(random.integers(-1, names, (5000, 4)), columns=list("abcd"))
    table = codes.assign(
        a=pd.Categorical.from_codes(codes["a"], range(names)),
        b=pd.Categorical.from_codes(codes["b"], range(names)),
        c=codes["c"] / 2,
    )
    expected = codes.groupby(list("abcd")).ngroup()
    assert rows.group_numbers(table, list("abcd")).tolist() == expected.tolist()
    assert len(rows.group_numbers(table[:0], list("abcd"))) == 0
