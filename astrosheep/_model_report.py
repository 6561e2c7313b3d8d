"""What training found, as tables."""

from astropy.table import Table

from ._keys import Key
from ._models.held_out import HELD_OUT, score_report
from ._models.model import ModelLike, as_model
from .catalog._columns import list_names


def model_report(model: ModelLike = None, name: str = "importances") -> Table:
    """Return one of the tables that training stored in a model.

    Parameters
    ----------
    model : Model, str or path-like, optional
        The default is the SDSS model.
    name : str
        Every method has "importances", with the columns ``learner``, ``feature`` and
        ``importance``, and "group_importances", whose features are whole families and whose
        learners are "class" and "redshift". "redshift_importances" has single inputs, and
        "held_out" the scores. Each method's page of the manual lists its others.

    Returns
    -------
    `~astropy.table.Table`
    """
    model = as_model(model)
    reports = dict(model.estimator.reports)
    if scores := model.training.get("scores"):
        reports[HELD_OUT] = score_report(scores)
    if name not in reports:
        raise ValueError(f"This {model.method} model has {list_names(reports)}, not {name!r}.")
    return Table(reports[name], meta={Key.METHOD: model.method, Key.MODEL: model.checksum})
