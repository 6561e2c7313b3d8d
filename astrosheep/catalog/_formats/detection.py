"""Detect a file's format from how it begins, whatever it is named."""

import fnmatch
import re
from pathlib import Path

from . import COMPRESSIONS
from .request import Request

# The first that matches wins. Those with "ascii" in their name are parsed by Astropy.
_BEGINNINGS = {
    "fits": rb"SIMPLE  =",
    "parquet": rb"PAR1",
    "hdf5": rb"\x89HDF",
    "ecsv": rb"\s*# %ECSV",
    "votable": rb"(?s)\s*(<.*)?<(\w+:)?VOTABLE",
    "ascii.html": rb"(?si)\s*(?=<)(?=.*<table).*<th\b",
    "json": rb'\s*(\[\s*[\[{\]]|\{\s*")',
    "ascii.latex": rb"(?s)\s*(?=[\\%]).*\\begin\{tabular",
    "ascii.aastex": rb"(?s)\s*(?=[\\%]).*\\begin\{deluxetable",
    "ascii.ipac": rb"\s*+(\\.*\s*+)++(\||\\?$)|\s*+\|.*\|\s*\n\|[- ]*(?i:char|int|long|real|doub"
    rb"|float|date|[cildfr])[a-z]*[- ]*\|",
    "ascii.daophot": rb"#K +\w+ *=|#N +\w.*\n#U ",
    "ascii.sextractor": rb"# +1 \w+.*\n# +\d+ \w+",
    "ascii.cds": rb"(?s)(?!#).*?(^|\n) *Byte-by-byte Description",
    "ascii": rb" *(?:[^\s,;|'#]++ +)*+'[^'\n,]+ [^'\n,]+'\s",  # Names within single quotes.
}
# Where cells hold spaces, only a rule shows where they end.
_RULED = {
    "ascii.fixed_width_two_line": rb'[^\t\n"#]*\n(?=.*---) *-+( +-+)+\s*\n',
    "ascii.rst": rb" *=+( +=+)+\s*\n",
}


def format_of_content(request: Request) -> str:
    """Return the format of a file, which is "csv" for any other text."""
    with request.open() as stream:
        start = stream.read(2**18).removeprefix(b"\xef\xbb\xbf")
    for format, beginning in _BEGINNINGS.items():
        if re.match(beginning, start):
            return format
    if start.lstrip().startswith(b"<"):
        raise ValueError("it is a web page or other XML, not a VOTable. Download it again")
    if start.startswith(b"\x1f\x9d"):
        raise ValueError("it was packed by Unix compress. Unpack it with gunzip")
    lines = [line for line in start.splitlines()[:40] if line.strip() and b"#" not in line]
    if len({len(line.split()) for line in lines}) > 1:
        for format, beginning in _RULED.items():
            if re.match(beginning, start):
                return format
    return "ascii.cds" if cds_readme(request.path) else "csv"


def cds_readme(path: Path) -> Path | None:
    """Return the ReadMe beside a file from CDS, if it has one that describes its columns."""
    if not (readme := path.with_name("ReadMe")).is_file():
        return None
    lists = re.findall(r"(?i)Byte-by-byte Description of file: *(.*)", readme.read_text("latin-1"))
    name = path.stem if path.suffix in COMPRESSIONS else path.name
    patterns = " ".join(lists).replace(",", " ").split()
    return readme if any(fnmatch.fnmatch(name, pattern) for pattern in patterns) else None
