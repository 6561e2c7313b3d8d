"""classify with each pretrained model, beside a CatBoost script that reads the same bands.

The script is fitted to astrosheep's own answers for a table that has no labels. Its speed depends
on its 2,000 trees, and not on whether they are right.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

import numpy as np
from astropy.table import Table

import astrosheep
from astrosheep._schema.result import Result
from astrosheep._schema.terms import TERMS
from astrosheep.photometry._plan import ColumnPlan

from .peers import CatBoostScript
from .timing import compare, data_folder, resampled

TABLES = {
    "sdss, spectra with WISE": "data/sdss_wise_test",
    "sdss, field": "sky/leo_psf_test",
    "decam, Legacy Surveys": "data/desi_legacy_test",
    "decam, DES field": "sky/des_field_test",
    "panstarrs": "sky/panstarrs_m67_test",
    "skymapper": "sky/skymapper_fields_test",
    "rubin, simulated": "data/simulated_rubin_galaxies_test",
    "hsc, those rows renamed": "data/simulated_rubin_galaxies_test",
    "kids, those rows renamed": "data/simulated_rubin_galaxies_test",
}
RENAMED = {
    "hsc": ("{}_cmodel_mag", "{}_cmodel_magerr", "grizy"),
    "kids": ("MAG_GAAP_{}", "MAGERR_GAAP_{}", "ugriZY"),
}


def table_for(label):
    table = Table.read(data_folder().parent / f"{TABLES[label]}.fits")
    if names := RENAMED.get(label.split(",")[0]):
        *new, bands = names
        pairs = list(zip(new, ("mag_{}_lsst", "mag_err_{}_lsst"), strict=True))
        table = Table(
            {n.format(b): table[old.format(b.lower())] for b in bands for n, old in pairs}
        )
    return table


def time_terms(path, count):
    """Time dust, position and Gaia together, on rows that all have astrometry."""
    rows = resampled(Table.read(data_folder() / "panstarrs_quasars_test.fits"), count, path)
    compare(
        f"every term, beside none, {count:,} rows",
        lambda: astrosheep.classify(rows, population="field"),
        lambda: astrosheep.classify(rows, population="field", ignore=TERMS),
        11,
    )


def script_for(table, kept):
    """Fit the script, or take the one that an earlier run kept."""
    if not kept.exists():
        result = astrosheep.classify(table[:6000], prefix="new_")
        result = result[result["new_warning_flag"] != 3]
        result["class"], result["redshift"] = result["new_class_pred"], result["new_z_phot"]
        result["class"][:3] = "GALAXY", "QSO", "STAR"
        plan = ColumnPlan.from_json(Result(result, "new_").provenance.column_plan)
        bands = [band.column for band in plan.bands.values()]
        kept.write_bytes(pickle.dumps(CatBoostScript(result[*bands, "class", "redshift"], bands)))
    return pickle.loads(kept.read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**3, 10**6])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the fitted scripts")
    parser.add_argument("--only", default="", help="the tables whose labels start with this")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for label in TABLES:
            if not label.startswith(arguments.only):
                continue
            table = table_for(label)
            script = script_for(table, (arguments.keep or Path(folder)) / label)
            for count in arguments.rows:
                rows = resampled(table, count, Path(folder) / "rows.fits")
                compare(
                    f"{label}, {count:,} rows",
                    lambda rows=rows: astrosheep.classify(rows, device=arguments.device),
                    lambda rows=rows, script=script: script(rows),
                    int(np.clip(5e6 // count, 1, 51)),
                )
        time_terms(Path(folder) / "rows.fits", max(arguments.rows))


if __name__ == "__main__":
    main()
