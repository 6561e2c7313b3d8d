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
        "held_out" gives the scores of `evaluate`, with each row counted once whatever its weight.
        "importances" and "redshift_importances" rank single inputs, for the class and for the
        redshift. "group_importances" ranks whole families, for both. Each method's page of the
        manual lists its other reports.

    Returns
    -------
    `~astropy.table.Table`
        Importances have the columns ``learner``, ``feature`` and ``importance``.

    Notes
    -----
    ``loss_rise`` is the increase in loss when a feature is missing, and ``importance`` is its
    fraction of the total increase. The loss is the log-loss for the class. For the redshifts of
    galaxies and quasars it is the mean of abs(z_phot - z) / (1 + z), capped at 0.15. Both are
    measured on training rows, or on test rows for "vexas".

    For "sheep" and "vexas" models, "importances" instead gives those of each booster or member.
    For a model of galaxies only, it ranks the inputs for the redshift.
    """
    model = as_model(model)
    reports = dict(model.estimator.reports)
    if scores := model.training.get("scores"):
        reports[HELD_OUT] = score_report(scores)
    if name not in reports:
        raise ValueError(f"This {model.method} model has {list_names(reports)}, not {name!r}.")
    return Table(reports[name], meta={Key.METHOD: model.method, Key.MODEL: model.checksum})
