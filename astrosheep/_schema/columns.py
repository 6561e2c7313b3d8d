"""The columns that a classified table may have. A new one is described here, and only here."""

from ..catalog._new_columns import ColumnSpec
from .classes import CLASSES, PROBABILITY_COLUMNS

OUTLIER_THRESHOLD = 0.15  # Of abs(z_phot - z) / (1 + z).
_PROBABILITY, _REDSHIFT = "stat.probability;src.class", "src.redshift.phot"

# Every method gives these.
CLASS_COLUMNS = {
    "class_pred": ColumnSpec("Predicted class: GALAXY, QSO or STAR", "src.class", "6s", "U6"),
    **{
        column: ColumnSpec(f"Probability of class {name}", _PROBABILITY)
        for name, column in zip(CLASSES, PROBABILITY_COLUMNS, strict=True)
    },
    "confidence": ColumnSpec("Probability of the predicted class", _PROBABILITY),
    "warning_flag": ColumnSpec(
        "0 safe, 3 not classified; any other value is a warning", "meta.code.qual", "1d", "i2"
    ),
}
RESULT_COLUMNS = CLASS_COLUMNS | {
    "z_phot": ColumnSpec("Photometric redshift", _REDSHIFT),
    "z_phot_galaxy": ColumnSpec("Photometric redshift if it is a galaxy", _REDSHIFT),
    "z_phot_qso": ColumnSpec("Photometric redshift if it is a quasar", _REDSHIFT),
    "z_phot_lo": ColumnSpec("16th percentile of z given class_pred", f"{_REDSHIFT};stat.min"),
    "z_phot_hi": ColumnSpec("84th percentile of z given class_pred", f"{_REDSHIFT};stat.max"),
    "z_phot_level1": ColumnSpec("Photometric redshift of the first level", _REDSHIFT),
    "p_z_outlier": ColumnSpec(
        f"Probability that abs(z_phot - z) / (1 + z) > {OUTLIER_THRESHOLD}",
        f"stat.probability;{_REDSHIFT}",
    ),
    "certainty": ColumnSpec(
        "confident (one class claimed it), uncertain or unresolved", "meta.code.qual", "10s", "U10"
    ),
    "claimed_by": ColumnSpec(
        "Classes whose one-versus-all vote claimed it", "meta.code.class", "15s", "U15"
    ),
    "p_selected": ColumnSpec("Probability of the selected class and redshifts", _PROBABILITY),
    "z_pdf": ColumnSpec("p(z) on the grid in the metadata", f"stat.probability;{_REDSHIFT}", ".3g"),
}
# The columns that a method gives together or not at all.
JOINT_REDSHIFTS = ("z_phot", "z_phot_galaxy", "z_phot_qso", "z_phot_lo", "z_phot_hi", "p_z_outlier")
SHEEP_REDSHIFTS = ("z_phot", "z_phot_level1", "p_z_outlier")
SHEEP_VOTES = ("certainty", "claimed_by")
