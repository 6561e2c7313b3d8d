"""The 32 members of the paper's table 4, and what each comes to on a model's own inputs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..._schema.classes import CLASSES, GALAXY, QSO, STAR
from ...photometry._inputs import Input
from .features import FeatureSet

Algorithm = Literal["ann", "knn", "catboost"]


class Member(NamedTuple):
    """One row of table 4.

    Attributes
    ----------
    singled : int or None
        The class to separate from the other two; None for all three.
    without : str
        The bands or features that it does not see, as `FeatureSet.of` names them.
    imputation, auxiliary : bool
        Whether its gaps are filled, and whether it trains on the auxiliary sample too.
    """

    algorithm: Algorithm
    singled: int | None = None
    without: str = ""
    imputation: bool = True
    auxiliary: bool = True


MEMBERS = {
    1: Member("ann"),
    2: Member("knn"),
    3: Member("catboost"),
    4: Member("ann", without="mid-infrared"),
    5: Member("knn", without="mid-infrared"),
    6: Member("catboost", without="mid-infrared"),
    7: Member("ann", without="near-infrared"),
    8: Member("knn", without="near-infrared"),
    9: Member("catboost", without="near-infrared"),
    10: Member("ann", without="u and y"),
    11: Member("knn", without="u and y"),
    12: Member("catboost", without="u and y"),
    13: Member("ann", STAR),
    14: Member("knn", STAR),
    15: Member("catboost", STAR),
    16: Member("ann", QSO),
    17: Member("knn", QSO),
    18: Member("catboost", QSO),
    19: Member("ann", GALAXY),
    20: Member("knn", GALAXY),
    21: Member("catboost", GALAXY),
    22: Member("ann", auxiliary=False),
    23: Member("knn", auxiliary=False),
    24: Member("catboost", auxiliary=False),
    25: Member("catboost", imputation=False),
    26: Member("catboost", imputation=False, auxiliary=False),
    27: Member("ann", without="stellarity"),
    28: Member("knn", without="stellarity"),
    29: Member("catboost", without="stellarity"),
    30: Member("ann", without="magnitudes"),
    31: Member("knn", without="magnitudes"),
    32: Member("catboost", without="magnitudes"),
}
VETTING_MEMBER = 24  # The first to vet the auxiliary sample.
WITHOUT_IMPUTATION = 25


class Recipe(NamedTuple):
    """All that decides a fitted learner. Members with one recipe share it."""

    algorithm: Algorithm
    singled: int | None
    features: FeatureSet
    imputation: bool
    auxiliary: bool


def recipes(inputs: Sequence[Input], *, classes: int, auxiliary: bool) -> dict[int, Recipe]:
    """Return each member's recipe, given how many classes there are and any auxiliary rows."""
    return {
        number: Recipe(
            member.algorithm,
            # One search for neighbours answers every class problem.
            member.singled if classes == len(CLASSES) and member.algorithm != "knn" else None,
            FeatureSet.of(inputs, without=member.without),
            member.imputation,
            member.auxiliary and auxiliary,
        )
        for number, member in MEMBERS.items()
    }


def first_alike(by_number: dict[int, Recipe]) -> dict[int, int]:
    """Return, for each member, the first that has its recipe."""
    first: dict[Recipe, int] = {}
    return {number: first.setdefault(recipe, number) for number, recipe in by_number.items()}


def member_name(number: int) -> str:
    """Return a name such as "03 catboost"."""
    return f"{number:02} {MEMBERS[number].algorithm}"
