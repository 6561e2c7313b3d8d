import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import astrosheep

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


@pytest.fixture(scope="session")
def real(shared):
    """Read one of the real labelled tables by name."""
    return lambda name: astrosheep.read(shared / "data" / f"{name}.fits")


@pytest.fixture
def sdss():
    """A small simulated SDSS + 2MASS + WISE table that a test may change."""
    return astrosheep.simulate(200, seed=11)
