"""Choose the model that reads most of a table, and make the readers of its inputs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from astropy.table import Table

from ..catalog._columns import column_of
from ._bands import Band, Flux
from ._checks import check_fluxes, check_survey, has_rival
from ._colours import Reading
from ._extinction import Dust
from ._inputs import Input
from ._matching import Matcher, Matches, UnknownKeyError
from ._messages import refusal, unread_columns, would_help
from ._names import Names
from ._readers import Context, Marks, Reader, columns_read

Models = Mapping[str, Sequence[Input]]


class Decision(NamedTuple):
    """How a table is read. `ColumnPlan` describes most of this."""

    model: str
    readers: dict[int, Reader]
    marks: tuple[Marks, ...]
    arrays_of: dict[str, str]
    left_out: dict[str, str]
    would_help: str
    readings: list[Reading]  #: For the check of colours.
    names: Names  #: With the looks at values that this rests on.


def decide(table: Table, models: Models, columns: Mapping[str, str] | None) -> Decision:
    """Decide how a table is read, or raise if its values contradict its names."""
    matcher = Matcher(table, columns)
    names, fitting = matcher.names, _fitting(matcher, models)

    def rank(name: str) -> tuple[bool, int]:
        optical = [m for n, m in fitting[name].found.items() if models[name][n].is_optical]
        return not any(has_rival(names, match) for match in optical), len(optical)

    inputs, matches = models[best := max(fitting, key=rank)], fitting.pop(best)
    check_survey(names, list(matches.found.values()))
    context = Context(names, Dust(matcher), inputs, matches)
    readers, marks = context.make_readers(), Marks.make_all(context)
    mapped = (readers.get(index) for index, match in matches.mapped.items() if match.preset)
    check_fluxes(names, [band.column for band in mapped if isinstance(band, Flux)])

    whole = {name: column_of(table, name) for name in columns_read(readers.values(), marks)}
    explained = {*whole.values(), *(column_of(table, name) for name in context.left_out)}
    left_out = context.left_out | unread_columns(matcher, inputs, explained)
    for name, other in fitting.items():
        others = {column_of(table, c) for match in other.found.values() for c in match.columns}
        reason = f"the {best} model was used, and model={name} would read this"
        left_out |= {column: reason for column in left_out if column in others}
    readings = []
    for index, band in readers.items():
        if isinstance(band, Band):
            own = matches.found[index].as_surveyed(inputs[index])
            offset = own.vega_offset - inputs[index].vega_offset
            readings.append(Reading(index, own, band.column, names.unit(band.column), offset))
    arrays_of = {name: column for name, column in whole.items() if name != column}
    advice = would_help(inputs, {n: match for n, match in matches.found.items() if n in readers})
    return Decision(best, readers, marks, arrays_of, left_out, advice, readings, names)


def _fitting(matcher: Matcher, models: Models) -> dict[str, Matches]:
    """Return the matches of each model whose optical bands a table has, or raise if none."""
    fitting, wrong_keys = dict[str, Matches](), []
    for name, inputs in models.items():
        try:
            matches = matcher.match(inputs)
        except UnknownKeyError as error:
            wrong_keys.append(error)
            continue
        is_optical = any(item.is_optical for item in inputs)
        if any(inputs[index].is_optical or not is_optical for index in matches.found):
            fitting[name] = matches
    if not fitting:
        raise wrong_keys[0] if len(wrong_keys) == len(models) else refusal(matcher, models)
    return fitting
