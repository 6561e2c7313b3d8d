"""Draw the pictures in docs/images: ``python docs/make_figures.py [NAME ...]``.

With ASTROSHEEP_DATA set they show real rows, and otherwise simulated ones. Each says which.
"""

import contextlib
import doctest
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import astrosheep
from astrosheep import plots

IMAGES = Path(__file__).parent / "images"
DATA = Path(os.environ["ASTROSHEEP_DATA"], "data") if "ASTROSHEEP_DATA" in os.environ else None
SIMULATED = "Simulated sources, which say nothing about accuracy on the sky"
REAL = "Real SDSS + WISE sources with spectra, none used in training; the SDSS model"
WILLMAN = "The same code on a real SDSS field of 0.79 square degrees, one of those used in training"
SOURCE = REAL if DATA else SIMULATED


@cache
def classified():
    table = astrosheep.read(DATA / "sdss_wise_test.fits") if DATA else astrosheep.simulate(6000)
    result = astrosheep.classify(table)
    return astrosheep.redshift_pdf(result, np.linspace(0, 7, 351))


def panels(note, columns=1, rows=1, height=3.6, **options):
    figure = Figure((12, height * rows), dpi=100, layout="constrained")
    figure.supxlabel(note, x=0.995, ha="right", fontsize="small", color="0.35")
    return figure, figure.subplots(rows, columns, **options)


@cache
def field():
    if not DATA:
        return astrosheep.classify(astrosheep.simulate(6000, population="field"))
    return astrosheep.classify(DATA.parent / "sky" / "leo_psf_test.fits")


def overview():
    note = (
        "A real SDSS field of 0.37 square degrees, not used in training; flag 0 at left and right"
    )
    figure, axes = panels(note if DATA else SIMULATED, 3, height=3.9)
    safe = field()[field()["warning_flag"] == 0]
    plots.colour_colour(safe, ("u", "g"), ("g", "r"), min_confidence=0.5, ax=axes[0])
    plots.magnitude_histogram(field(), min_confidence=0.5, ax=axes[1])
    plots.redshift_histogram(safe, min_confidence=0.5, ax=axes[2])
    return figure


def sky():
    figure, ax = panels(SIMULATED, height=4.3)
    plots.sky_density(astrosheep.classify(astrosheep.simulate(400_000)), ax=ax)
    return figure


def catalogue():
    figure, axes = panels(SOURCE, 3, 2)
    draws = [
        plots.probability_triangle,
        plots.colour_colour,
        plots.colour_magnitude,
        plots.magnitude_histogram,
        plots.redshift_histogram,
    ]
    for draw, ax in zip(draws, axes.flat, strict=False):
        draw(classified(), ax=ax)
    plots.feature_importance(ax=axes[1, 2])
    return figure


def calibration():
    figure, axes = panels(SOURCE, 3)
    draws = plots.reliability, plots.pit_histogram, plots.stacked_redshifts
    for draw, ax in zip(draws, axes, strict=True):
        draw(classified(), ax=ax)
    return figure


def gaia():
    if not DATA:
        return None
    figure, ax = panels("Real Gaia EDR3 sources, by their class in the literature", height=3.3)
    plots.gaia_astrometry(DATA / "gaia_edr3_labelled.fits", label="class", ax=ax)
    return figure


def umap():
    figure, ax = panels(SOURCE.partition(",")[0])
    plots.umap_view(classified(), ax=ax)
    return figure


def real_field(name):
    return astrosheep.read(DATA.parent / "sky" / f"{name}.fits")


def example(page, note=SIMULATED, **real):
    """Run a worked example's own code, with real data in place of its simulated data."""
    text = (Path(__file__).parent / "examples" / f"{page}.rst").read_text()
    names = dict(real)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for step in doctest.DocTestParser().get_examples(text):
            if not (real and "# Simulated" in step.source):
                with contextlib.redirect_stdout(None):
                    exec(step.source, names)
    names["figure"].supxlabel(note, x=0.995, ha="right", fontsize="small", color="0.35")
    return names["figure"]


def quasars():
    return DATA and example("quasars", WILLMAN, field=real_field("willman1_train"))


def counterparts():
    return example("counterparts")


def cluster():
    note = "The same code on real Pan-STARRS sources within 10 arcmin of M67"
    bands = "gMeanPSFMag", "iMeanPSFMag"
    return DATA and example("cluster", note, field=real_field("panstarrs_m67_test"), bands=bands)


def galaxies():
    return DATA and example("galaxies", WILLMAN, field=real_field("willman1_train"))


def explanation():
    """Draw a distant quasar with WISE as a field's source, among the rows of its table."""
    if not DATA:
        return None
    result = astrosheep.classify(DATA / "sdss_wise_train.fits", population="field")
    distant = (result["class"] == "QSO") & (np.abs(result["redshift"] - 2.7) < 0.2)
    row = int(np.flatnonzero(distant & (result["warning_flag"] == 0) & (result["p_qso"] > 0.9))[0])
    figure = plots.explanation(result, row).figure
    note = (
        f"A real quasar of the training set, whose spectrum has z = {result['redshift'][row]:.2f}"
    )
    figure.supxlabel(note, x=0.995, ha="right", fontsize="small", color="0.35")
    return figure


def report():
    """Photograph the top of a report, if Chromium is installed."""
    if not shutil.which("chromium"):
        return None
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync hide-scrollbars window-size=1100,1480"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = folder / ("leo_psf_classified.fits" if DATA else "simulated.fits")
        astrosheep.write(field(), source)
        plots.report(source, folder / "report.html")
        command = ["chromium", *(f"--{flag}" for flag in flags.split())]
        command += [f"--user-data-dir={folder / 'profile'}", f"--screenshot={folder / 'page.png'}"]
        subprocess.run(
            [*command, (folder / "report.html").as_uri()], check=True, capture_output=True
        )
        return Image.open(folder / "page.png").copy()


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    examples = quasars, counterparts, cluster, galaxies, explanation
    for make in overview, sky, catalogue, calibration, gaia, umap, *examples, report:
        if make.__name__ in (sys.argv[1:] or [make.__name__]):
            if picture := make():
                save = picture.savefig if isinstance(picture, Figure) else picture.save
                save(IMAGES / f"{make.__name__}.png")
            print(f"{make.__name__}: {'written' if picture else 'skipped'}")
