"""What follows classify, as calls and as commands, beside the scripts that a user would write."""

import argparse
import pickle
import tempfile
from pathlib import Path

import healpy
import numpy as np
from astropy.table import Table

import astrosheep

from .streaming import compile_package, run, text
from .timing import compare, data_folder, python, timed

PURITY, EDGES, GRID = 0.9, [0, 0.2, 0.4, 0.6, 1, 7], np.linspace(0, 3, 101)
FOREST, COARSE_GRID = (2.2, 3.5), np.arange(0.05, 7, 0.1)
MOST_PDF_ROWS, MOST_FLEXZBOOST_ROWS = 1_000_000, 100_000
SELECT = f"""
import sys, numpy as np
from astropy.table import Table
table = Table.read(sys.argv[1], memmap=True)
p = np.asarray(table["p_qso"])
order = np.argsort(-p)
enough = np.cumsum(p[order], dtype=float) / np.arange(1, len(p) + 1) >= {PURITY}
table[np.sort(order[enough])].write(sys.argv[2], overwrite=True)
"""
MAP = """
import sys, healpy, numpy as np
from astropy.table import Table
t = Table.read(sys.argv[1], memmap=True)
pixels = healpy.ang2pix(64, t["ra"], t["dec"], nest=True, lonlat=True)
safe = t["warning_flag"] == 0
sure, names = safe & (t["confidence"] >= 0.7), ("GALAXY", "QSO", "STAR")
maps = [np.bincount(pixels[sure & (t["class_pred"] == n)], minlength=49152) for n in names]
maps += [np.bincount(pixels, safe * t[f"p_{n.lower()}"], 49152) for n in names]
maps += [np.bincount(pixels, safe, 49152)]
healpy.write_map(sys.argv[2], maps, nest=True, dtype=float, overwrite=True)
"""
MATCH = """
import sys, astropy.units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table, hstack
left, right = Table.read(sys.argv[1]), Table.read(sys.argv[2])
here, there = (SkyCoord(t["ra"], t["dec"], unit="deg") for t in (left, right))
index, separation, _ = here.match_to_catalog_sky(there)
found = Table(right[index], masked=True)
found["separation"] = separation.arcsec
for column in found.itercols():
    column.mask = separation > 1 * u.arcsec
hstack([left, found]).write(sys.argv[3], overwrite=True)
"""
PDF = f"""
import pickle, sys
from astropy.table import Table
from benchmarks.peers import features
table = Table.read(sys.argv[2])
with open(sys.argv[1], "rb") as fit:
    table["z_pdf"] = pickle.load(fit).predict(features(table), {len(GRID)})[0].astype("f4")
table.write(sys.argv[3], overwrite=True)
"""
INFO = "import sys; from astropy.table import Table; t = Table.read(sys.argv[1]); t.info()"


def by_sorting(table, p=None):
    p = np.asarray(table["p_qso"]) if p is None else p
    order = np.argsort(-p)
    enough = np.cumsum(p[order], dtype=float) / np.arange(1, len(p) + 1) >= PURITY
    return table[np.sort(order[enough])]


def with_intervals(sample):
    """Classify again as quasars those rows whose intervals are another class's."""
    if len(rows := np.flatnonzero(sample["class_pred"] != "QSO")):
        prior = {"GALAXY": 0, "QSO": 1, "STAR": 0}
        quasars = astrosheep.classify(sample[rows], prior=prior, overwrite=True)
        for name in ("z_phot", "z_phot_lo", "z_phot_hi"):
            sample[name][rows] = quasars[name]
    return sample


def by_redshift_pdf(table, grid=COARSE_GRID):
    """Quasars in a range of redshift, from p(z) on a grid whose cells end at the limits."""
    safe = table[table["warning_flag"] == 0]
    pdfs = np.asarray(astrosheep.redshift_pdf(safe, grid, given="QSO")["z_pdf"])
    inside = pdfs[:, (grid > FOREST[0]) & (grid < FOREST[1])].sum(axis=1) * (grid[1] - grid[0])
    return by_sorting(safe, np.asarray(safe["p_qso"]) * inside)


