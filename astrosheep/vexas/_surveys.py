"""The spectroscopic surveys of section 3 and appendix A: columns, cuts and labels, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

MATCH_RADIUS = "1.5arcsec"

# A field, one of ==, !=, >, >=, < and in, and a value.
Condition = tuple[str, str, Any]


@dataclass(frozen=True)
class Survey:
    """How one spectroscopic survey's rows become labels.

    Change a rule with `dataclasses.replace`, or make a Survey of your own.

    Attributes
    ----------
    name : str
        What the ``survey`` column will say.
    columns : dict
        The possible column names for the fields ``redshift``, ``quality`` (of which the
        integer part counts) and ``class`` (in upper case, without a subtype in brackets).
    keep : tuple
        Conditions that a row must all meet, such as ``("quality", ">", 3)``.
    labels : tuple
        Pairs of a class and its conditions. The first that a row meets gives its class, and a
        row that meets none is dropped.
    optional : tuple of str
        Fields that a table may lack.
    second_epoch : dict
        As `columns`, for a second observation that must not contradict the first.
    """

    name: str
    columns: Mapping[str, tuple[str, ...]]
    keep: tuple[Condition, ...]
    labels: tuple[tuple[str, tuple[Condition, ...]], ...]
    optional: tuple[str, ...] = ()
    second_epoch: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def _where(label: str, *condition: Any) -> tuple[str, tuple[Condition, ...]]:
    return label, (condition,) if condition else ()


_FLAGGED_STAR = _where("STAR", "quality", "==", 6)
_VIMOS_STAR = _where("STAR", "redshift", "<", 0.001)
_VIPERS_AGN = (13, 14, 19, 213, 214, 219)

SURVEYS = {
    survey.name: survey
    for survey in (
        Survey(
            "SDSS",
            {
                "redshift": ("redshift", "zsp", "z"),
                "quality": ("zWarning", "f_zsp"),
                "class": ("spCl", "class"),
            },
            keep=(("quality", "==", 0),),
            labels=tuple(_where(name, "class", "==", name) for name in ("GALAXY", "QSO", "STAR")),
        ),
        Survey(
            "WiggleZ",
            {"redshift": ("Redshift", "z"), "quality": ("q_z", "Qop", "Q")},
            keep=(("quality", ">", 3), ("quality", "!=", 6), ("redshift", ">", 0.0024)),
            labels=(_where("GALAXY"),),
        ),
        Survey(
            "GAMA",
            {"redshift": ("Z",), "quality": ("NQ", "q_z")},
            keep=(("quality", ">", 1), ("redshift", ">", 0.05), ("redshift", "<", 0.9)),
            labels=(_where("GALAXY"),),
        ),
        Survey(
            "OzDES",
            {"redshift": ("z",), "quality": ("qop", "flag"), "class": ("Comment",)},
            keep=(("quality", ">", 3),),
            labels=(
                _FLAGGED_STAR,
                _where("QSO", "class", "==", "AGN"),
                _where("QSO", "redshift", ">", 1.4),  # [O II] has left the spectrum by then.
                _where("GALAXY"),
            ),
            optional=("class",),
        ),
        Survey(
            "2QZ",
            # The release has no header, so Astropy numbers its columns.
            {"redshift": ("z1", "col26"), "quality": ("q1", "col27"), "class": ("ID1", "col28")},
            keep=(("quality", "in", (11, 12, 21, 22)),),
            labels=(
                _where("STAR", "class", "==", "STAR"),
                ("QSO", (("class", "==", "QSO"), ("redshift", ">", 0))),
                ("GALAXY", (("class", "in", ("NELG", "GAL")), ("redshift", ">", 0))),
            ),
            second_epoch={
                "redshift": ("z2", "col33"),
                "quality": ("q2", "col34"),
                "class": ("ID2", "col35"),
            },
        ),
        Survey(
            "6dFGS",
            {"redshift": ("Z_HELIO", "Z", "cz"), "quality": ("QUALITY", "q_cz", "q_z")},
            keep=(("quality", ">=", 3),),
            labels=(_FLAGGED_STAR, _where("GALAXY")),
        ),
        Survey(
            "DEEP2",
            {"redshift": ("ZBEST", "Z"), "quality": ("ZQUALITY",), "class": ("CLASS",)},
            keep=(("class", "!=", ""),),
            labels=(
                _where("STAR", "quality", "==", -1),
                _where("STAR", "class", "==", "STAR"),
                _where("QSO", "class", "in", ("AGN", "QSO")),
                _where("GALAXY", "class", "==", "GALAXY"),
            ),
            optional=("quality",),
        ),
        Survey(
            "VIPERS",
            {"redshift": ("zspec", "zsp"), "quality": ("zflg",)},
            keep=(("quality", "in", (3, 4, 9, 23, 24, 29, *_VIPERS_AGN)),),
            labels=(_VIMOS_STAR, _where("QSO", "quality", "in", _VIPERS_AGN), _where("GALAXY")),
        ),
        Survey(
            "VVDS",
            {"redshift": ("Z",), "quality": ("ZFLAGS",)},
            keep=(("quality", "in", (3, 4, 9, 13, 14, 19)),),
            labels=(_VIMOS_STAR, _where("QSO", "quality", ">", 10), _where("GALAXY")),
        ),
    )
}
