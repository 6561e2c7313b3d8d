"""What a user's own model finds in a real field, with and without ``catalogue=``."""

from dataclasses import replace

import astrosheep
from recipes.scoring import quasar_excess, show

from .accuracy import without
from .timing import data_folder

if __name__ == "__main__":
    shared = data_folder().parent
    leo = astrosheep.read(shared / "sky" / "leo_psf_test.fits")
    for method in ("joint", "sheep", "vexas"):
        own = astrosheep.train(
            shared / "data" / "sdss_wise_train.fits",
            method,
            catalogue=shared / "sky" / "willman1_train.fits",
        )
        plain = replace(own, by_population={"targets": own.for_population("targets")})
        for how, rows in [
            ("as targets", astrosheep.classify(leo, plain, population="targets")),
            ("held to the count", astrosheep.classify(leo, plain)),
            ("with catalogue=", astrosheep.classify(without(leo, "^(ra|dec)$"), own)),
        ]:
            i, area = leo["modelMag_i"], leo.meta["AREA"]
            excess = {f"quasars to {m}": quasar_excess(rows, i, area, m) for m in (21, 22)}
            show(f"{method} of sdss_wise on leo_psf, {how}", excess)
