"""The plan that gave a result its own numbers."""

from astropy.table import Table

from .._classify.options import Options
from .._classify.plan import Plan
from .._classify.replay import replay
from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._schema.provenance import Provenance
from .._schema.result import Result
from ..catalog._catalogue import Catalogue


def own_model(made: Provenance, given: ModelLike) -> Model | None:
    """Return the very model that made a result, if it is given or pretrained. Refuse another."""
    if given is None:
        names = [made.model_name] if made.model_name in PRETRAINED else PRETRAINED
        return next((m for m in map(as_model, names) if m.checksum == made.model), None)
    if (model := as_model(given)).checksum != (made.model or model.checksum):
        raise ValueError(
            f"The table was not classified with this model, {model.checksum}, but with the "
            f"{made.model_text}."
        )
    return model


def recorded_plan(head: Table, model: ModelLike, prefix: str) -> Plan:
    """Replay the record in a result's first rows."""
    given = None if model is None else own_model(Result(head, prefix).provenance, model)
    return replay(Catalogue(head), given, Options(prefix=prefix))
