import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real catalogues, which are not part of the repository."""
    if "ASTROSHEEP_DATA" not in os.environ:
        pytest.skip("ASTROSHEEP_DATA is not set")
    return Path(os.environ["ASTROSHEEP_DATA"]).resolve()
