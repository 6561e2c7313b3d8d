from dataclasses import replace
from xml.etree import ElementTree

import pytest

from astrosheep import Model
from tests.helpers import STORED


@pytest.mark.parametrize("method", ["joint", "sheep", "vexas"])
def test_both_forms_say_what_a_model_is(method):
    model = Model.read(STORED / f"format1_{method}.sheep")
    name, brightest, faintest = model.ranges.reference
    for text in repr(model), " ".join(ElementTree.fromstring(model._repr_html_()).itertext()):
        assert f"{method} {model.checksum}" in text
        assert f"{name} from {brightest:.1f} to {faintest:.1f} (targets)" in text
        assert f"{model.training['rows']['QSO']} QSO" in text
        assert all(item.name in text for item in model.inputs)
        assert "Scores" not in text


def with_training(**entries):
    model = Model.read(STORED / "format1_joint.sheep")
    return replace(model, training=model.training | entries)


def test_scores_are_grouped_by_subset():
    scores = [["accuracy", "all", 0.98123, 2000], ["f1", "QSO", 0.9, 300], ["nmad", "QSO", None, 0]]
    card = str(with_training(scores=scores))
    assert "all (2,000 rows): accuracy 0.981\n" in card
    assert card.endswith("QSO (300 rows): f1 0.9, nmad None")


def test_a_users_text_stays_text():
    text = "<b>g & r</b>"
    model = with_training(name=f"{text}\x1b[2J", scores=[[text, text, 1.0, 1]])
    ranges = replace(model.ranges, inputs=(replace(model.inputs[0], name=text),))
    part = replace(model.for_population("targets"), ranges=ranges)
    model = replace(model, by_population={"targets": part})
    page = ElementTree.fromstring(model._repr_html_())
    assert page.find(".//b") is None
    assert "".join(page.itertext()).count(text) == 5
    assert "\x1b" not in repr(model)
