"""Score a classified catalogue against its own labels and redshifts."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="FILE", help="a classified file or folder, of any size")
    add("--by", metavar="COLUMN", help="give separate scores in bins of this column")
    add(
        "--bins", nargs="+", metavar="EDGE", help="the edges, or a number of equally populated bins"
    )
    add("--label", default="class", metavar="COLUMN", help="the true classes (default: class)")
    add("--redshift", default="redshift", metavar="COLUMN", help="the spectroscopic redshifts")
    add("--prefix", default="", help="the prefix that it was classified with")
    add(
        "--max-p-z-outlier",
        type=float,
        metavar="P",
        help="leave out rows whose p_z_outlier is higher",
    )
    add("--output", metavar="FILE", help="also write the scores as a table")
    add("--overwrite", action="store_true", help="replace the output if it exists")


def run(arguments: argparse.Namespace) -> None:
    """Print the scores."""
    from ..._results.evaluation import evaluate
    from ...catalog import write
    from ...catalog._stream import check_output
    from ...catalog._writing import output_format
    from ..scores_text import are_scores, scores_text

    if arguments.output:
        output_format(arguments.output)
        check_output(
            arguments.output, [arguments.source], overwrite=arguments.overwrite, replaces=are_scores
        )
    names = ("by", "label", "redshift", "prefix", "max_p_z_outlier")
    options = {name: getattr(arguments, name) for name in names}
    scores = evaluate(arguments.source, bins=_bins(arguments.bins), **options)
    print(scores_text(scores, arguments.by))
    if arguments.output:
        write(scores, arguments.output, overwrite=arguments.overwrite)


def _bins(words: list[str] | None) -> int | list[float] | None:
    if words is None:
        return None
    numbers = " ".join(words).replace(",", " ").split()
    try:
        return int(numbers[0]) if len(numbers) == 1 else [float(number) for number in numbers]
    except ValueError:
        raise ValueError(
            f"--bins takes edges, as in 18 20 22, or a number of bins, not {' '.join(words)!r}."
        ) from None