def stacked_with_numpy(table):
    """n(z) in bins, with a hundred bootstrap resamples of each."""
    rng, pdf = np.random.default_rng(0), np.nan_to_num(np.asarray(table["z_pdf"]))
    weights, bins = 1 - np.asarray(table["p_star"]), np.digitize(table["z_phot_galaxy"], EDGES)
    stacks = []
    for number in range(1, len(EDGES)):
        rows = np.flatnonzero(bins == number)
        counts = [
            np.bincount(rng.choice(len(rows), len(rows)), None, len(rows)) for _ in range(100)
        ]
        stacks.append((np.array([np.ones(len(rows)), *counts]) * weights[rows]) @ pdf[rows])
    return stacks


def covered_with_healpy(table):
    """Quasars in each pixel, and the share of its 64 parts in which the catalogue has a source."""
    ra, dec = np.asarray(table["ra"]), np.asarray(table["dec"])
    fine = healpy.ang2pix(512, ra, dec, nest=True, lonlat=True)
    coverage = (np.bincount(fine, minlength=12 * 512**2) > 0).reshape(-1, 64).mean(axis=1)
    safe, pixels = np.asarray(table["warning_flag"]) == 0, fine >> 6
    sure, names = safe & (np.asarray(table["confidence"]) >= 0.7), np.asarray(table["class_pred"])
    maps = [
        np.bincount(pixels[sure & (names == n)], None, 49152) for n in ("GALAXY", "QSO", "STAR")
    ]
    sums = (np.asarray(table[f"p_{name}"]) for name in ("galaxy", "qso", "star"))
    return coverage, maps, [np.bincount(pixels, safe * p, 49152) for p in (*sums, 1)]


def resampled(result, rows):
    """Rows drawn at random, with new positions, and probabilities jittered so that few tie."""
    rng = np.random.default_rng(0)
    table = result[rng.integers(len(result), size=rows)]
    table["ra"], table["dec"] = rng.uniform(0, 20, (2, rows))
    table = astrosheep.classify(table, overwrite=True)  # The dust has changed.
    table["p_qso"] *= rng.uniform(0.999, 1, rows).astype("f4")
    return table


def time_select(label, table, repeats):
    share = len(astrosheep.select(table, "QSO", purity=PURITY)) / len(table)
    compare(
        f"select(), {label}, {share:.1%} selected",
        lambda: astrosheep.select(table, "QSO", purity=PURITY),
        lambda: by_sorting(table),
        repeats,
    )
    compare(
        f"select(), {label}, against a script that also gives the quasars' intervals",
        lambda: astrosheep.select(table, "QSO", purity=PURITY),
        lambda: with_intervals(by_sorting(table)),
        repeats,
    )


def time_calls(targets, path, repeats):
    time_explain(targets, path, Path(path).parent)
    time_select("targets", targets, repeats)
    time_select("targets from Table.read", Table.read(path), repeats)
    compare(
        "density_map(footprint=)",
        lambda: astrosheep.density_map(targets, footprint=targets),
        lambda: covered_with_healpy(targets),
        repeats,
    )
    if len(targets) <= MOST_PDF_ROWS:
        compare(
            "select(redshift=)",
            lambda: astrosheep.select(targets, "QSO", purity=PURITY, redshift=FOREST),
            lambda: by_redshift_pdf(targets),
            min(repeats, 5),
        )
        with_pdf = astrosheep.redshift_pdf(targets, GRID)
        compare(
            "stacked_nz(by=)",
            lambda: astrosheep.stacked_nz(with_pdf, by="z_phot_galaxy", bins=EDGES),
            lambda: stacked_with_numpy(with_pdf),
            min(repeats, 5),
        )


