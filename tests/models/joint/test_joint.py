import subprocess
import sys

import numpy as np
import pytest
import torch
from astropy.table import Table

import astrosheep
from astrosheep import classify, evaluate, simulate, train
from astrosheep._classify.classifier import Classifier
from astrosheep._classify.options import Options
from astrosheep._classify.plan import Plan
from astrosheep._models.joint.losses import Labels, total_loss
from astrosheep._models.joint.muon import Muon
from astrosheep._models.joint.prediction import forward
from astrosheep._models.model import as_model
from astrosheep._train import read_sample
from astrosheep.catalog._catalogue import Catalogue
from tests.helpers import assert_same_results, score
from tests.models.joint.quick import OPTIONS


def test_the_redshift_columns_agree():
    result = classify(simulate(3000))
    for name in ("GALAXY", "QSO"):
        rows = result[result["class_pred"] == name]
        np.testing.assert_array_equal(rows["z_phot"], rows[f"z_phot_{name.lower()}"])
        assert (rows["z_phot_lo"] <= rows["z_phot"]).all()
        assert (rows["z_phot"] < rows["z_phot_hi"]).all()
    stars = result[result["class_pred"] == "STAR"]
    assert not np.any([stars["z_phot"], stars["z_phot_lo"], stars["z_phot_hi"]])
    assert (stars["p_z_outlier"] <= 1.0001 - stars["p_star"]).all()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_agrees_with_numpy(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    table = simulate(5000)
    options = Options(population="field", threads=2)
    on_torch = Classifier(Plan.decide(Catalogue(table), None, options), table, options)
    on_torch._on_gpu = on_torch.plan.part.estimator.on_gpu(device)
    on_torch._on_gpu.block_rows = 1000
    assert_same_results(on_torch(table), classify(table, population="field"), atol=1e-3)


def test_no_array_is_left_behind_on_the_cpu():
    """Fake tensors do no arithmetic, but refuse to mix devices as real ones do."""
    from torch._subclasses.fake_tensor import FakeTensorMode

    def on_device(array):
        return torch.empty(array.shape, dtype=getattr(torch, array.dtype.name), device="meta")

    model = as_model(None)
    sample = read_sample([simulate(64)], model.inputs)
    with FakeTensorMode():
        network, values = model.estimator.network.converted(on_device), on_device(sample.values)
        rows = forward(torch, network, values, on_device(np.zeros((3, 1), "f4")), redshifts=True)
        outputs = network.outputs(torch, network.features(torch, values))
        loss = total_loss(outputs, Labels(*map(on_device, Labels.of(sample))))
        with pytest.raises(RuntimeError, match="same device"):
            forward(torch, network, values, torch.zeros(3, 1), redshifts=True)
    assert {(one.device.type, one.dtype) for one in [*rows.values(), loss]} == {
        ("meta", torch.float32)
    }


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU is present")
@pytest.mark.parametrize("call", [classify, train])
def test_an_absent_gpu_is_an_error(sdss, call):
    with pytest.raises(ValueError, match="0 CUDA GPUs"):
        call(sdss, device="cuda")


def test_classify_loads_no_training_library():
    script = (
        "import sys, astrosheep; astrosheep.classify(astrosheep.simulate(10));"
        "print(*{name.split('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    heavy = {"torch", "xgboost", "lightgbm", "catboost", "sklearn", "pandas", "matplotlib"}
    assert "numpy" in loaded
    assert not heavy & set(loaded)


def test_training_leaves_global_state_alone(sdss):
    before = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        first, second = (train(sdss, seed=seed, epochs=3) for seed in (0, 1))
    assert torch.equal(torch.get_rng_state(), before[0])
    assert torch.get_num_threads() == before[1]
    assert first.checksum != second.checksum


def test_a_class_with_no_redshifts_gets_none():
    table = simulate(600)
    table["redshift"][table["class"] == "QSO"] = -9999
    result = classify(table, train(table, **OPTIONS))
    assert result["z_phot_qso"].mask.all()
    np.testing.assert_array_equal(result["z_phot"].mask, result["class_pred"] == "QSO")


def test_tables_of_other_mixes_are_brought_to_one_prior():
    rng = np.random.default_rng(0)
    tables = [
        Table({"class": rng.choice(["GALAXY", "STAR"], 1500, p=[share, 1 - share])})
        for share in (0.9, 0.3)
    ]
    for table in tables:
        table["noise"] = rng.normal(size=len(table))
    model = train(tables, extra=["noise"], prior={"GALAXY": 1, "QSO": 0, "STAR": 4}, epochs=30)
    assert classify(tables[0], model, prior=model.prior)["p_galaxy"].mean() == pytest.approx(
        0.2, abs=0.03
    )


def test_a_student_learns_from_its_teachers():
    model = train(simulate(400, survey="legacy"), teachers=2, epochs=200)
    scores = evaluate(classify(simulate(1000, survey="legacy", seed=1), model))
    assert score(scores, "accuracy") > 0.93
    assert score(scores, "nmad", "GALAXY") < 0.08


def test_fine_tuning_keeps_the_inputs_and_the_wider_ranges(sdss):
    shipped, tuned = as_model(None), train(sdss, start="sdss", epochs=40)
    assert tuned.inputs == shipped.inputs
    assert tuned.training["start"] == shipped.checksum
    assert tuned.ranges.reference[2] >= shipped.ranges.reference[2]
    table = simulate(2000, seed=5)
    before, after = (score(evaluate(classify(table, m)), "log_loss") for m in (shipped, tuned))
    assert after < before
    losses = astrosheep.model_report(tuned, "validation")["loss"]
    assert losses.min() < losses[0]


@pytest.mark.parametrize("shape", [(48, 20), (20, 48)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs, settings = start.clone(), start.clone(), {"lr": 0.01, "weight_decay": 0.2}
    both = (
        Muon([ours], **settings),
        torch.optim.Muon([theirs], adjust_lr_fn="match_rms_adamw", **settings),
    )
    for _ in range(5):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in both:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()
