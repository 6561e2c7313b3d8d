"""What ``astrosheep info`` says of a catalogue."""

from collections.abc import Mapping

from astropy.table import Table

from .._classify.options import Options
from .._classify.plan import Plan
from .._keys import Key, meaning_of
from .._models.card import Card
from .._models.model import as_model
from .._results.methods import methods_of
from .._schema.provenance import by_reason
from .._schema.result import Result
from ..catalog._catalogue import Catalogue
from ..catalog._columns import column_of, list_names
from ..catalog._positions import position_names

_LONG_KEYS = (
    Key.COLUMN_PLAN,
    Key.INPUTS,
    Key.COLUMNS,
    Key.EXTINCTION,
    Key.LEFT_OUT,
    Key.QUERY,
    Key.WOULD_HELP,
    Key.TERM_COLUMNS,
)


def catalogue_card(
    path: str, table: str | None, model: str | None, columns: Mapping[str, str] | None
) -> Card:
    """Say what `classify` would decide for a file."""
    chosen = model and as_model(model)
    catalogue = Catalogue(path, table=table)
    head = catalogue.head
    try:
        entries = _decisions(Plan.decide(catalogue, chosen, Options(columns=columns)), head)
    except ValueError as refusal:
        if model or columns:  # It is the user's own choice that is wrong.
            raise
        entries = {"Model": ["No pretrained model fits.", str(refusal)]}
    recorded = [
        f"{meaning} ({key}): {value}"
        for key, value in head.meta.items()
        if (meaning := meaning_of(key)) and not key.upper().endswith(_LONG_KEYS)
    ]
    rows = catalogue.sample().total if catalogue.rows is None else catalogue.rows
    # What follows a record says what classify would do now, which may differ from it.
    record = _methods(head) | {"Recorded": recorded}
    again = {"Next": ["Classified again, the table would be read as follows."]}
    return Card(
        f"Catalogue {path}: {rows:,} rows, {len(head.columns):,} columns",
        record | (again if record["Methods"] else {}) | entries | {"Positions": [_positions(head)]},
    )


def _methods(table: Table) -> dict[str, list[str]]:
    """Return a paragraph for each classification that a table records, and their references."""
    keys = [str(key) for key in table.meta if str(key).upper().endswith(Key.MODEL)]
    found = [methods_of(Result(table, key[: -len(Key.MODEL)])) for key in keys]
    references = sorted({reference for methods in found for reference in methods.references})
    return {"Methods": [methods.paragraph for methods in found], "References": references}


def _decisions(plan: Plan, table: Table) -> dict[str, list[str]]:
    made, reader, population = plan.provenance, plan.columns, plan.population
    reasons = by_reason(reader.left_out)
    read = [
        column if column == name else f"{column} as {name}" for name, column in made.inputs.items()
    ]
    inputs = {column_of(table, column) for column in made.inputs.values()}
    aids = [name for name in reader.columns if name not in inputs]
    explained = {*plan.reads, *(column_of(table, name) for name in reader.left_out)}
    others = [name for name in table.colnames if name not in explained]
    inputs_of_columns = [item for item in plan.model.inputs if not item.is_aperture]
    absent = [item.name for item in inputs_of_columns if item.name not in made.inputs]
    name = f" ({made.model_name})" if made.model_name else ""
    return {
        "Model": [f"{made.method} {made.model}{name}"],
        "Population": [f"{population.name} ({population.reason})"],
        "Read": [", ".join(read)],
        "Also read": [f"{', '.join(aids)}: errors, extinction or quality marks"] if aids else [],
        "Sky": str(plan.sky).splitlines(),
        "Not read": [f"{list_names(names, 100)}: {reason}" for reason, names in reasons.items()],
        "Other columns": [f"{list_names(others, 100)}: not read, and kept"] if others else [],
        "Absent inputs": [list_names(absent)] if absent else [],
        "Advice": [made.would_help] if made.would_help else [],
    }


def _positions(table: Table) -> str:
    try:
        return ", ".join(position_names(table))
    except ValueError:
        return "none found"
