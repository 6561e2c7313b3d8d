import html
import os
import re
import shutil
import subprocess
import tracemalloc

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import astrosheep
from astrosheep import plots
from astrosheep._cli import main
from astrosheep._models.model import as_model
from astrosheep.plots import _diagram as diagram
from astrosheep.plots import _page as page
from tests.helpers import score

MARKUP = '</title><script>document.title="ran"</script><img src=x> {{ 7 * 7 }} $\\oops{$'
COUNTED = ["class_pred", "confidence", "warning_flag"]
# A page from a file cannot look inside another, so this one gets the report's text to measure.
PROBE = """<iframe width=400 height=800 srcdoc="{}" onload="
  const page = this.contentDocument, images = [...page.images];
  document.body.textContent = [page.title, page.scripts.length, images.length,
    images.every(image => image.naturalWidth > 500), page.documentElement.scrollWidth <= 400,
  ].join('|')"></iframe>"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a report, with blanks for the slow pictures, and return its text and what it lacks."""
    monkeypatch.setattr(page, "_picture", lambda draw, size: {"png": "", "wide": False})

    def write(source, **options):
        left_out = plots.report(source, tmp_path / "page.html", overwrite=True, **options)
        return (tmp_path / "page.html").read_text(encoding="utf-8"), left_out

    return write


@pytest.fixture(scope="module")
def full_page(_result, tmp_path_factory):
    """The whole report, from the command, with hostile text and hostile matplotlib settings."""
    folder = tmp_path_factory.mktemp("report")
    table = astrosheep.classify(_result, population="field", prefix="field_")
    table.meta |= {"AS_METH": MARKUP, "ORIGIN": MARKUP}
    astrosheep.write(table, source := folder / "a&lt;b.fits")
    with matplotlib.rc_context({"text.usetex": True, "savefig.dpi": 5}):
        assert main(["report", str(source), str(folder / "page.html")]) == 0
        assert matplotlib.rcParams["text.usetex"]
    assert not plt.get_fignums()
    return (folder / "page.html").read_text(encoding="utf-8")


def cells(text, section, heading):
    section = text.split(f'id="{section}"')[1].split("</section>")[0]
    row = next(row for row in section.split("<tr>")[2:] if f"{heading}</th>" in row)
    return re.findall("<td>(.*?)</td>", row)


def test_the_page_has_every_figure_but_umap_and_refers_to_nothing_outside(full_page):
    assert len(re.findall('<img alt="[^"]+" src="data:image/png;base64,iVBOR', full_page)) == 19
    assert not re.search(r'(src|href)="(?!data:)|url\(|@import|<script', full_page)
    assert "These data are simulated" in full_page
    assert "--umap" in full_page


