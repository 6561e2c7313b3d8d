"""Files that would take all of a machine's memory are refused, and awkward ones take little."""

import gzip
import subprocess
import sys

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from astropy.table import Table

from astrosheep.catalog import read, read_chunks, write, write_chunks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's record of memory")

PRIMARY = fits.PrimaryHDU().header.tostring().encode()
FIELD = b'<VOTABLE><RESOURCE><TABLE><FIELD name="a" datatype="%s" arraysize="%s"/>'
ROWS = b"<DATA><TABLEDATA>%s</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>"
ECSV = b"# %%ECSV 1.0\n# ---\n# datatype:\n"
ECSV += b"# - {name: a, datatype: string, subtype: 'float64[%s]'}\na\n"
#: How a file begins, what it then repeats for a gigabyte, and why it is refused.
FILES = {
    "line": (b"", b"a", "row is over the limit of 16 MB"),
    "later line": (b"a,b\n" + b"1,2\n" * 50, b"1", "row is over the limit of 16 MB"),
    "comments": (b"", b"# a comment of some sort, again\n", "header is over the limit of 8 MB"),
    "columns": (b"a," * 30_000 + b"a\n", b"", "limit of 20,000 columns"),
    "ecsv": (b"# %ECSV 1.0\n", b"# - {name: a, datatype: int64}\n", "header is over the limit"),
    "ipac": (b"|a|\n|i|\n", b"1", "row is over the limit"),
    "json": (b'[{"a": "', b"a", "row is over the limit"),
    "fits": (PRIMARY + b"XTENSION= 'BINTABLE'", b" ", "header is over the limit of 8 MB"),
    "xml header": (b"<VOTABLE><DESCRIPTION>", b"a", "header is over the limit of 8 MB"),
    "xml cell": (FIELD % (b"char", b"*") + b"<DATA><TABLEDATA><TR><TD>", b"a", "row is over"),
    "entity": (b'<!DOCTYPE a [<!ENTITY b "c">]><VOTABLE/>', b"", "XML entity"),
    "arraysize": (FIELD % (b"double", b"30000x30000") + ROWS % b"", b"", "row is over the limit"),
    "text size": (FIELD % (b"char", b"2000000000") + ROWS % b"", b"", "row is over the limit"),
    "empty arrays": (
        FIELD % (b"double", b"2000000") + ROWS % (b"<TR><TD/></TR>" * 200),
        b"",
        "over the limit of 1,000 times",
    ),
    "ecsv array": (ECSV % b"100000,100000" + b'""\n', b"", "row is over the limit"),
    "ecsv arrays": (ECSV % b"1000,1000" + b'""\n' * 500, b"", "over the limit of 1,000 times"),
}


