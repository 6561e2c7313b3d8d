"""Change a trained model's meta-learner threshold."""

import copy

from .._models.model import Model, ModelLike, as_model
from .._models.sheep.options import resolve_options
from .._models.sheep.stages import ONE_VERSUS_ALL


def with_threshold(model: ModelLike, threshold: float) -> Model:
    """Return a one-versus-all SHEEP model with another threshold, without training again.

    Parameters
    ----------
    model : Model, str or path-like
        A "sheep" model, which is not modified.
    threshold : float
        The probability that the meta-learner needs to settle an uncertain row. Below it,
        ``certainty`` is "unresolved" and ``class_pred`` is the likeliest class.

    Returns
    -------
    Model
    """
    model = as_model(model)
    if model.method != "sheep" or model.settings["approach"] != ONE_VERSUS_ALL:
        raise ValueError(
            "This model has no meta-learner. Train one with method='sheep' and "
            f"approach={ONE_VERSUS_ALL!r}."
        )
    estimator = copy.copy(model.estimator)
    estimator.settings = model.settings | resolve_options(model.settings, threshold=threshold)
    return model.with_estimator(estimator)
