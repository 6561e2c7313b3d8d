import subprocess
import sys
from pathlib import Path

import pytest

from astrosheep._keys import KEYS

pytest.importorskip("sphinx")


def test_references_are_made_and_only_broken_links_are_reported(tmp_path):
    extensions = Path(__file__).parents[1] / "docs" / "_extensions"
    (tmp_path / "conf.py").write_text(
        f"import sys; sys.path.insert(0, {str(extensions)!r})\n"
        "extensions = ['reference_tables', 'resolve_links']\n"
        "nitpicky, default_role = True, 'py:obj'\n"
    )
    (tmp_path / "index.rst").write_text(
        "Title\n=====\n\n.. py:function:: astrosheep.select\n\n"
        "`select` `astropy.table.Table.read` `pathlib.Path` `astropy.table.Tabel` `selekt`\n\n"
        ".. metadata-keys:: result\n\n.. metadata-keys:: other\n\n.. command-reference::\n"
    )
    command = [sys.executable, "-m", "sphinx", "-qW", "--keep-going", tmp_path, tmp_path / "html"]
    build = subprocess.run(command, capture_output=True, text=True, check=False)
    broken = [line.split("not found: ")[-1].split()[0] for line in build.stderr.splitlines()]
    assert (build.returncode, broken) == (1, ["astropy.table.Tabel", "selekt"])
    page = (tmp_path / "html" / "index.html").read_text()
    assert "api/astropy.table.Table.html#astropy.table.Table.read" in page
    assert all(word in page for word in [*KEYS, "command-query-sdss", "--completeness"])
