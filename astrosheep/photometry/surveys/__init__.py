"""The surveys that astrosheep recognises, as data. Each module gives the sources of its figures.

Extinction coefficients multiply unscaled SFD98 E(B-V). A "quoted" value was read in public code or
notes that cite the paper, and was not checked against it. "Interpolated" values are our own: they
follow those of Schlafly & Finkbeiner (2011) for SDSS and UKIRT, in the logarithm of wavelength.

Depths are rough, and were not confirmed in the surveys' documents. They only scale the noise that
training adds, and soften fluxes.
"""

from ._decam import DECAM, DES, LEGACY
from ._deep import EUCLID, HSC, KIDS, RUBIN
from ._infrared import TWOMASS, UKIDSS, VISTA, WISE
from ._narrow_band import JPLUS, SPLUS
from ._space import GAIA, GALEX
from ._wide import PANSTARRS, SDSS, SKYMAPPER

# In the order of a new model's inputs.
SURVEYS = {
    survey.name: survey
    for survey in (
        *(SDSS, DES, PANSTARRS, SKYMAPPER, LEGACY, VISTA, TWOMASS, WISE),
        *(KIDS, HSC, RUBIN, EUCLID, SPLUS, JPLUS, UKIDSS, GALEX, GAIA),
    )
}
PRESETS = tuple(preset for survey in SURVEYS.values() for preset in survey.presets)
BY_FAMILY = {(preset.survey, preset.family): preset for preset in (*PRESETS, *DECAM)}

REDDENING_NAMES = ("ebv", "ebv_sfd98", "ebv_sfd", "ebmv_sfd", "e_bv", "E(B-V)", "E_B-V_", "ebmv")
REDSHIFT_NAMES = ("redshift", "z_spec", "zspec", "spec_z", "specz", "zsp")
# Columns that hold an array with an element for each band, and those bands.
BAND_ARRAYS = r"(?:c?model|psf|petro)(?:mag|flux)(?:err|_ivar)?|extinction|dered"
ARRAY_BANDS = "ugriz"
# VEXAS's tables, which are corrected for extinction as released, and do not say so.
CORRECTED_TABLES = ("J_VISTA", "KS_VISTA")
