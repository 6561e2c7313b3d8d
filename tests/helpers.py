"""Comparisons that several test modules make."""

import importlib
from pathlib import Path

import numpy as np
from astropy.table import MaskedColumn, Table

import astrosheep
from astrosheep import classify, read, write
from astrosheep.catalog._frames import frame_to_table
from astrosheep.catalog._values import as_floats
from astrosheep.photometry import ColumnPlan, choose_inputs


def assert_same_results(left, right, names=None, atol=2e-4):
    """Check two classified tables' new columns, masks included, to float32 rounding."""
    assert len(left) == len(right)
    for name in names or left.colnames[left.colnames.index("class_pred") :]:
        masks = [np.ma.getmaskarray(table[name]) for table in (left, right)]
        np.testing.assert_array_equal(*masks, err_msg=name)
        if left[name].dtype.kind == "f":
            values = as_floats(left[name]), as_floats(right[name])
            np.testing.assert_allclose(*values, atol=atol, rtol=atol, err_msg=name)
        else:
            assert left[name].tolist() == right[name].tolist(), name


def score(scores, metric, subset="all"):
    """Pick one value from the result of evaluate."""
    return scores["value"][(scores["metric"] == metric) & (scores["subset"] == subset)].item()


def matrix(table, like=None, columns=None):
    """What a model trained on ``like`` would read from a table, by input name."""
    table = Table(table)
    inputs = choose_inputs(table if like is None else Table(like))
    values = ColumnPlan.match(table, inputs, columns).read(table)
    return {item.name: row for item, row in zip(inputs, values, strict=True)}


def bands(pattern, letters, value=20.0):
    """Columns of one source, named by a pattern."""
    return {pattern.format(letter): [value + 0.1 * n] for n, letter in enumerate(letters)}


def across_the_sky(table, seed=0):
    """The table with random positions, the Galactic plane included, of which some are masked."""
    table, rng = table.copy(), np.random.default_rng(seed)
    table["ra"] = MaskedColumn(rng.uniform(0, 360, len(table)), mask=rng.random(len(table)) < 0.05)
    table["dec"] = np.degrees(np.arcsin(rng.uniform(-1, 1, len(table))))
    return table


def with_gaia(table, seed=0):
    """The table with made-up astrometry: a third of the rows at rest, a third moving."""
    table, rng = table.copy(), np.random.default_rng(seed)
    kinds = rng.integers(3, size=len(table))

    def add(name, values, unit=None):
        table[name] = MaskedColumn(values, mask=kinds == 2, unit=unit)

    for name, unit in ("parallax", "mas"), ("pmra", "mas/yr"), ("pmdec", "mas/yr"):
        errors = rng.uniform(0.1, 1, len(table))
        add(name, rng.normal(0, np.hypot(errors, 4 * (kinds == 1))), unit)
        add(f"{name}_error", errors, unit)
    for name in "parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr":
        add(name, rng.uniform(-0.3, 0.3, len(table)))
    add("ruwe", rng.lognormal(0, 0.2, len(table)))
    return table


STORED = Path(__file__).parent / "models" / "stored"


def quick_train(table, method, **options):
    quick = importlib.import_module(f"tests.models.{method}.quick").OPTIONS
    return astrosheep.train(table, method, **quick | options)


def routes(table, folder):
    """Yield a call for each way to classify a table."""
    import dask.dataframe as dd

    def from_file():
        write(table, folder / "in.fits")
        astrosheep.classify_file(folder / "in.fits", folder / "out.fits")
        return read(folder / "out.fits")

    def from_tiles():
        tiles = [folder / f"{number}.parquet" for number in range(3)]
        for tile, rows in zip(tiles, np.array_split(np.arange(len(table)), 3), strict=True):
            write(table[rows], tile)
        astrosheep.classify_files(tiles, folder / "out")
        return read(folder / "out")

    def from_dask():
        lazy = astrosheep.distributed.classify(dd.from_pandas(table.to_pandas(), npartitions=4))
        frame = lazy.compute(scheduler="synchronous")
        return Table(frame_to_table(frame), meta=frame.attrs)

    yield from (lambda: classify(table), from_file, from_tiles, from_dask)
    yield lambda: frame_to_table(classify(table.to_pandas()))
    yield lambda: classify(table[start : start + 70] for start in range(0, len(table), 70))
