"""The choice of device, with stand-ins for a GPU."""

import pytest

import astrosheep
from astrosheep._models import devices

torch = pytest.importorskip("torch")


@pytest.fixture
def old_gpu(monkeypatch):
    """A GPU that torch lists, and has no kernels for."""

    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nand so on")

    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(devices, "_gpu_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)


def test_auto_falls_back_from_a_gpu_with_no_kernels(old_gpu):
    assert devices.choose_device("auto", gpu_pays=True) == "cpu"
    with pytest.raises(ValueError, match=r"no kernel image is available\)"):
        devices.choose_device("cuda", gpu_pays=False)


def test_auto_keeps_a_file_of_any_size_on_the_cpu(sdss, tmp_path, monkeypatch):
    asked = []

    def choose(device, *, gpu_pays):
        asked.append(gpu_pays)
        return "cpu"

    monkeypatch.setattr("astrosheep._classify.classifier.GPU_ROWS", 10)
    monkeypatch.setattr("astrosheep._classify.classifier.choose_device", choose)
    astrosheep.write(sdss, tmp_path / "in.fits")
    astrosheep.classify_file(tmp_path / "in.fits", tmp_path / "out.fits")
    astrosheep.classify(sdss)
    assert asked == [False, True]
