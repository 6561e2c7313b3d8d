"""Archive queries against the usual scripts, on a loopback server that replays synthetic rows.

The server does next to no work, so these are the client's costs and not an archive's.
"""

import argparse
import base64
import multiprocessing
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote_plus, urlsplit

import astropy.units as u
import numpy as np
import pyvo
from astropy.coordinates import SkyCoord
from astropy.table import Table, unique, vstack
from astroquery.sdss import SDSS, conf
from astroquery.vizier import VizierClass
from scipy import stats

from astrosheep import archives, sky
from astrosheep.archives._imaging_layouts import DES, LEGACY, PANSTARRS
from astrosheep.archives._layouts import GAIA

from .timing import compare, timed

FIRST_ID = 1237653651835781243
CONE = (150.1, 2.2), "1deg"
LAYOUTS = *GAIA.values(), LEGACY, DES, PANSTARRS
RNG = np.random.default_rng(0)


def skyserver_reply(sql, rows, lines={}):  # noqa: B006
    """Return the page that a query asks for. A thousand lines are made once, and repeat."""
    top, columns = re.match(r" ?SELECT TOP (\d+) (.*?) FROM", sql).groups()
    names = [re.split("[. ]", column)[-1] for column in columns.split(",")]
    fixed = {"type": 3, "mode": 1, "clean": 1, "flags": 2**40, "zWarning": 0, "class": "GALAXY"}
    fixed |= {"ra": 150.123456789012, "dec": 2.21234567890123, "specObjID": 2**62, "subClass": "K5"}
    if columns not in lines:
        cells = (
            [fixed.get(name, round(RNG.uniform(15, 22), 5)) for name in names[1:]]
            for _ in range(1000)
        )
        lines[columns] = [",".join(map(str, row)).encode() for row in cells]
    after = re.search(r"objID > (\d+)", sql)
    start = int(after[1]) + 1 - FIRST_ID if after else 0
    page = range(start, min(start + int(top), rows))
    body = (b"%d,%s\n" % (FIRST_ID + n, lines[columns][n % 1000]) for n in page)
    return b"".join([f"#Table1\n{','.join(names)}\n".encode(), *body])


def made_up(layout, rows):
    """Return a catalogue's columns, with rising identifiers and magnitudes near 20."""
    table = Table()
    for name, spec in zip(layout.names(), layout.columns.values(), strict=True):
        values = RNG.uniform(0.1, 0.4, rows) + (20 if spec.ucd == "phot.mag" else 0)
        table[name] = np.full(rows, b"PSF") if spec.dtype == "U" else values.astype(spec.dtype)
    table.columns[0][:] = FIRST_ID + np.arange(rows)
    return table


