"""The options of `~astrosheep.classify`, checked once for every route."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from .._runtime import thread_count
from .._schema.population import EQUAL, ESTIMATE, PriorLike, as_shares, check_population
from .._schema.terms import checked_terms


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `~astrosheep.classify`, which describes them."""

    columns: Mapping[str, str] | None = None
    population: str | None = None
    prior: PriorLike = None
    ignore: Iterable[str] = ()
    prefix: str = ""
    overwrite: bool = False
    device: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        check_population(self.population)
        if self.prior not in (None, EQUAL, ESTIMATE):
            as_shares(self.prior)
        thread_count(self.threads)
        object.__setattr__(self, "ignore", checked_terms(self.ignore))

    def of_the_answers(self) -> str:
        """Return the options that change a result, as text that is the same when they are."""
        columns = dict(sorted((self.columns or {}).items()))
        return repr(replace(self, columns=columns, overwrite=False, device="auto", threads=None))

    @property
    def sets_prior(self) -> bool:
        """Whether the caller has chosen a population or a class mix."""
        return self.population is not None or self.prior is not None
