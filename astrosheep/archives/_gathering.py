"""Fetch all that classifying needs, for a cone or for a list of positions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from astropy.coordinates import SkyCoord, name_resolve
from astropy.table import Table

from .._keys import Key, as_ascii
from ..catalog._positions import position_names
from ..photometry import Input
from ._all_sky import GAIA_EPOCH, gaia, wise
from ._errors import ServiceError
from ._imaging import des, legacy, panstarrs
from ._regions import Cone, Positions
from ._sdss_photometry import sdss


class Survey(NamedTuple):
    """An optical survey that can be fetched."""

    title: str
    fetch: Callable[..., Table]
    epoch: float  #: The year of its positions, roughly.
    gives: tuple[str, ...]  #: The surveys whose bands a model can read from it.


# Deepest first. The Legacy Surveys include DES's exposures, and add WISE. Pan-STARRS's mean
# magnitudes come from single exposures, which are shallower than SDSS.
SURVEYS = {
    "legacy": Survey("the Legacy Surveys", legacy, 2015.5, ("Legacy Surveys", "DECam")),
    "des": Survey("DES", des, 2016.0, ("DES", "DECam")),
    "sdss": Survey("SDSS", sdss, 2004.0, ("SDSS",)),
    "panstarrs": Survey("Pan-STARRS", panstarrs, 2012.5, ("Pan-STARRS",)),
}
#: What can be added to a survey's sources, and within how many arcsec of them.
ADDITIONS = {"gaia": ("Gaia", 1.0), "wise": ("AllWISE", 2.0)}


def surveys_for(inputs: Sequence[Input] | None) -> list[str]:
    """Return the surveys that a model with these inputs can read, or all of them."""
    if inputs is None:
        return list(SURVEYS)
    return [name for name in SURVEYS if any(i.survey in SURVEYS[name].gives for i in inputs)]


def resolve_name(name: str, url: str | None = None) -> SkyCoord:
    """Return a named object's position, from CDS's Sesame or from a mirror of it."""
    if url is not None and not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"url must be an http:// or https:// address, not {url!r}.")
    try:
        with name_resolve.sesame_url.set([url] if url else name_resolve.sesame_url.get()):
            return SkyCoord.from_name(name)
    except (name_resolve.NameResolveError, OSError) as error:
        raise ServiceError(f"Sesame gave no position for {name!r}. {error}") from None


@dataclass
class Gatherer:
    """Fetches a survey and its additions, and says what it found.

    Attributes
    ----------
    say, warn : callable
        These are given a sentence for each step, and for each service that fails.
    urls : dict
        The mirror of any survey or addition, by its name.
    """

    say: Callable[[str], Any]
    warn: Callable[[str], Any]
    urls: Mapping[str, str] = field(default_factory=dict)
    release: str | None = None
    _failures: list[str] = field(default_factory=list)

    def gather(
        self, region: Cone | Positions, surveys: Sequence[str], additions: Sequence[str]
    ) -> Table:
        """Return the sources of the first survey that covers a region, with the additions.

        With no ``surveys``, the additions are matched to the region's own table.
        """
        if surveys:
            name, table = self._first_covering(region, surveys)
            first = len(region.table.columns) if isinstance(region, Positions) else 0
            # The counterpart's position, or a wide radius would mix two sources' photometry.
            columns, epoch = tuple(table.colnames[first + 1 : first + 3]), SURVEYS[name].epoch
        else:
            assert isinstance(region, Positions)
            table, columns, epoch = region.table, position_names(region.table), GAIA_EPOCH
        for name in additions:
            radius = ADDITIONS[name][1] / 3600 if surveys else region.radius
            sources = Positions(table, radius, name, columns)
            cone = region if isinstance(region, Cone) and len(table) else None
            table = self._with(replace(sources, field=cone), epoch)
        if self._failures:
            notes = [*filter(None, [table.meta.get(Key.TRUNCATED)]), *self._failures]
            table.meta[Key.TRUNCATED] = " | ".join(notes)
        return table

    def _first_covering(self, region: Cone | Positions, names: Sequence[str]) -> tuple[str, Table]:
        """Return the first survey with sources in a cone, or matches for half of a list."""
        is_cone, found, errors = isinstance(region, Cone), [], []
        for name in names:
            survey = SURVEYS[name]
            try:
                table = survey.fetch(region, None, release=self.release, url=self.urls.get(name))
            except ServiceError as error:
                if len(names) == 1:
                    raise
                errors.append(survey.title)
                self._failed(f"Skipped {survey.title}: {error}")
                continue
            count = len(table) if is_cone else int(table[f"{name}_matched"].sum())
            found.append((count, name, table))
            what = f"{count:,} sources" if is_cone else f"{count:,} of {len(table):,} positions"
            self.say(f"Found {what} in {survey.title}.")
            if count and 2 * count >= len(table):
                break
        if errors and not any(count for count, *_ in found):
            raise ServiceError(
                f"Could not query {', '.join(errors)}, and no other survey has rows."
            )
        count, name, table = max(found, key=lambda entry: entry[0])
        if count and len(names) > 1:
            why = "is the deepest with rows there" if 2 * count >= len(table) else "matches most"
            self.say(f"Using {SURVEYS[name].title} (--survey {name}), which {why}.")
        return name, table

    def _with(self, sources: Positions, epoch: float) -> Table:
        """Return a table with Gaia's or WISE's columns, or as it is if that service fails."""
        name, url = sources.archive, self.urls.get(sources.archive)
        title = ADDITIONS[name][0]
        try:
            if name == "gaia":
                table = gaia(sources, None, release="DR3", epoch=epoch, url=url)
            else:
                table = wise(sources, None, url=url)
        except ServiceError as error:
            self._failed(f"Continued without {title}: {error}")
            return sources.table
        count, arcsec = table[f"{name}_matched"].sum(), 3600 * sources.radius
        self.say(f"Matched {count:,} of {len(table):,} rows to {title}, within {arcsec:g} arcsec.")
        return table

    def _failed(self, sentence: str) -> None:
        self.warn(sentence)
        self._failures.append(as_ascii(sentence))
