"""Archives on loopback, which run the queries that they get and refuse what the real ones would.

Every reply is made up. Each class names the source of its rules.
"""

import csv
import email
import io
import re
import sqlite3
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import sqlglot
from astropy.coordinates import angular_separation
from astropy.table import Table

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def error_page(reason):
    return (
        "<html><head>\n<title>Skyserver Error</title><style>p {color: red}</style></head>\n"
        f"<body><h1>SQL returned the following error:</h1>\n<p>{reason}</p></body>"
    ).encode()


ERROR_PAGE = error_page("The database is resting")


def separation(ra, dec, other_ra, other_dec):
    return np.degrees(angular_separation(*map(np.radians, (ra, dec, other_ra, other_dec))))


class Mock:
    """A server. ``faults`` maps a request's number, or "all", to a reply or a call for one.

    A query runs out of time if it finds over ``max_found`` rows, however few it asks for.
    """

    path = ""
    cap = 500_000

    def __init__(
        self, tables, *, cap=None, marks_overflow=True, max_request=None, max_found=np.inf
    ):
        self.cap, self.marks_overflow, self.max_request = (
            cap or self.cap,
            marks_overflow,
            max_request,
        )
        self.max_found, self.lock = max_found, threading.Lock()
        self.faults, self.requests, self.times = {}, [], []
        self.tables = tables
        self.database = sqlite3.connect(":memory:", check_same_thread=False)
        self.database.create_function("separation", 4, separation)
        self.database.create_collation("digits", lambda a, b: (int(a) > int(b)) - (int(a) < int(b)))
        for schema in {"TAP_UPLOAD", *(name.split(".")[0] for name in tables if "." in name)}:
            self.database.execute(f"ATTACH ':memory:' AS {schema}")
        for name, table in tables.items():
            self.load(name, table)
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, content, *extra = mock.respond(self.path, self.headers, body)
                self.send_response(status)
                for header in {"Content-Length": len(content), **dict(*extra)}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.handle_error = lambda *_: None  # A client that timed out has hung up.
        self.url = f"http://127.0.0.1:{self.server.server_port}{self.path}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
        self.database.close()

    def load(self, name, table):
        name = f'"{name}"' if "/" in name else name
        # specObjID is numeric(20), beyond SQLite's integers.
        columns = ", ".join(table.colnames).replace("specObjID", "specObjID TEXT COLLATE digits")
        self.database.execute(f"DROP TABLE IF EXISTS {name}")
        self.database.execute(f"CREATE TABLE {name} ({columns})")
        rows = zip(*(column.tolist() for column in table.itercols()), strict=True)
        marks = ",".join("?" * len(table.columns))
        self.database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)

    def respond(self, target, headers, body):
        self.times.append(time.monotonic())
        self.requests.append(fields := self.fields(target, headers, body))
        if fault := self.faults.get(len(self.requests), self.faults.get("all")):
            return fault() if callable(fault) else fault
        if self.max_request and len(target) + len(body) > self.max_request:
            return 413, b"The request is over this server's size"
        with self.lock:
            return self.answer(urlsplit(target), fields)

    def fields(self, target, headers, body):
        if "multipart" in headers.get("Content-Type", ""):
            head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
            parts = email.message_from_bytes(head + body).get_payload()
            return {
                p.get_param("name", header="content-disposition"): p.get_payload() for p in parts
            }
        return dict(parse_qsl(urlsplit(target).query or body.decode()))

    def run(self, sql):
        (statement,) = sqlglot.transpile(sql, read="tsql", write="sqlite")
        cursor = self.database.execute(statement)
        return [column[0] for column in cursor.description], cursor.fetchall()

    def votable(self, table, names, rows, cap):
        """Return rows as a VOTable, typed as the table's columns of those names are."""
        kinds = {"f": 'datatype="double"', "i": 'datatype="long"'}
        fields = ""
        for name in names:
            column = table[name] if name in table.colnames else np.zeros(0)
            kind = kinds.get(column.dtype.kind, 'datatype="char" arraysize="*"')
            ucd = getattr(column, "meta", {}).get("ucd")
            # Gaia's fields have an ID that differs from their name.
            fields += f'<FIELD name="{name}" ID="{name.upper()}" {kind}'
            fields += f' ucd="{ucd}"/>' if ucd else "/>"
        cells = (("" if cell is None else escape(str(cell)) for cell in row) for row in rows[:cap])
        data = "".join(f"<TR><TD>{'</TD><TD>'.join(row)}</TD></TR>\n" for row in cells)
        overflow = status("OVERFLOW") if len(rows) > cap and self.marks_overflow else ""
        table = f"<TABLE>{fields}<DATA><TABLEDATA>{data}</TABLEDATA></DATA></TABLE>"
        return 200, document(status("OK") + table + overflow)


