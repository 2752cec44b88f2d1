import numpy as np
import pytest

import bandwright as bw


def test_duplicates_in_a_batch():
    items = np.ones((8, 3))
    assert bw.gather.select(items, k=5, exclude=[0, 3, 4]).tolist() == [1, 2, 5, 6, 7]
    with pytest.raises(bw.InputError, match="only 5 to choose from"):
        bw.gather.select(items, k=6, exclude=[0, 3, 4])
