import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside():
    """The folder of outside validation data."""
    folder = os.environ.get("CLINGATE_OUTSIDE_DATA")
    if not folder:
        pytest.skip("CLINGATE_OUTSIDE_DATA does not name a folder of outside data")
    return Path(folder).resolve()
