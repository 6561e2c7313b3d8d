"""Folders that hold one catalogue: as tiles side by side, or as the partitions of HATS."""

import re
import warnings
from pathlib import Path

from astropy.table import Table
from astropy.utils.exceptions import AstropyUserWarning

from ._columns import find_name, list_names
from ._formats import format_of_name, plain_stem, plain_suffix

_PROPERTIES = ("hats.properties", "properties", "collection.properties")
_OTHER_SUFFIXES = re.compile("tbl|ipac|txt|dat|cat|tab|rdb|asc(ii)?|mrt|psv|h5|hdf5?|json")
_NOT_TILES = re.compile(r"(?i)[._]|(read_?me|licen[cs]e|(md5|sha\d*|check)sums?)\b")


def is_hats_folder(path: Path) -> bool:
    """Return whether a path is a HATS catalogue, or a collection of one and its margins."""
    return any((path / name).is_file() for name in _PROPERTIES)


def files_in(folder: Path) -> list[Path]:
    """Return the catalogue files of a folder in the order of their names, which may be none."""
    if is_hats_folder(folder):
        found = (_main_catalogue(folder) / "dataset").glob("Norder=*/**/*")
    else:
        found = folder.glob("*")
    return sorted(filter(_is_tile, found), key=_natural_order)


def _is_tile(path: Path) -> bool:
    is_table = format_of_name(path) or _OTHER_SUFFIXES.fullmatch(plain_suffix(path))
    return bool(is_table) and not _NOT_TILES.match(path.name) and not path.is_dir()


def parts_of(folder: Path) -> list[Path]:
    """Return `files_in` a folder, or raise if there are none or one repeats another."""
    files = files_in(folder)
    if not files:
        raise ValueError(
            f"{folder} is a folder with no FITS, Parquet, VOTable or text table directly in it. "
            f"It has {list_names(sorted(path.name for path in folder.iterdir()))}."
        )
    if not is_hats_folder(folder):
        _warn_of_others(folder, files)
    seen: dict[Path, Path] = {}
    for file in files:
        if (other := seen.setdefault(file.with_name(plain_stem(file)), file)) != file:
            raise ValueError(
                f"{other} and {file} may hold the same rows, which would count twice. "
                "Move one of them out of the folder, or rename it."
            )
    return files


def _warn_of_others(folder: Path, files: list[Path]) -> None:
    others = sorted(set(folder.iterdir()).difference(files))
    if names := [p.name + "/" * p.is_dir() for p in others if not _NOT_TILES.match(p.name)]:
        warnings.warn(
            f"These files in {folder} were not read: {list_names(names)}. Only files directly in a "
            "folder, with the suffix of a table, are part of its catalogue.",
            AstropyUserWarning,
            stacklevel=2,
        )


def hats_properties(folder: Path) -> dict[str, str]:
    """Return the properties of a HATS catalogue. Any other folder has none."""
    return _read_properties(_main_catalogue(folder)) if is_hats_folder(folder) else {}


def with_properties(table: Table, properties: dict[str, str]) -> Table:
    """Give a HATS partition its catalogue's record of a result, and mark its positions."""
    table.meta |= {key: text for key, text in properties.items() if re.search("AS_[A-Z]+$", key)}
    for axis in ("ra", "dec") if properties else ():
        if name := find_name(table.colnames, properties.get(f"hats_col_{axis}", axis)):
            table[name].meta.setdefault("ucd", f"pos.eq.{axis};meta.main")
    return table


def _natural_order(path: Path) -> list[str]:
    """Put part.2 before part.10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part) for part in path.parts]


def _main_catalogue(folder: Path) -> Path:
    if not (folder / "collection.properties").is_file():
        return folder
    return folder / _read_properties(folder).get("hats_primary_table_url", "")


def _read_properties(folder: Path) -> dict[str, str]:
    """Return the entries of a HATS folder's Java properties file."""
    path = next(filter(Path.is_file, map(folder.joinpath, _PROPERTIES)), None)
    if path is None:
        raise ValueError(f"{folder} is named as a HATS catalogue, but has no properties file.")
    text = re.sub(rb"\\([=: #!])|(\\.)", rb"\1\2", path.read_bytes()).decode("unicode_escape")
    return dict(re.findall(r"(?m)^ *([^\s#!=:]+) *[=:] *(.*?)\s*?$", text))
