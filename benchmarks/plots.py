"""Time the figures and the report against scripts on NumPy, matplotlib, healpy and scikit-learn.

The scripts bin too, and draw the same panels. Every time includes saving a PNG.
"""

import argparse
import base64
import io
import tempfile
from pathlib import Path

import healpy
import matplotlib.pyplot as plt
import numpy as np
from astropy.table import Table
from matplotlib.colors import LogNorm
from scipy.ndimage import gaussian_filter
from sklearn import metrics
from sklearn.calibration import calibration_curve

import astrosheep
from astrosheep import plots

from .timing import compare

CLASSES = ("GALAXY", "QSO", "STAR")


def png(figure):
    figure.savefig(picture := io.BytesIO(), dpi=150)
    plt.close(figure)
    return picture.getvalue()


def panels(rows=1, columns=1, **options):
    size = (4.8 if columns == 1 else 9.6, 4)
    return plt.subplots(rows, columns, figsize=size, layout="constrained", **options)


def values(table, name):
    return np.ma.filled(table[name].data, np.nan)


def magnitude(table, name):
    column = values(table, name)
    return np.where((column > 0) & (column < 40), column, np.nan)


def members(table, column="class_pred"):
    words = np.asarray(table[column])
    return {name: words == np.array(name, words.dtype.kind) for name in CLASSES}


def confident(table):
    sure = values(table, "confidence") >= 0.7
    return {name: rows & sure for name, rows in members(table).items()}


def sky_density(table):
    pixels = healpy.ang2pix(256, values(table, "ra"), values(table, "dec"), lonlat=True)
    figure = plt.figure(figsize=(9.6, 4))
    for number, (name, rows) in enumerate(confident(table).items(), 1):
        density = np.bincount(pixels[rows], minlength=12 * 256**2) / healpy.nside2pixarea(256, True)
        healpy.cartview(density, lonra=[139, 171], latra=[-1, 21], sub=(1, 3, number), title=name)
    return figure


def probability_triangle(table):
    figure, ax = panels()
    qso, star = values(table, "p_qso"), values(table, "p_star")
    image = ax.hist2d(star + qso / 2, qso * 0.866, 100, range=[(0, 1), (0, 1)], norm=LogNorm())[3]
    figure.colorbar(image)
    return figure


def contours(table, x, y):
    figure, ax = panels()
    limits = [np.nanquantile(axis[::100], [0.002, 0.998]) for axis in (x, y)]
    for name, rows in confident(table).items():
        counts, x_edges, y_edges = np.histogram2d(x[rows], y[rows], 150, limits)
        ax.contourf(x_edges[1:], y_edges[1:], gaussian_filter(counts, 1.5).T, 3, alpha=0.3)
        ax.plot([], [], label=name)
    ax.legend()
    return figure


def colour(table, first, second):
    return magnitude(table, first) - magnitude(table, second)


def colour_colour(table):
    u, g, r = (f"modelMag_{band}" for band in "ugr")
    return contours(table, colour(table, u, g), colour(table, g, r))


def colour_magnitude(table):
    return contours(
        table, colour(table, "modelMag_g", "modelMag_r"), magnitude(table, "modelMag_r")
    )


def infrared_colours(table):
    return contours(table, colour(table, "w1mpro", "w2mpro"), colour(table, "modelMag_r", "w1mpro"))


def infrared_magnitudes(table):
    return contours(table, colour(table, "w1mpro", "w2mpro"), magnitude(table, "w2mpro"))


def magnitude_histogram(table):
    figure, (ax, strip) = panels(2, sharex=True)
    r, bins = magnitude(table, "modelMag_r"), {"bins": 70, "range": (12, 26)}
    everything, edges, _ = ax.hist(r, histtype="stepfilled", log=True, **bins)
    for name, rows in confident(table).items():
        ax.hist(r[rows], histtype="step", label=name, **bins)
    outliers = np.histogram(r[np.asarray(table["warning_flag"]) == 2], **bins)[0]
    strip.stairs(outliers / everything.clip(1), edges)
    ax.legend()
    return figure