def status(value, reason=""):
    return f"<INFO name='QUERY_STATUS' value={quoteattr(value)}>{escape(reason)}</INFO>"


def document(content):
    return (
        '<?xml version="1.0"?>\n<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">'
        f'<RESOURCE type="results">{content}</RESOURCE></VOTABLE>'
    ).encode()


class SkyServer(Mock):
    """After SkyServer's ResponseREST.cs, Web.config, spExecuteSQL and spNearby.sql."""

    null = "null"
    minute = 60
    functions = (
        ("fGetNearbyObjEq", "PhotoPrimary", "objID"),
        ("fGetNearbyObjAllEq", "PhotoObjAll", "objID"),
        ("fGetNearbySpecObjEq", "SpecObj", "specObjID"),
    )

    def __init__(self, tables, **limits):
        super().__init__(tables, **limits)
        self.releases = []
        self.database.executescript(
            "CREATE VIEW PhotoPrimary AS SELECT * FROM PhotoObjAll WHERE mode = 1;"
            "CREATE VIEW SpecObj AS SELECT * FROM SpecObjAll WHERE sciencePrimary = 1;"
            "CREATE VIEW SpecPhoto AS SELECT * FROM SpecPhotoAll "
            "WHERE sciencePrimary = 1 AND mode = 1;"
        )

    def answer(self, target, fields):
        path = re.fullmatch(r"/dr(1[5-8])/en/tools/search/x_results\.aspx", target.path)
        if not path or len(target.query) > 8192 or fields["searchtool"] != "SQL":
            return 404, b"Not found"
        second_hop = "&".join(f"{key}={quote(value, safe='')}" for key, value in fields.items())
        if len(second_hop) > 8192:
            return 200, error_page("The query string exceeds maxQueryStringLength")
        self.releases.append(int(path[1]))
        sql = fields["cmd"].strip()
        top = re.match(r"SELECT TOP (\d+)", sql)
        try:
            if sum(moment > self.times[-1] - self.minute for moment in self.times) > 60:
                raise ValueError("Maximum 60 queries allowed per minute")
            if not sql.startswith("SELECT ") or re.search(r";|[^(]SELECT|\b(sp|xp|fn|ms|dt)_", sql):
                raise ValueError("Not one plain SELECT")
            if top and not 1 <= int(top[1]) <= 500_000:
                raise ValueError("Limit is 500000 rows")
            sqlglot.parse_one(sql, read="tsql")
            if re.search(r"WHERE.*\.(ra|dec)\b", sql):  # This would pass by the spatial index.
                raise TimeoutError
            names, rows = self.run(re.sub(r"(specObjID > )(\d+)", r"\1'\2'", self.search(sql)))
            if len(rows) > self.max_found:
                raise TimeoutError
        except TimeoutError:
            return 200, error_page("Execution Timeout Expired")
        except (ValueError, sqlite3.Error, sqlglot.ParseError) as error:
            names, rows = ["error_message"], [[f"error: {error}"]]
        text = io.StringIO()
        cells = ([self.null if cell is None else cell for cell in row] for row in rows[: self.cap])
        csv.writer(text).writerows([["#Table1"], names, *cells])
        return 200, text.getvalue().encode()

    def search(self, sql):
        """Run a query's spatial function, and put the table of what it finds in its place."""
        circle = rf"\(({NUMBER}),({NUMBER}),({NUMBER})\)"
        for function, view, key in self.functions:
            listed = r"\(VALUES [-\d.,()]+\) AS (\w+)\((\w+),(\w+),(\w+)\) CROSS APPLY "
            many = rf"{listed}dbo\.{function}\(\1\.\2,\1\.\3,\1\.\4\)"
            if call := re.search(many, sql) or re.search(rf"dbo\.{function}{circle}", sql):
                rows = self.database.execute(f"SELECT {key}, ra, dec FROM {view}").fetchall()
                at = np.reshape([row[1:] for row in rows], (-1, 2)).T
                found = [
                    rows[n][0]
                    for ra, dec, arcmin in np.array(re.findall(circle, call[0]), float)
                    for n in np.flatnonzero(60 * separation(ra, dec, *at) < arcmin)
                ]
                if len(found) > self.max_found:
                    raise TimeoutError
                self.load("found", Table({key: found}))
                return sql.replace(call[0], "found")
        return sql


