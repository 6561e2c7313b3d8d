"""The part of ``astrosheep classify`` that first fetches photometry from the archives."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from astropy.table import Table

    from .._models.model import Model
    from .._schema.summary import Summary
    from ..archives._regions import Cone, Positions

SURVEYS = ("legacy", "des", "sdss", "panstarrs")
ADDITIONS = ("gaia", "wise")
DEEPEST = "deepest"
_RADIUS = "1.5arcsec"
_INFRARED_MICRONS = 1.1


def add_fetching_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    group = parser.add_argument_group("fetching photometry, for a cone or for IN's positions")
    add = group.add_mutually_exclusive_group().add_argument
    add("--cone", nargs=3, metavar=("RA", "DEC", "RADIUS"), help="as in 150.1 2.2 10arcmin")
    add(
        "--name",
        nargs=2,
        metavar=("NAME", "RADIUS"),
        help="a cone around an object, as in M67 10arcmin",
    )
    add = group.add_argument
    add(
        "--survey",
        type=str.lower,
        choices=[*SURVEYS, DEEPEST],
        help="(default: the deepest that has rows there, unless IN has its own photometry)",
    )
    add(
        "--with",
        dest="additions",
        nargs="+",
        action="extend",
        default=[],
        type=str.lower,
        choices=ADDITIONS,
        help="add Gaia's astrometry, AllWISE's photometry, or both",
    )
    add("--radius", metavar="ANGLE", help=f"the matching radius for IN (default: {_RADIUS})")
    add("--release", help="the survey's data release")
    add(
        "--url",
        action="append",
        default=[],
        metavar="[NAME=]URL",
        help="a mirror for NAME, which is a survey, gaia, wise or sesame (default: --survey, or "
        "else sdss); may be repeated, and only surveys with mirrors are then tried",
    )


def fetches(arguments: argparse.Namespace) -> bool:
    """Return whether the arguments ask for any archive."""
    asked = bool(arguments.cone or arguments.name or arguments.survey or arguments.additions)
    if not asked and (arguments.release or arguments.url or arguments.radius):
        raise ValueError(
            "--release, --url and --radius go with --cone, --name, --survey or --with."
        )
    return asked


def fetch_and_classify(
    arguments: argparse.Namespace, model: Any, format: Any, table: Any = None, **keywords: Any
) -> "Summary":
    """Check all that can be checked, and only then fetch, classify and write."""
    from .._classify.classifier import Classifier
    from .._classify.files import check_result_file
    from .._classify.options import Options
    from .._classify.plan import Plan
    from .._models.model import as_model, model_files
    from .._schema.summary import Summary
    from ..archives._gathering import Gatherer
    from ..archives._service import reporting_truncation
    from ..catalog._catalogue import Catalogue
    from ..catalog._writing import output_format, write

    *sources, destination = arguments.paths
    format, options = output_format(destination, format), Options(**keywords)
    check_result_file(destination, [*sources, *model_files(model)], overwrite=options.overwrite)
    model = model and as_model(model)
    own = Catalogue(sources, table=table).read() if sources else None
    urls, additions = _mirrors(arguments.url), list(dict.fromkeys(arguments.additions))
    surveys = _surveys(arguments, model, own, urls)
    if "" in urls:
        urls[_only("--url", surveys or additions)] = urls.pop("")
    if arguments.release:
        _only("--release", surveys)
    region = _region(arguments, own, [*surveys, *additions], urls.get("sesame"))
    with reporting_truncation(_warn):
        gatherer = Gatherer(print, _warn, urls, arguments.release)
        fetched = gatherer.gather(region, surveys, additions)

    shown = fetched
    if own is not None and surveys:
        shown = fetched[_columns_to_read(own, fetched, options.columns or {})]
    plan = Plan.decide(Catalogue(shown), model, options)
    classifier = Classifier(plan, fetched, options, for_file=True)
    result, summary = classifier(fetched, owned=True), Summary(options.prefix)
    write(result, destination, format=format, overwrite=options.overwrite)
    summary.add(result)
    return summary


def _warn(sentence: str) -> None:
    print("astrosheep: warning:", sentence, file=sys.stderr)


def _only(option: str, names: list[str]) -> str:
    if len(names) != 1:
        raise ValueError(f"Say what {option} is for, with --survey or as --url NAME=URL.")
    return names[0]


def _mirrors(words: list[str]) -> dict[str, str]:
    """Return the addresses of ``--url`` by name. One that was given no name has an empty one."""
    urls = {}
    for word in words:
        name, _, address = word.partition("=")
        is_named = name.lower() in (*SURVEYS, *ADDITIONS, "sesame")
        if not is_named and name.isalpha():
            raise ValueError(f"--url names a survey, gaia, wise or sesame, not {name!r}.")
        urls[name.lower() if is_named else ""] = address if is_named else word
    return urls


def _surveys(
    arguments: argparse.Namespace, model: "Model | None", own: "Table | None", urls: dict[str, str]
) -> list[str]:
    """Return the surveys to try, in order: none for a table that has its own photometry."""
    from ..archives._gathering import surveys_for
    from ..photometry import choose_inputs

    if arguments.survey in SURVEYS:
        return [arguments.survey]
    readable = surveys_for(model.inputs if model else None)
    if own is not None and not arguments.survey:
        has_bands = any(item.is_optical for item in choose_inputs(own))
        if has_bands or arguments.column or not readable:
            return []
    if not arguments.survey and ("" in urls or arguments.release):
        return ["sdss"]
    if not readable:
        raise ValueError(f"The model reads no survey that can be fetched: {', '.join(SURVEYS)}.")
    # Whoever names some surveys' mirrors does not expect a request to a public one.
    return [name for name in readable if name in urls] or readable


def _region(
    arguments: argparse.Namespace, own: "Table | None", archives: list[str], sesame: str | None
) -> "Cone | Positions":
    from ..archives._gathering import resolve_name
    from ..archives._regions import parse_region

    if own is not None:  # This refuses a table that is matched to any of them already.
        regions = [parse_region(own, arguments.radius or _RADIUS, name, None) for name in archives]
        return regions[0]
    if arguments.radius:
        raise ValueError("--radius is for IN's positions. A cone has its own.")
    if arguments.cone:
        ra, dec, radius = map(str.strip, arguments.cone)
        return parse_region((ra, dec), radius, "", None)
    name, radius = map(str.strip, arguments.name)
    parse_region((0, 0), radius, "", None)  # A bad radius is found before any request.
    cone = parse_region(center := resolve_name(name, sesame), radius, "", None)
    print(f"{name} is at RA {center.ra.degree:.5f}, Dec {center.dec.degree:+.5f}.")
    return cone


def _columns_to_read(own: "Table", fetched: "Table", named: Any) -> list[str]:
    """Leave out a list's own columns that could pass for the survey's, as a transient's type."""
    from .._classify.spectra import spectrum_columns
    from ..catalog._positions import position_names
    from ..photometry import choose_inputs
    from ..sky._gaia_columns import gaia_names

    kept = {*position_names(own), *spectrum_columns(own), *gaia_names(own).values()}
    kept.update(named.values())
    for item in choose_inputs(own):
        if item.wavelength > _INFRARED_MICRONS:
            kept.update([item.column, item.error_column])
    return [name for name in fetched.colnames if name in kept or name not in own.columns]
