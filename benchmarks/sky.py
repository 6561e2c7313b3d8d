"""Cross-matches and density maps against the scripts that they replace, on simulated positions."""

import argparse

import healpy
import numpy as np
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table

import astrosheep
from astrosheep._schema.classes import CLASSES

from .timing import compare


def scattered(rows, rng):
    dec = np.degrees(np.arcsin(rng.uniform(-1, 1, rows)))
    return Table({"ra": rng.uniform(0, 360, rows), "dec": dec}, copy=False)


def classified(rows, rng):
    result = scattered(rows, rng)
    result["class_pred"] = np.array(CLASSES, "S6")[rng.choice(3, rows, p=[0.6, 0.19, 0.21])]
    result["confidence"] = 1 - rng.exponential(0.1, rows).clip(0, 0.6).astype("f4")
    for name in CLASSES:
        is_predicted, p = result["class_pred"].value == name.encode(), result["confidence"].value
        result[f"p_{name.lower()}"] = np.where(is_predicted, p, (1 - p) / 2)
    result["warning_flag"] = (rng.random(rows) < 0.05).astype("i2")
    return result


def plain_match(left, right):
    """The match alone, without the joined table."""
    ours, theirs = (SkyCoord(table["ra"], table["dec"], unit="deg") for table in (left, right))
    index, separation, _ = ours.match_to_catalog_sky(theirs)
    return np.where(separation <= 1.5 * u.arcsec, index, -1)


def plain_map(result):
    ra, dec, names, confidence, *probabilities, flags = map(np.asarray, result.itercols())
    pixels, safe = healpy.ang2pix(64, ra, dec, nest=True, lonlat=True), flags == 0
    sure = safe & (confidence >= 0.7)
    maps = [np.bincount(pixels[sure & (names == n.encode())], minlength=49152) for n in CLASSES]
    return maps + [np.bincount(pixels, safe * p, 49152) for p in (*probabilities, 1)]


def time_match(rows, rng):
    left = scattered(rows, rng)
    right = left[rng.permutation(rows)]
    right["ra"] += rng.normal(0, 1 / 3600, rows)
    right["row"] = np.arange(rows)
    found = astrosheep.crossmatch(left, right, "1.5arcsec")["row"].filled(-1)
    assert np.array_equal(found, plain_match(left, right))
    compare(
        f"crossmatch, {rows:,} rows a side",
        lambda: astrosheep.crossmatch(left, right, "1.5arcsec"),
        lambda: plain_match(left, right),
    )


def time_map(rows, rng):
    result = classified(rows, rng)
    sky_map = astrosheep.density_map(result)
    assert np.array_equal(sky_map["n_qso"], plain_map(result)[1][sky_map["pixel"]])
    compare(
        f"density_map, {rows:,} rows",
        lambda: astrosheep.density_map(result),
        lambda: plain_map(result),
    )


if __name__ == "__main__":
    cases = {
        "match": (time_match, [10**4, 10**6]),
        "map": (time_map, [10**5, 10**7]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--rows", type=int)
    arguments = parser.parse_args()
    for name, (run, sizes) in cases.items():
        if arguments.only in (None, name):
            for rows in [arguments.rows] if arguments.rows else sizes:
                run(rows, np.random.default_rng(0))
