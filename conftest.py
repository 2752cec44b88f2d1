import pytest

import bandwright as bw


@pytest.fixture(autouse=True)
def _public_names(doctest_namespace):
    doctest_namespace.update({name: getattr(bw, name) for name in bw.__all__})