def time_explain(table, path, folder):
    """Explain the last row. No other program does that, so these are times and not ratios."""
    row = int(np.flatnonzero(table["warning_flag"] == 0)[-1])
    calls = {
        "explain(), from a table": lambda: astrosheep.explain(table, row),
        "explain(), from a file": lambda: astrosheep.explain(path, row),
        "plots.explanation()": lambda: astrosheep.plots.explanation(table, row).figure.savefig(
            folder / "ours.png"
        ),
        "explain command": python(
            "-m", "astrosheep", "explain", path, str(row), folder / "why.png", "--overwrite"
        ),
    }
    for label, call in calls.items():
        print(f"{label}: {np.median([timed(call)[1] for _ in range(3)]):.3f} s")


def time_commands(left, right, out, repeats):
    for name, options, script, files in [
        ("select", f"--class QSO --purity {PURITY} --overwrite", SELECT, (left, out)),
        ("map", "--overwrite", MAP, (left, out)),
        ("match", "--radius 1arcsec --overwrite", MATCH, (left, right, out)),
        ("info", "", INFO, (left,)),
    ]:
        out.unlink(missing_ok=True)  # A command replaces only its own output.
        ours = python("-m", "astrosheep", name, *files, *options.split())
        theirs = [out.with_stem("theirs") if file == out else file for file in files]
        compare(f"{name} command", ours, python("-c", script, *theirs), repeats)


def flexzboost_fit(table, path):
    """Fit on few rows and tune nothing, which only makes its predictions quicker."""
    import flexcode
    from flexcode.regression_models import XGBoost

    from .peers import features

    options = {"max_depth": 8, "objective": "reg:squarederror"}
    model = flexcode.FlexCodeModel(
        XGBoost, 35, "cosine", z_min=GRID[0], z_max=GRID[-1], regression_params=options
    )
    model.fit(features(table[:300]), np.asarray(table["redshift"][:300], float).clip(0, GRID[-1]))
    model.best_basis = range(35)
    path.write_bytes(pickle.dumps(model))


def time_pdf(left, out, fit, rows):
    """Time p(z) from file to file: beside FlexZBoost, and then alone for its memory."""
    command = ["-m", "astrosheep", "pdf", "--grid", f"0:3:{len(GRID)}", "--overwrite", left]
    out.unlink(missing_ok=True)
    if rows <= MOST_FLEXZBOOST_ROWS:
        theirs = python("-c", PDF, fit, left, out.with_stem("theirs"))
        compare("pdf command", python(*command, out), theirs, 1)
    for path in out, out.with_suffix(".hdf5"):
        print(f"pdf command to {path.suffix}:", text([run(*command, path)]))
        path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**3, 10**5, 10**7])
    parser.add_argument("--only", choices=["calls", "commands"])
    arguments = parser.parse_args()
    field = astrosheep.classify(data_folder().parent / "sky" / "leo_test.fits")
    targets = astrosheep.classify(data_folder() / "sdss_wise_test.fits")
    with tempfile.TemporaryDirectory() as folder:
        left, right, out = (Path(folder, f"{name}.fits") for name in ("left", "right", "out"))
        if arguments.only != "calls":
            compile_package()
            flexzboost_fit(targets, fit := Path(folder, "flexzboost.pkl"))
        for rows in arguments.rows:
            print(f"{rows:,} rows")
            astrosheep.write(table := resampled(targets, rows), left, overwrite=True)
            astrosheep.write(table["ra", "dec", "redshift"][::5], right, overwrite=True)
            if arguments.only != "commands":
                time_select("a field", resampled(field, rows), repeats := 21 if rows < 10**6 else 3)
                time_calls(table, left, repeats)
            del table
            if arguments.only != "calls":
                time_commands(left, right, out, 5 if rows < 10**6 else 3 if rows < 10**7 else 1)
                time_pdf(left, out, fit, rows)


if __name__ == "__main__":
    main()
