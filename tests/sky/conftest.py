import numpy as np
import pytest
from astropy.table import Table


@pytest.fixture(scope="session")
def field():
    """Make a simulated, classified catalogue that evenly fills a box around RA = Dec = 0."""

    def make(rows, half_width=10.0, seed=0):
        rng = np.random.default_rng(seed)
        height = np.sin(np.radians(min(half_width, 90)))
        return Table(
            {
                "ra": rng.uniform(-half_width, half_width, rows) % 360,
                "dec": np.degrees(np.arcsin(rng.uniform(-height, height, rows))),
                "class_pred": rng.choice(["GALAXY", "QSO", "STAR"], rows, p=[0.5, 0.2, 0.3]),
                "confidence": rng.uniform(0.4, 1, rows).astype("f4"),
            },
            meta={"area": 2 * half_width * np.degrees(2 * height)},
        )

    return make