def tap_reply(table, form):
    kinds = {"i8": "long", "i4": "int", "i2": "short", "f4": "float", "f8": "double"}
    kinds["S3"] = 'char" arraysize="3'
    fields = "".join(
        f'<FIELD name="{c.name}" datatype="{kinds[c.dtype.str[1:]]}"/>' for c in table.itercols()
    )
    if form == "TABLEDATA":
        cells = zip(*(column.astype(str).tolist() for column in table.itercols()), strict=True)
        data = "".join(f"<TR><TD>{'</TD><TD>'.join(row)}</TD></TR>\n" for row in cells)
    else:
        nulls = "nulls", "u1", -(-len(table.columns) // 8)
        records = np.zeros(len(table), [nulls, ("row", table.dtype.newbyteorder(">"))])
        records["row"] = table.as_array()
        data = (
            f"<STREAM encoding='base64'>\n{base64.encodebytes(records.tobytes()).decode()}</STREAM>"
        )
    return (
        '<?xml version="1.0"?><VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">'
        f'<RESOURCE type="results"><TABLE>{fields}<DATA><{form}>{data}</{form}></DATA></TABLE>'
        "</RESOURCE></VOTABLE>"
    ).encode()


class Replay(BaseHTTPRequestHandler):
    """The path's first part is the number of rows, and its second a VOTable form."""

    replies = {}  # noqa: RUF012

    def do_GET(self):
        target = urlsplit(self.path)
        self.send(
            skyserver_reply(dict(parse_qsl(target.query))["cmd"], int(target.path.split("/")[1]))
        )

    def do_POST(self):
        request = unquote_plus(self.rfile.read(int(self.headers["Content-Length"])).decode())
        _, rows, form, *_ = self.path.split("/")
        is_vizier = "viz-bin" in self.path
        layout = PANSTARRS if is_vizier else next(n for n in LAYOUTS if n.tap_name in request)
        is_last_page = f"({layout.names()[0]} >" in request
        key = self.path, layout.tap_name, is_last_page
        if key not in self.replies:
            table = made_up(layout, int(rows))[-1 if is_last_page else 0 :]
            table.rename_columns(
                layout.names(), layout.cds_names() if is_vizier else layout.names()
            )
            self.replies[key] = tap_reply(table, form)
        self.send(self.replies[key])

    def send(self, body):
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def astroquery_pages(url, sql):
    """Page by key, keep each object's nearest WISE match, and stack."""
    pages, condition = [], ""
    with conf.set_temp("skyserver_baseurl", url):
        while not pages or len(pages[-1]) == 50_000:
            query = sql.replace(" ORDER", f"{condition} ORDER")
            page = SDSS.query_sql(query, data_release=16, cache=False)
            if page is None:
                break
            pages.append(page)
            condition = f" {'AND' if 'WHERE' in sql else 'WHERE'} p.objID > {page['objID'][-1]}"
    table = vstack(pages)
    table.sort(["objID", "match_dist"])
    return unique(table, "objID")


def validation_script(table):
    """The chi-square by NumPy's batched solver, and the statistics by Table.group_by."""
    names = "parallax", "pmra", "pmdec"
    scaled = np.column_stack([table[name] / table[f"{name}_error"] for name in names])
    correlation = np.tile(np.eye(3), (len(table), 1, 1))
    for i, j in (0, 1), (0, 2), (1, 2):
        correlation[:, i, j] = correlation[:, j, i] = table[f"{names[i]}_{names[j]}_corr"]
    chi_square = np.sum(scaled * np.linalg.solve(correlation, scaled[..., None])[..., 0], axis=1)
    kept = table[("class_pred", *names)]
    kept["moving"] = stats.norm.isf(stats.chi2.sf(chi_square, 3) / 2) > 5
    kept["bin"] = np.floor(table["phot_g_mean_mag"])
    groupings = kept.group_by("class_pred").groups, kept.group_by(["class_pred", "bin"]).groups
    return [groups.aggregate(f) for groups in groupings for f in (np.mean, np.median, np.std)]


def cones(url):
    for rows in (1_000, 40_000):
        sql = archives.sdss(*CONE, url=f"{url}/{rows}").meta["AS_QUERY"]
        compare(
            f"SDSS cone, {rows:,} rows",
            lambda rows=rows: archives.sdss(*CONE, url=f"{url}/{rows}"),
            lambda rows=rows, sql=sql: astroquery_pages(f"{url}/{rows}", sql),
        )
    for rows, form in (1_000, "BINARY2"), (20_000, "BINARY2"), (20_000, "TABLEDATA"):
        tap = f"{url}/{rows}/{form}"
        adql = archives.gaia(*CONE, url=tap).meta["AS_QUERY"]
        compare(
            f"Gaia cone, {rows:,} rows of {form}",
            lambda tap=tap: archives.gaia(*CONE, url=tap),
            lambda tap=tap, adql=adql: pyvo.dal.TAPService(tap).run_sync(adql).to_table(),
        )


def astroquery_cone(url):
    class LocalVizier(VizierClass):
        def _server_to_url(self, return_type="votable"):  # astroquery's own is always https.
            return url

    vizier = LocalVizier(columns=PANSTARRS.cds_names(), row_limit=-1)
    center = SkyCoord(*CONE[0], unit=u.deg)
    return vizier.query_region(center, radius=CONE[1], catalog=PANSTARRS.cds_name, cache=False)[0]


def surveys(url):
    for rows in (1_001, 20_001):  # A round count would look like a service's cap.
        tap = f"{url}/{rows}/TABLEDATA"
        for name, release in ("legacy", 10), ("des", 2), ("panstarrs", 2):
            ours = partial(getattr(archives, name), *CONE, release=release, url=tap)
            adql = ours().meta["AS_QUERY"]
            compare(
                f"{name} cone by TAP, {rows:,} rows",
                ours,
                lambda tap=tap, adql=adql: pyvo.dal.TAPService(tap).run_sync(adql).to_table(),
            )
        vizier = f"{tap}/viz-bin/votable"
        ours = partial(archives.panstarrs, *CONE, url=vizier)
        assert len(ours()) == len(astroquery_cone(vizier)) == rows
        compare(f"panstarrs cone at VizieR, {rows:,} rows", ours, partial(astroquery_cone, vizier))


def command(url):
    with tempfile.TemporaryDirectory() as folder:
        url, path = f"{url}/40000", f"{folder}/cone.fits"
        sql = archives.sdss(*CONE, url=url).meta["AS_QUERY"]
        script = (
            f"from astroquery.sdss import SDSS, conf; conf.skyserver_baseurl = {url!r}\n"
            f"SDSS.query_sql({sql!r}, data_release=16, cache=False).write({path!r}, overwrite=True)"
        )
        words = f"-m astrosheep query sdss --cone 150.1 2.2 1deg {path} --overwrite --url {url}"
        python = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        compare(
            "SDSS cone to a file from the shell, 40,000 rows",
            lambda: python([sys.executable, *words.split()]),
            lambda: python([sys.executable, "-c", script]),
        )


def training(url):
    with tempfile.TemporaryDirectory() as folder:
        path, sql = Path(folder, "set.fits"), archives.training_set(url=f"{url}/1").meta["AS_QUERY"]

        def download(rows):
            return archives.download_training_set(
                "sheep", path, url=f"{url}/{rows}", overwrite=True
            )

        def peak():
            return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"

        print(f"Peak memory before a download: {peak()}")
        for rows in (100_000, 1_000_000):
            written, seconds = timed(lambda rows=rows: download(rows))
            print(f"Training set, {written:,} rows: {seconds:.2f} s, peak memory {peak()}")
        compare(
            "Training set, 100,000 rows",
            lambda: download(100_000),
            lambda: astroquery_pages(f"{url}/100000", sql).write(path, overwrite=True),
            repeats=1,
        )


def validation(_):
    for rows in (100_000, 1_000_000):
        table = made_up(GAIA["EDR3"], rows)
        table["class_pred"] = RNG.choice([b"GALAXY", b"QSO", b"STAR"], rows)
        table["phot_g_mean_mag"] = RNG.uniform(12, 21, rows)
        with np.errstate(all="ignore"):
            compare(
                f"Gaia validation, {rows:,} rows",
                lambda table=table: sky.gaia_validation(table),
                lambda table=table: validation_script(table),
            )


def main():
    parts = {part.__name__: part for part in (training, cones, surveys, command, validation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    with HTTPServer(("127.0.0.1", 0), Replay) as server:
        process = multiprocessing.get_context("fork").Process(target=server.serve_forever)
        process.start()
        try:
            for name in [only] if only else parts:
                parts[name](f"http://127.0.0.1:{server.server_port}")
        finally:
            process.terminate()


if __name__ == "__main__":
    main()