class Tap(Mock):
    """Standard ADQL with no uploads. It stands for ESO, and for VizieR's TAP service."""

    path = "/tap"
    geometry = (
        r"CONTAINS\(POINT\('ICRS', ?([\w.]+, ?[\w.]+)\), ?"
        rf"CIRCLE\('ICRS', ?({NUMBER}, ?{NUMBER}|[\w.]+, ?[\w.]+), ?({NUMBER})\)\) ?= ?1"
    )

    def answer(self, target, fields):
        asked = target.path, fields["REQUEST"], fields["LANG"]
        if asked != (f"{self.path}/sync", "doQuery", "ADQL"):
            return 404, b"Not found"
        adql = fields["QUERY"]
        try:
            self.accept(adql, fields)
            names, rows = self.run(re.sub(self.geometry, r"separation(\1,\2) <= \3", adql))
        except (ValueError, sqlite3.Error, sqlglot.ParseError) as error:
            return 400, document(status("ERROR", str(error)))
        maxrec = min(self.cap, int(fields.get("MAXREC", 2000)))
        # A region is searched whole before it is sorted. A plain table is read along its key.
        if len(rows if re.search(self.geometry, adql) else rows[:maxrec]) > self.max_found:
            return 408, document(status("ERROR", "Job timeout/aborted."))
        table = self.tables[re.search(r'FROM (?:TAP_UPLOAD[^,]*, )?"?([^ "]+)', adql)[1]]
        return self.votable(table, names, rows, maxrec)

    def accept(self, adql, fields):
        """Raise ValueError for a query that the service would refuse."""
        if "UPLOAD" in fields:
            raise ValueError("Uploads are not allowed")


class Gaia(Tap):
    """ESA's quota of rows for an anonymous user; ``max_found`` stands for its quota of time."""

    cap = 50_000

    def accept(self, adql, fields):
        super().accept(adql, fields)
        if int(fields.get("MAXREC", 0)) > Gaia.cap:
            raise ValueError("Anonymous users may have 50000 rows")


class Irsa(Tap):
    """After init_query.cxx of libadql: one geometry, first, and then a condition in brackets."""

    def accept(self, adql, fields):
        where = rf" WHERE {self.geometry}( AND \((?!.*CONTAINS).*\))?"
        if not re.fullmatch(rf"SELECT [\w., ]+ FROM [\w., ]+({where})?( ORDER BY \w+)?", adql):
            raise ValueError("UsageFault: Invalid or unsupported ADQL query string")
        if "UPLOAD" in fields:
            name, part = fields["UPLOAD"].split(",param:")
            upload = Table.read(io.BytesIO(fields[part].encode()), format="votable")
            self.load(f"TAP_UPLOAD.{name}", upload)
        elif "TAP_UPLOAD" in adql:
            raise ValueError("No table was uploaded")


