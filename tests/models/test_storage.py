import dataclasses
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import astrosheep
from astrosheep import Model
from astrosheep._models import storage
from astrosheep._models.model import as_model

SHIPPED_PATH = Path(astrosheep.__file__).parent / "data" / "sdss.sheep"
SHIPPED = SHIPPED_PATH.read_bytes()
MEMBERS = dataclasses.replace(Model.read(SHIPPED_PATH))._members  # In today's format.
TARGETS = json.loads(MEMBERS["model.json"])["populations"]["targets"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "model.sheep"


def rewritten(path, members=None, **manifest):
    """A file with a right checksum, so that only the change is at fault."""
    text = json.dumps(json.loads(MEMBERS["model.json"]) | manifest).encode()
    storage.write_members(MEMBERS | {"model.json": text} | (members or {}), path, overwrite=True)
    return path


def saved(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_the_shipped_model_is_small_and_states_its_mix():
    assert len(SHIPPED) < 1_000_000
    assert Model.read(SHIPPED_PATH).prior == pytest.approx(
        {"GALAXY": 0.6, "QSO": 0.19, "STAR": 0.21}
    )


@given(st.integers(0, len(SHIPPED) - 1))
def test_a_cut_file_is_refused(path, size):
    path.write_bytes(SHIPPED[:size])
    with pytest.raises(ValueError, match="damaged"):
        Model.read(path)


@settings(max_examples=150)
@given(st.integers(-2000, 2000) | st.integers(0, len(SHIPPED) - 1), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(path, place, flip):
    content = bytearray(SHIPPED)
    content[place] ^= flip
    path.write_bytes(content)
    try:
        outcome = Model.read(path).checksum
    except ValueError as error:
        outcome = str(error)
    assert outcome == as_model("sdss").checksum or "damaged" in outcome


def test_a_newer_format_says_to_upgrade(path):
    with pytest.raises(ValueError, match=r"format 4.*Upgrade"):
        Model.read(rewritten(path, format_version=4))


@pytest.mark.parametrize(
    "change",
    [
        {"method": "os"},
        {"inputs": []},
        {"populations": {}},
        {"populations": {"sky": TARGETS}},
        {"populations": {"targets": TARGETS | {"shares": {"GALAXY": -1, "QSO": 0, "STAR": 0}}}},
        {"populations": {"targets": TARGETS | {"counts": {"magnitudes": [1], "log_shares": [1]}}}},
        {"settings": {}},
        {"populations": {"targets": TARGETS | {"ranges": {"magnitudes": [1, 2, 3]}}}},
        {"inputs": [{"name": "u"}]},
        {"members": {"offsets.npy": saved(np.array([print], object))}},
        {"members": {"layers/1.npy": saved(np.zeros((3, 3), "f4"))}},
        {"members": {"layers/1.npy": saved(np.full((64, 64), np.nan, "f4"))}},
        {"members": {"offsets.npy": b"no array"}},
        {"members": {"offsets.npy": saved(np.zeros(3)).replace(b"}", b"(")}},
        {"members": {"model.json": b"[" * 100_000}},
    ],
)
def test_content_that_makes_no_model_is_refused(path, change):
    with pytest.raises(ValueError, match="damaged"):
        Model.read(rewritten(path, **change))


def test_a_layer_past_the_limit_is_refused_before_it_is_run(path):
    rng, (first, second) = np.random.default_rng(0), as_model("sdss").estimator.network.layers[:2]
    shapes = {"layers/0.npy": (5000, first.shape[1]), "layers/1.npy": (len(second), 5000)}
    members = {name: saved(rng.random(shape, "f4")) for name, shape in shapes.items()}
    with pytest.raises(ValueError, match="5,000 units passes the limit of 4,096"):
        Model.read(rewritten(path, members))


def test_our_own_fault_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr("astrosheep._models.population_model.SafeRanges", None)
    with pytest.raises(AttributeError):
        Model.read(SHIPPED_PATH)


@pytest.mark.parametrize(
    "members", [{"zeros": bytes(100_000_000)}, dict.fromkeys(map(str, range(2001)), b"")]
)
def test_limits_of_size_and_count(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (MEMBERS | members).items():
            archive.writestr(name, content)
    with pytest.raises(ValueError, match="limit"):
        Model.read(path)


def test_reading_extracts_nothing(tmp_path):
    (tmp_path / "inner").mkdir()
    path = rewritten(tmp_path / "inner" / "m.sheep", {"../escaped": b"x"})
    Model.read(path)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "m.sheep").write_text("old")
    with pytest.raises(FileExistsError, match="overwrite"):
        Model.read(SHIPPED_PATH).write(tmp_path / "m.sheep")
    assert (tmp_path / "m.sheep").read_text() == "old"