def redshift_histogram(table):
    figure, ax = panels()
    for name, rows in list(confident(table).items())[:2]:
        for column in "z_phot", "redshift":
            ax.hist(
                values(table, column)[rows],
                100,
                range=(0, 5),
                histtype="step",
                log=True,
                label=name,
            )
    ax.legend()
    return figure


def photoz_against_specz(table):
    figure, axes = panels(2, 2, sharex="col")
    for (ax, strip), rows, top in zip(
        axes.T, members(table, "class").values(), (1, 5), strict=False
    ):
        z, z_phot = values(table, "redshift")[rows], values(table, "z_phot")[rows]
        errors = (z_phot - z) / (1 + z)
        figure.colorbar(ax.hist2d(z, z_phot, 150, range=[(0, top), (0, top)], norm=LogNorm())[3])
        strip.hist2d(z, errors, 75, range=[(0, top), (-0.3, 0.3)], norm=LogNorm())
        nmad, outliers = 1.48 * np.nanmedian(np.abs(errors)), np.mean(np.abs(errors) > 0.15)
        ax.set_title(f"{nmad:.3f} {np.nanmedian(errors):.3f} {outliers:.1%}")
    return figure


def codes(table, column):
    return np.argmax(list(members(table, column).values()), axis=0)


def confusion_matrix(table):
    figure, ax = panels()
    truth, predicted = codes(table, "class"), codes(table, "class_pred")
    metrics.ConfusionMatrixDisplay.from_predictions(truth, predicted, ax=ax, colorbar=False)
    return figure


def reliability(table):
    figure, (ax, strip) = panels(2, sharex=True)
    confidence = np.nan_to_num(values(table, "confidence"))
    right = codes(table, "class") == codes(table, "class_pred")
    ax.plot(*calibration_curve(right, confidence, n_bins=15)[::-1], "o-")
    strip.hist(confidence, 15, range=(0, 1), log=True)
    return figure


FIGURES = (
    sky_density,
    probability_triangle,
    colour_colour,
    colour_magnitude,
    magnitude_histogram,
    redshift_histogram,
    photoz_against_specz,
    confusion_matrix,
    reliability,
)


def report(source, page):
    """The report's figures, without its tables of counts and scores or its importances."""
    table = Table.read(source)
    pictures = [png(draw(table)) for draw in (*FIGURES, infrared_colours, infrared_magnitudes)]
    images = (base64.b64encode(picture).decode() for picture in pictures)
    page.write_text("".join(f'<img src="data:image/png;base64,{image}">' for image in images))


def time_figures(table, repeats):
    for script in FIGURES:
        ours = getattr(plots, script.__name__)
        compare(
            f"{script.__name__}, {len(table):,} rows",
            lambda ours=ours: png(ours(table).figure),
            lambda script=script: png(script(table)),
            repeats,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", choices=["figures", "report"])
    parser.add_argument("--file", type=Path, help="keep the simulated catalogue here, for reuse")
    options = parser.parse_args()
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as folder:
        source, page = options.file or Path(folder, "classified.fits"), Path(folder, "page.html")
        if not source.exists():
            astrosheep.write(astrosheep.classify(astrosheep.simulate(options.rows)), source)
        # Imports, fonts and the mathtext parser are loaded before anything is timed.
        few = astrosheep.classify(astrosheep.simulate(1000))
        png(plots.sky_density(few).figure)
        if options.only != "report":
            time_figures(astrosheep.read(source), options.repeats)
        if options.only != "figures":
            compare(
                "report, from a FITS file",
                lambda: plots.report(source, page, overwrite=True),
                lambda: report(source, page),
                options.repeats,
            )


if __name__ == "__main__":
    main()
