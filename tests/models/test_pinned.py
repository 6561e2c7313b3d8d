import pytest

import astrosheep
from astrosheep._models.model import PRETRAINED
from tests.helpers import assert_same_results
from tests.models.pin import PINNED, answers


@pytest.mark.parametrize("name", PRETRAINED)
def test_a_pretrained_model_gives_its_stored_answers(name):
    stored = astrosheep.read(PINNED / f"{name}.parquet")
    first = stored.colnames.index("field_class_pred")
    found = answers(stored[stored.colnames[:first]], name)
    assert found.meta["FIELD_AS_MODEL"] == stored.meta["AS_MODEL"]
    assert set(found["field_class_pred"].tolist()) >= {"GALAXY", "STAR"}
    assert_same_results(found, stored, stored.colnames[first:], atol=2e-3)
