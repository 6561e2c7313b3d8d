"""The plan that gave a result its own numbers."""

from astropy.table import Table

from .._classify.options import Options
from .._classify.plan import Plan
from .._classify.replay import replay
from .._models.model import ModelLike, as_model
from .._schema.result import Result
from ..catalog._catalogue import Catalogue


def recorded_plan(head: Table, model: ModelLike, prefix: str) -> Plan:
    """Replay the record in a result's first rows, and refuse a model that did not make it."""
    made, given = Result(head, prefix).provenance, None if model is None else as_model(model)
    if given and made.model and given.checksum != made.model:
        raise ValueError(
            f"The table was not classified with this model, {given.checksum}, but with the "
            f"{made.model_text}."
        )
    return replay(Catalogue(head), given, Options(prefix=prefix))
