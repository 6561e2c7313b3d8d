"""Store each pretrained model's answers for simulated rows: ``python -m tests.models.pin``."""

from pathlib import Path

import numpy as np
from astropy.table import Table, vstack

import astrosheep
from astrosheep._models.model import PRETRAINED
from astrosheep.photometry._inputs import band_indices

PINNED = Path(__file__).parent / "pinned"
POPULATIONS = ("field", "targets")
_SDSS_MICRONS = [0.355, 0.469, 0.617, 0.748, 0.893]


def simulated_rows(model):
    """Simulated SDSS sources, interpolated to a model's optical bands and under its names."""
    parts = [astrosheep.simulate(150, population=name, seed=5) for name in POPULATIONS]
    sdss = vstack(parts, metadata_conflicts="silent")
    families = [
        np.ma.filled(np.ma.array([sdss[f"{family}Mag_{band}"] for band in "ugriz"]), np.nan).T
        for family in ("model", "psf")
    ]
    families = [np.where(values > 0, values, np.nan) for values in families]
    rows = Table()
    for band in band_indices(model.inputs):
        for item in (model.inputs[index] for index in band[:2]):
            if item.is_optical:
                own = families[item.family.lower() in ("psf", "fiber")]
                values = np.array([np.interp(item.wavelength, _SDSS_MICRONS, row) for row in own])
                values = 10 ** (0.4 * (22.5 - values)) if item.kind == "flux" else values
                rows[item.name] = values.astype("f4")
                rows[item.name].unit = "nanomaggy" if item.kind == "flux" else "mag"
    return rows


def answers(rows, name):
    for population in astrosheep.Model.pretrained(name).populations:
        rows = astrosheep.classify(rows, name, population=population, prefix=f"{population}_")
    return rows


if __name__ == "__main__":
    for name in PRETRAINED:
        result = answers(simulated_rows(astrosheep.Model.pretrained(name)), name)
        result.meta = {"AS_SIMUL": "simulated rows", "AS_MODEL": result.meta["FIELD_AS_MODEL"]}
        astrosheep.write(result, PINNED / f"{name}.parquet", overwrite=True)