class DataLab(Tap):
    """Q3C's functions in place of ADQL's geometry, as in public queries to Astro Data Lab."""

    geometry = rf"'t' = Q3C_RADIAL_QUERY\((\w+, \w+), ({NUMBER}, {NUMBER}), ({NUMBER})\)"


class Mast(Tap):
    """100,000 rows at most, one circle in a query, and names in lower case."""

    path = "/vo-tap/api/v0.1/ps1_dr2"
    cap = 100_000

    def accept(self, adql, fields):
        super().accept(adql, fields)
        if adql.count("CONTAINS") > 1:
            raise ValueError("Only one geometric constraint is supported")

    def votable(self, table, names, rows, cap):
        status, body = super().votable(table, names, rows, cap)
        return status, re.sub(rb'<FIELD name="\w+"', lambda m: b"<FIELD" + m[0][6:].lower(), body)


class Sesame(Mock):
    """CDS's name resolver in its plain text form. ``names`` has positions by name."""

    path = "/cgi-bin/nph-sesame/"

    def __init__(self, names):
        super().__init__({})
        self.names = names

    def answer(self, target, fields):
        if target.path != f"{self.path}SNV":
            return 404, b"Not found"
        name = unquote(target.query)
        if name not in self.names:
            return 200, f"# {name}\t#Q1\n#! *** Nothing found *** \n".encode()
        return 200, "# {}\t#Q1\n%J {:.7f} {:+.7f} = 08 51\n".format(
            name, *self.names[name]
        ).encode()


class XMatch(Mock):
    """Gives every pair, the farthest first."""

    path = "/xmatch/api/v1/sync"

    def answer(self, target, fields):
        radius, table = float(fields["distMaxArcsec"]), self.tables[fields["cat2"][7:]]
        if target.path != self.path or radius > 180 or fields["RESPONSEFORMAT"] != "votable":
            return 400, document(status("ERROR", "Bad parameters"))
        upload, rows = csv.DictReader(io.StringIO(fields["cat1"])), []
        sources = list(zip(*(column.tolist() for column in table.itercols()), strict=True))
        ra, dec = (np.asarray(column) for column in table.columns[1:3].values())
        for row in upload:
            position = float(row[fields["colRA1"]]), float(row[fields["colDec1"]])
            distance = 3600 * separation(*position, ra, dec)
            near = sorted(np.flatnonzero(distance <= radius), key=lambda n: -distance[n])
            rows += [(distance[n], *row.values(), *sources[n]) for n in near]
        if len(rows) > self.max_found:
            return 504, b"Gateway Time-out"
        return self.votable(table, ["angDist", *upload.fieldnames, *table.colnames], rows, self.cap)


class Vizier(Mock):
    """Sends no table when nothing is found."""

    path = "/viz-bin/votable"

    def fields(self, target, headers, body):
        return dict(line.partition("=")[::2] for line in body.decode().splitlines())

    def answer(self, target, fields):
        if target.path != self.path:
            return 404, b"Not found"
        table = self.tables[fields["-source"]]
        center = map(float, re.fullmatch(r"([\d.]+)([-+][\d.]+)", fields["-c"]).groups())
        ra, dec = (np.asarray(column) for column in table.columns[1:3].values())
        inside = table[separation(*center, ra, dec) <= float(fields["-c.rd"])]
        if len(inside) > self.max_found:
            return 504, b"Gateway Time-out"
        if not len(inside):
            return 200, document("")
        names = [name for name in fields["-out"].split(",") if name in table.colnames]
        rows = list(zip(*(inside[name].tolist() for name in names), strict=True))
        most = fields.get("-out.max", "50")
        return self.votable(table, names, rows, self.cap if most == "unlimited" else int(most))
