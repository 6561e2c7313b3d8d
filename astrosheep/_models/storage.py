"""The model file: a zip archive of JSON, arrays and the boosters' own formats.

It is read in memory, so nothing in it is ever extracted or run.
"""

import hashlib
import io
import json
import math
import os
import tokenize
import zipfile
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from ..catalog._atomic import atomic_path
from ..catalog._formats import format_of_name
from ..photometry._inputs import Input
from ..photometry._recognition import MAX_INPUTS
from .estimator import Parts
from .migrations import upgrade

FORMAT_VERSION = 3
MANIFEST = "model.json"
MAX_MEMBERS = 2000
MAX_BYTES = 4 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
MAX_EXPANSION = 200  # Unpacked bytes for each byte of file. Real models stay under 20.

_FORMAT = "astrosheep model"
_INPUT_FIELDS = {item.name for item in fields(Input)}
# What a wrong value or shape, a missing entry or a broken array header raises. Other exceptions
# are our own faults, and are not blamed on the file.
DAMAGE = (ValueError, LookupError, SyntaxError, tokenize.TokenError)
_ZIP_DAMAGE = (*DAMAGE, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)

Members = dict[str, bytes]


def pack(manifest: dict[str, Any], parts: Parts) -> Members:
    """Return the archive's members, which are the same bytes for the same model."""
    header = {"format": _FORMAT, "format_version": FORMAT_VERSION}
    manifest = manifest | {"inputs": [asdict(item) for item in manifest["inputs"]]}
    members = {MANIFEST: json.dumps(header | manifest, indent=1).encode()}
    for name, part in parts.items():
        if isinstance(part, bytes):
            members[name] = part
        else:
            buffer = io.BytesIO()
            np.save(buffer, part, allow_pickle=False)
            members[f"{name}.npy"] = buffer.getvalue()
    return members


def unpack(members: Members) -> tuple[dict[str, Any], Parts]:
    """Undo `pack`, and bring an older format up to date."""
    parts: Parts = {}
    for name, content in members.items():
        if name.endswith(".npy"):
            parts[name.removesuffix(".npy")] = _read_array(content)
        elif name != MANIFEST:
            parts[name] = content
    manifest = json.loads(members[MANIFEST])
    inputs = manifest["inputs"]
    if not (isinstance(inputs, list) and all(isinstance(item, dict) for item in inputs)):
        raise ValueError("it lists no inputs")
    upgrade(manifest, parts)
    if len(inputs) > MAX_INPUTS or any(item.keys() != _INPUT_FIELDS for item in inputs):
        raise ValueError(f"its inputs are over {MAX_INPUTS}, or not described as ours are")
    return manifest | {"inputs": tuple(Input(**item) for item in inputs)}, parts


def _read_array(content: bytes) -> np.ndarray:
    """Read an array, unless its header asks for more memory than its bytes could fill."""
    np.lib.format.read_magic(stream := io.BytesIO(content))
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize > len(content):
        raise ValueError("an array is cut short")
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


def checksum(members: Members) -> str:
    """Return 16 hexadecimal digits that identify a model's content."""
    digests = (name.encode() + hashlib.sha256(members[name]).digest() for name in sorted(members))
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def write_members(members: Members, path: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Write an archive, with its checksum as the zip comment."""
    _check_size(len(members), sum(map(len, members.values())), MAX_BYTES)
    with (
        atomic_path(path, overwrite=overwrite) as temporary,
        zipfile.ZipFile(temporary, "w") as out,
    ):
        out.comment = checksum(members).encode()
        for name, content in members.items():
            out.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def check_model_name(path: str | os.PathLike[str]) -> None:
    """Refuse to put a model where a catalogue is, as when a command's last name is forgotten."""
    path = Path(path).expanduser()
    if format_of_name(path) or (
        path.is_file() and path.suffix != ".sheep" and not zipfile.is_zipfile(path)
    ):
        raise ValueError(
            f"{path} looks like a catalogue, not a model. End with a name such as mine.sheep."
        )


def read_members(path: str | os.PathLike[str]) -> Members:
    """Read an archive, and check its size, its version and its checksum."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                listed = archive.infolist()
                room = min(MAX_BYTES, MAX_EXPANSION * os.fstat(file.fileno()).st_size)
                _check_size(len(listed), sum(member.file_size for member in listed), room)
                _check_size(1, archive.getinfo(MANIFEST).file_size, MAX_MANIFEST_BYTES)
                members = {member.filename: _read_member(archive, member) for member in listed}
            manifest = json.loads(members[MANIFEST])
            version = manifest["format_version"] if isinstance(manifest, dict) else None
            if not isinstance(version, int) or manifest["format"] != _FORMAT or version < 1:
                raise ValueError("its manifest is not one of ours")
            if version <= FORMAT_VERSION and archive.comment != checksum(members).encode():
                raise ValueError("its content does not match its checksum")
        except _ZIP_DAMAGE as error:
            raise damaged(path, error) from None
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has model format {version}, from a newer astrosheep; this one reads up to "
            f"format {FORMAT_VERSION}. Upgrade astrosheep."
        )
    return members


def damaged(path: object, error: Exception) -> ValueError:
    """Return the error for a file that cannot be used as a model."""
    return ValueError(f"{path} is damaged, or is not an astrosheep model file: {error}.")


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack no more than the size that a member declares."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename!r} has an unknown compression")
    with archive.open(member) as content:
        return content.read(member.file_size)


def _check_size(count: int, size: int, room: int) -> None:
    if count > MAX_MEMBERS or size > room:
        raise ValueError(
            f"{count:,} members of {size:,} bytes in all pass the limit of a model file, "
            f"here {MAX_MEMBERS:,} members and {room:,} bytes"
        )
