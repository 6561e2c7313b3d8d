"""Run the SHEEP paper's experiments on a labelled catalogue, beside the paper's figures."""

import argparse

from ..training_options import add_training_options, training_options

_TITLES = {
    "concept": "Proof of concept (section 4)",
    "redshift": "Photometric redshifts, 70:30 (section 6.1)",
    "classification": "Classification, 50:50 (section 6.2)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a labelled catalogue")
    add("--only", nargs="+", choices=_TITLES, help="the experiments to run (default: all)")
    add("--sdss-photoz", metavar="COLUMN", help="SDSS's own photo-z (default: photoz, if there)")
    add("--output", metavar="FILE", help="also write the figures as a table")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add_training_options(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print each experiment's figures as it ends."""
    import textwrap

    from astropy.table import vstack

    from ... import sheep
    from ...catalog import read, write
    from ...catalog._stream import check_output
    from ...photometry._redshifts import find_redshift
    from ...sheep._paper import sample_caveat
    from ...sheep._protocols import find_sdss_photoz
    from ..scores_text import are_scores

    if output := arguments.output:
        check_output(output, [arguments.source], overwrite=arguments.overwrite, replaces=are_scores)
    table = read(arguments.source)
    options = training_options(arguments)
    columns = ("label", "redshift", "magnitudes", "fluxes", "extra")
    common = {name: options[name] for name in (*columns, "seed")}
    photoz = find_sdss_photoz(table, arguments.sdss_photoz)
    experiments = {
        "concept": lambda: sheep.proof_of_concept(table, **common),
        "redshift": lambda: sheep.redshift_protocol(table, sdss_photoz=photoz, **options),
        "classification": lambda: sheep.classification_protocol(table, **options),
    }
    print(textwrap.fill(sample_caveat(table, arguments.label), 88), flush=True)
    found = []
    for name in arguments.only or _TITLES:
        print(f"\n{_TITLES[name]}")
        if name == "redshift" and not (arguments.only or find_redshift(table, arguments.redshift)):
            print("Left out: the table has no redshifts.")
            continue
        found.append(experiments[name]())
        lines = found[-1].pformat(max_lines=-1, max_width=-1, align=["<", "<", ">", ">", ">"])
        print(*lines, sep="\n", flush=True)
    if output:
        write(vstack(found), output, overwrite=arguments.overwrite)