def test_metadata_stays_text(full_page):
    assert MARKUP not in full_page
    assert html.unescape(full_page).count(MARKUP) == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_every_picture_runs_nothing_and_fits_a_phone(full_page, tmp_path):
    (probe := tmp_path / "probe.html").write_text(PROBE.format(html.escape(full_page)), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", probe.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    seen = html.unescape(re.search("<body>(.*)</body>", shown, re.DOTALL)[1]).strip()
    assert seen == "a&lt;b.fits: astrosheep report|0|19|true|true"


@pytest.mark.parametrize("suffix", ["fits", "parquet", "csv"])
def test_counts_and_scores_are_exact_over_chunks(
    suffix, result, confident, write, tmp_path, monkeypatch
):
    del result["z_pdf"]
    astrosheep.write(result, source := tmp_path / f"result.{suffix}")
    monkeypatch.setattr(diagram, "_CHUNK_ROWS", 700)
    text, _ = write(source)
    for name, rows in confident.items():
        count, _, _, sure, _ = cells(text, "classes", name)
        assert (count, sure) == (f"{(result['class_pred'] == name).sum():,}", f"{rows.sum():,}")
    assert cells(text, "classes", "None") == ["7", "0.2%"]
    assert cells(text, "flags", "to classify") == ["7", "0.2%"]
    scores = astrosheep.evaluate(result)
    nmad = [score(scores, "nmad", subset) for subset in ("all", "GALAXY", "QSO", "STAR")]
    assert cells(text, "scores", "NMAD") == [f"{value:.4f}" for value in nmad]


def test_memory_does_not_grow_with_the_rows(result, write):
    def peak(chunks):
        tracemalloc.start()
        text, _ = write(chunk for _ in range(chunks))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert f"{chunks * len(chunk):,} sources" in text
        return most

    chunk = result[*COUNTED, "ra", "dec", "modelMag_r", "z_phot"][np.arange(30_000) % len(result)]
    peak(1)
    assert peak(24) < peak(6) + 500_000


def test_figures_that_the_columns_do_not_allow_are_listed_with_the_reason(result, write):
    bare = result[COUNTED]
    bare.meta.clear()
    text, left_out = write(bare)
    assert "<img" not in text
    assert 'id="scores"' not in text
    assert "no sky positions" in left_out["Sky density"]
    assert "--model" in left_out["Feature importance"]
    assert all(reason in html.unescape(text) for reason in left_out.values())


def test_a_bad_column_costs_only_its_own_figures(result, write):
    result["class"][-1], result["dec"][-1] = "AGN", 200
    text, left_out = write([result[:100], result[100:]])
    assert "unknown label 'AGN'" in left_out["Confusion matrix"]
    assert "not on the sky" in left_out["Sky density"]
    assert 'id="scores"' not in text
    assert 'alt="Magnitudes"' in text


def test_distributions_without_their_grid_cost_no_other_score(result, write):
    del result.meta["AS_ZGRID"]
    text, left_out = write(result)
    assert "no redshift grid" in left_out["Stacked n(z)"]
    assert "Photo-z NMAD" in text


def test_absurd_values_draw_without_a_warning(result, tmp_path):
    result["redshift"][10:20], result["z_phot"][20:30] = np.inf, -np.inf
    result["parallax"][30:40], result["warning_flag"][40] = 1e38, 77
    left_out = plots.report(result[:200], tmp_path / "page.html")
    assert list(left_out) == ["Probability differences", "UMAP view"]
    assert cells((tmp_path / "page.html").read_text("utf-8"), "flags", "No valid flag")[0] == "1"


def test_an_empty_table_gives_a_page(result, write):
    text, left_out = write(result[:0])
    assert "0 sources" in text
    assert left_out["Magnitudes"] == "No row has the values for it."


def test_huge_or_odd_metadata_is_cut(result, write):
    result.meta |= {"AS_OMIT": "x" * 10**6, "AS_SAFE": "modelMag_r=?", 5: "\udcff"}
    result.meta |= {f"K{number}": number for number in range(1000)}
    text, left_out = write(result)
    assert len(text) < 40_000
    assert re.search(r"and 8\d\d more", text)
    assert "Magnitudes" not in left_out


def test_a_model_must_be_the_one_that_classified_the_table(result, write):
    shipped = as_model(None)
    assert "Feature importance" not in write(result, model=shipped)[1]
    result.meta["AS_MODEL"] = "another"
    assert "Feature importance" in write(result)[1]
    with pytest.raises(ValueError, match="not classified with this model"):
        write(result, model=shipped)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("raw.fits new.html", "Classify it first"),
        ("absent.fits new.html", "absent.fits"),
        ("result.fits old.html", "--overwrite"),
        ("result.fits result.fits --overwrite", "ends in .html"),
        ("result.fits new.html --label kind", "no column 'kind'"),
        ("result.fits new.html --redshift zz", "no column 'zz'"),
        ("result.fits new.html --min-confidence 70", "from 0 to 1"),
    ],
)
def test_a_mistake_is_one_line_and_harms_no_file(
    arguments, message, result, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    astrosheep.write(astrosheep.simulate(5), "raw.fits")
    astrosheep.write(result[:20], "result.fits")
    (tmp_path / "old.html").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert main(["report", *arguments.split()]) == 1
    error = capsys.readouterr().err
    assert message in error
    assert error.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_best_quasars_of_flag_0_are_listed_across_chunks(result, write):
    result["warning_flag"][np.argmax(result["p_qso"].filled(0))] = 1
    text, _ = write([result[:1000], result[1000:]])
    section = text.split('id="candidates"')[1]
    rows = [int(row) for row in re.findall(r"<tr><th>(\d+)</th>", section)]
    p = np.where(result["warning_flag"] == 0, result["p_qso"].filled(0), 0)
    assert (len(rows), section.count("<img")) == (10, 3)
    assert p[rows].min() >= np.delete(p, rows).max() - 1e-4
    assert "were computed with astrosheep" in text


def test_only_flag_0_is_drawn_and_only_the_tables_inputs_are_named(result, tmp_path, monkeypatch):
    drawn = {}

    def note(draw, size):
        owner = getattr(draw, "__self__", None)
        drawn[type(owner).__name__] = owner
        return {"png": "", "wide": False}

    monkeypatch.setattr(page, "_picture", note)
    table = result[[f"modelMag_{band}" for band in "ugriz"]]
    table.rename_columns(table.colnames, [f"petroMag_{band}" for band in "ugriz"])
    table = astrosheep.classify(table)
    table["warning_flag"][::2] = 1
    plots.report(table, tmp_path / "page.html", min_confidence=0)
    safe = np.count_nonzero(table["warning_flag"] == 0)
    assert drawn["Triangle"].shown == safe
    assert 0.99 * safe < drawn["MagnitudeCounts"].by_class.totals.sum() <= safe  # A few lack r.
    assert {*drawn["Importances"].features} <= {*table.colnames}
    assert not re.search("modelMag|psfMag|w1mpro", (tmp_path / "page.html").read_text("utf-8"))


def test_redshifts_are_scored_with_no_classes(result, write):
    del result["class"]
    text, left_out = write(result)
    assert cells(text, "scores", "NMAD")[0] == f"{score(astrosheep.evaluate(result), 'nmad'):.4f}"
    assert "Confusion matrix" in left_out
    assert "Probability integral transform" not in left_out
