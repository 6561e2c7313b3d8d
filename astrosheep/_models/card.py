"""The short description that a model prints as, in a terminal and in a notebook."""

import html
import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..catalog._columns import list_names
from ..photometry._inputs import Input
from .estimator import Estimator
from .ranges import SafeRanges

_WIDTH, _LABEL_WIDTH = 100, 15
_MOST_NAMES, _MOST_SUBSETS = 30, 8


class Card(NamedTuple):
    """A title, and lines of text under their labels."""

    title: str
    entries: Mapping[str, Sequence[str]]

    def text(self) -> str:
        """Return the card for a terminal."""
        lines = [_printable(self.title)]
        for label, entry in self.entries.items():
            for number, line in enumerate(entry):
                lines += textwrap.wrap(
                    _printable(line),
                    _WIDTH,
                    initial_indent=f"  {'' if number else label:<{_LABEL_WIDTH}}",
                    subsequent_indent=" " * (_LABEL_WIDTH + 4),
                    break_long_words=False,
                    break_on_hyphens=False,
                )
        return "\n".join(lines)

    def html(self) -> str:
        """Return the card for a notebook."""
        cell = 'style="text-align: left; vertical-align: top"'
        rows = "".join(
            f"<tr><th {cell}>{_escaped(label)}</th>"
            f"<td {cell}>{'<br/>'.join(map(_escaped, entry))}</td></tr>"
            for label, entry in self.entries.items()
            if entry
        )
        # These classes keep MathJax from reading dollar signs as formulae.
        return (
            '<table class="tex2jax_ignore mathjax_ignore">'
            f'<thead><tr><th colspan="2" {cell}>{_escaped(self.title)}</th></tr></thead>'
            f"<tbody>{rows}</tbody></table>"
        )


def model_card(
    checksum: str,
    estimator: Estimator,
    ranges: Mapping[str, SafeRanges],
    training: Mapping[str, Any],
) -> Card:
    """Describe a model, given its safe ranges in each population that it knows."""
    name = f" ({training['name']})" if training.get("name") else ""
    gives = "classes and redshifts" if "z_phot" in estimator.outputs else "classes only"
    return Card(
        f"Model {estimator.method} {checksum}{name}: {gives}",
        {
            "Inputs": _inputs(next(iter(ranges.values())).inputs),
            "Populations": [", ".join(ranges)],
            "Safe ranges": [
                f"{_range(safe)} ({population})" for population, safe in ranges.items()
            ],
            "Training rows": _training_rows(training.get("rows")),
            "Scores": _scores(training.get("scores") or ()),
            "Scored on": [str(training["scored_on"])] if "scored_on" in training else [],
        },
    )


def _inputs(inputs: Iterable[Input]) -> list[str]:
    """Return a line for each survey, by the names that ``columns=`` takes."""
    groups: dict[str, list[str]] = {}
    for item in inputs:
        if not item.is_aperture:  # The reader makes this one, from no column.
            groups.setdefault(item.survey or f"Your own ({item.kind})", []).append(item.name)
    return [f"{group}: {list_names(names, _MOST_NAMES)}" for group, names in groups.items()]


def _range(ranges: SafeRanges) -> str:
    if ranges.reference:
        return "{} from {:.1f} to {:.1f}".format(*ranges.reference)
    limits = zip(ranges.inputs, ranges.magnitudes.tolist(), strict=True)
    return list_names((f"{item.name} from {lo:.3g} to {hi:.3g}" for item, (lo, hi) in limits), 3)


def _training_rows(rows: Any) -> list[str]:
    if not isinstance(rows, Mapping):
        return []
    return [", ".join(f"{_number(count)} {name}" for name, count in rows.items())]


def _scores(scores: Iterable[Sequence[Any]]) -> list[str]:
    """Return a line for each subset of the rows that were scored."""
    subsets: dict[str, list[str]] = {}
    sizes: dict[str, list[Any]] = {}
    for metric, subset, value, rows in scores:
        subsets.setdefault(str(subset), []).append(f"{metric} {_number(value)}")
        sizes.setdefault(str(subset), []).append(rows)
    lines = [
        f"{subset} ({_number(max(sizes[subset]))} rows): {', '.join(values)}"
        for subset, values in itertools.islice(subsets.items(), _MOST_SUBSETS)
    ]
    if more := len(subsets) - len(lines):
        lines.append(f'and {more} more subsets, in training["scores"]')
    return lines


def _number(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _printable(text: str) -> str:
    """Spell out control characters, by which a model file's text could rewrite a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _escaped(text: str) -> str:
    return html.escape(_printable(text))