def run(folder, script):
    """Return the lines that a script prints, and its peak memory in MB, under caps on both."""
    capped = (
        "import re, resource\n"
        "resource.setrlimit(resource.RLIMIT_CPU, (120, 120))\n"
        "resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))\n"
        f"from astrosheep.catalog import *\n{script}\n"
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    done = subprocess.run(
        [sys.executable, "-c", capped], cwd=folder, capture_output=True, text=True, check=False
    )
    assert not done.returncode, done.stderr
    *lines, peak = done.stdout.splitlines()
    return lines, int(peak) / 1024


def test_files_over_a_limit_are_refused_in_little_memory(tmp_path):
    for name, (start, repeated, _) in FILES.items():
        member = gzip.compress(repeated * (2**22 // max(len(repeated), 1)), 1)
        (tmp_path / name).write_bytes(gzip.compress(start) + member * 256)
    errors, peak = run(
        tmp_path,
        f"for name in {list(FILES)}:\n    try: print(len(read(name)))\n"
        "    except ValueError as error: print(error)",
    )
    for error, (*_, reason) in zip(errors, FILES.values(), strict=True):
        assert reason in error
    assert peak < 500


def test_small_files_that_decode_to_gigabytes_are_refused(tmp_path):
    rows = 40_000
    repeated = pa.DictionaryArray.from_arrays(
        np.minimum(np.arange(rows) // 99, 1), ["", "x" * 10**5]
    )
    lists = pa.ListArray.from_arrays(np.arange(rows + 1), repeated)
    for name, column in {"text": repeated, "lists": lists}.items():
        pq.write_table(pa.table({"a": column}), tmp_path / name, store_schema=False)
    with pq.ParquetWriter(tmp_path / "numbers", pa.schema({"a": pa.int64()})) as writer:
        for _ in range(80):
            writer.write_table(pa.table({"a": np.zeros(2**20, int)}))
    with h5py.File(tmp_path / "hdf5", "w") as file:
        file.create_dataset("a", (10**9,), "f8", chunks=True)
    cards = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2, "NAXIS1": 8, "NAXIS2": 6000}
    cards |= {"PCOUNT": 10**6, "GCOUNT": 1, "TFIELDS": 1, "TFORM1": "PB"}
    data = np.array([10**6, 0] * 6000, ">i4").tobytes() + bytes(10**6)
    (tmp_path / "heap").write_bytes(PRIMARY + fits.Header(cards).tostring().encode() + data)
    errors, peak = run(
        tmp_path,
        "for name in 'text', 'lists', 'numbers', 'hdf5', 'heap':\n"
        "    for call in read, lambda name: next(read_chunks(name)):\n"
        "        try: print(name, len(call(name)))\n"
        "        except ValueError as error: print(error)",
    )
    assert [error for error in errors if "over the limit of 1,000 times" not in error] == []
    assert peak < 500


def test_one_long_cell_does_not_shrink_every_chunk(tmp_path):
    rows = "19.5,a\n" * 20_000
    (path := tmp_path / "in.csv").write_text(f"r,note\n{rows}20.5,{'x' * 50_000}\n{rows}")
    write_chunks(read_chunks(path), saved := tmp_path / "out.parquet")
    assert pq.read_metadata(saved).num_row_groups < 20
    for (chunk,) in read_chunks(path), read_chunks(saved):
        assert sorted(set(map(len, chunk["note"]))) == [1, 50_000]
    with pytest.raises(ValueError, match="'note' has a cell of 50,000 characters"):
        write_chunks(read_chunks(path), tmp_path / "out.fits")


@pytest.mark.parametrize("limit", [500, 300_000])
def test_a_full_disk_under_hdf5_is_one_error(tmp_path, limit):
    lines, _ = run(
        tmp_path,
        "import astrosheep, h5py\n"
        "result = astrosheep.redshift_pdf(astrosheep.simulate(1500))\n"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))\n"
        "try: astrosheep.write_qp(result, 'pz.hdf5')\n"
        "except OSError as error: print(error)",
    )
    assert lines == ["[Errno 27] File too large: 'pz.hdf5'"]
    assert not list(tmp_path.iterdir())


def test_a_fits_header_that_claims_more_rows_than_the_file_has(tmp_path):
    write(Table({"a": [1.5]}), path := tmp_path / "t.fits")
    cards = [fits.Card("NAXIS2", rows).image.encode() for rows in (1, 10**15)]
    path.write_bytes(path.read_bytes().replace(*cards))
    with pytest.raises(ValueError, match="ends before its last row"):
        read(path)


def test_a_row_that_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(ValueError, match="row is over the limit"):
        write(Table({"a": np.zeros((1, 2**21 + 1))}), tmp_path / "t.fits")
    assert not list(tmp_path.iterdir())


def test_a_long_line_under_the_limit(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n" + "1,x\n" * 50 + f"2,{'y' * 3_000_000}\n")
    assert len(read(path)["b"][-1]) == 3_000_000


def test_one_long_cell_takes_little_memory(tmp_path):
    (tmp_path / "in.csv").write_text("r,note\n" + "19.5,a\n" * 200_000 + f"20.5,{'x' * 1000}\n")
    lines, peak = run(
        tmp_path,
        "write(read('in.csv'), 'a.parquet'); write_chunks(read_chunks('in.csv'), 'b.csv')\n"
        "for name in 'a.parquet', 'b.csv': print(len(read(name)), len(read(name)['note'][-1]))",
    )
    assert lines == ["200001 1000"] * 2
    assert peak < 500


def test_wide_parquet_rows_take_little_memory(tmp_path):
    pdf = pa.FixedSizeListArray.from_arrays(np.zeros(100_000 * 300, "f4"), 300)
    pq.write_table(pa.table({"z_pdf": pdf}), tmp_path / "in.parquet")
    lines, peak = run(
        tmp_path,
        "write_chunks(read_chunks('in.parquet'), 'out.parquet'); print(count_rows('out.parquet'))",
    )
    assert lines == ["100000"]
    assert peak < 500
