import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Before bandwright is imported, so that no test writes to the user's own cache.
os.environ.setdefault("BANDWRIGHT_CACHE", str(Path(__file__).parent / ".test_cache"))

gc.set_threshold(200_000, 20, 100)  # compiling makes millions of objects, and most stay alive

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _public_names(doctest_namespace):
    import bandwright as bw

    doctest_namespace.update({name: getattr(bw, name) for name in bw.__all__})
