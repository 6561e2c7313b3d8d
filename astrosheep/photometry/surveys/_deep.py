"""KiDS, HSC, Rubin and Euclid. Their markers and wavelengths are not confirmed in their documents.

KiDS
    That DR4 is corrected for extinction was seen in one published row. MAG_AUTO takes SDSS's
    coefficient for r. FLUX_GAAP is not read, since its units are instrumental.
HSC
    The coefficients are from the HSC configuration of the LSST Science Pipelines, which credits
    M. Tanaka. The names are those of the Multimodal Universe's HSC table.
Rubin
    The coefficients are from table 6 of Schlafly & Finkbeiner (2011), quoted. The names and the
    unit are those of DP1's schema.
Euclid
    The coefficients are interpolated, or are those of DECam, HSC and Pan-STARRS. The factor on
    gal_ebv rests on one user's report. The names and the unit are from IRSA's tutorial on the MER
    catalogue.
"""

from ._types import (
    EXTENDEDNESS,
    FALSE,
    NOT_ZERO,
    STELLARITY,
    TRUE,
    Candidate,
    Codes,
    ExtinctionColumn,
    Filter,
    Preset,
    Survey,
    extra,
    in_bands,
    interpolated,
    morphology,
    named,
    softened,
)

# From DR4 on, KiDS has taken the extinction out of these magnitudes.
_KIDS = {
    "u": Filter(0.355, 0, depth=24.2),
    "g": Filter(0.477, 0, depth=25.1),
    "r": Filter(0.623, 0, depth=25.0),
    "i": Filter(0.763, 0, depth=23.7, aliases=("i1", "i2")),  # DR5 has two passes.
    "Z": Filter(0.878, 0, depth=23.1),
    "Y": Filter(1.021, 0, depth=22.3),
    "J": Filter(1.254, 0, depth=22.1),
    "H": Filter(1.646, 0, depth=21.5),
    "Ks": Filter(2.149, 0, depth=21.2),
}
_HSC = {
    "g": Filter(0.475, 3.240, depth=26.5),
    "r": Filter(0.618, 2.276, depth=26.5),
    "i": Filter(0.771, 1.633, depth=26.2),
    "z": Filter(0.890, 1.263, depth=25.2),
    "y": Filter(0.976, 1.075, depth=24.4),
}
_RUBIN = softened(
    {
        "u": Filter(0.367, 4.145, depth=24.5),
        "g": Filter(0.483, 3.237, depth=26.0),
        "r": Filter(0.622, 2.273, depth=25.9),
        "i": Filter(0.755, 1.684, depth=25.5),
        "z": Filter(0.869, 1.323, depth=24.8),
        "y": Filter(0.971, 1.088, depth=23.1),
    }
)
_EUCLID = softened(
    {
        "vis": interpolated(0.715, 26.0),
        "y": interpolated(1.081, 24.2),
        "j": interpolated(1.367, 24.4),
        "h": interpolated(1.771, 24.3),
        "g_ext_decam": Filter(0.481, 3.214, depth=24.7),
        "r_ext_decam": Filter(0.642, 2.165, depth=24.4),
        "i_ext_decam": Filter(0.781, 1.592, depth=23.8),
        "z_ext_decam": Filter(0.917, 1.211, depth=23.1),
        **{f"{band}_ext_hsc": _HSC[band]._replace(depth=24.5) for band in "griz"},
        "u_ext_megacam": interpolated(0.368, 23.6),
        "r_ext_megacam": interpolated(0.641, 24.1),
        "i_ext_panstarrs": Filter(0.755, 1.682, depth=23.3),
    }
)

# Any SExtractor catalogue has MAG_AUTO and CLASS_STAR, so they are KiDS's only beside its own.
_IN_KIDS = ("MAG_GAAP_r",)
KIDS = Survey(
    "KiDS",
    (
        Preset(
            "KiDS",
            "GAaP",
            _KIDS,
            named("MAG_GAAP_{}"),
            errors=("MAGERR_GAAP_{}",),
            marks={"FLAG_GAAP_{}": NOT_ZERO},
        ),
        Preset(
            "KiDS",
            "auto",
            {"r": _KIDS["r"]._replace(extinction=2.285)},
            named("MAG_AUTO", requires=_IN_KIDS),
            errors=("MAGERR_AUTO",),
        ),
        extra("KiDS", "stellarity", "CLASS_STAR", requires=_IN_KIDS),
        extra("KiDS", "2DPHOT", "SG2DPHOT", requires=_IN_KIDS),
        morphology("KiDS", STELLARITY, named("CLASS_STAR", requires=_IN_KIDS)),
    ),
    marks={"MASK": Codes(set_bits=28668), "IMAFLAGS_ISO": Codes(set_bits=127)},
    # DR3 leaves both the extinction and a zero point to its users.
    extinction=(ExtinctionColumn("EXT_SFD_{}", "ZPT_OFFSET_{}"), ExtinctionColumn("EXT_SFD_{}")),
    labels=("kids",),
)


def _hsc(family: str, stem: str) -> Preset:
    return Preset(
        "HSC",
        family,
        _HSC,
        named(f"{{}}_{stem}_mag", unit="mag"),
        errors=(f"{{}}_{stem}_magerr", f"{{}}_{stem}_magsigma"),
        marks=dict.fromkeys((f"{{}}_{stem}_flag", "{}_pixelflags_saturatedcenter"), TRUE),
    )


HSC = Survey(
    "HSC",
    (
        _hsc("cModel", "cmodel"),
        _hsc("kron", "kronflux"),
        _hsc("psf", "psfflux"),
        morphology("HSC", EXTENDEDNESS, named(*in_bands("{}_extendedness_value", "irzgy"))),
    ),
    marks={"isprimary": FALSE},
    labels=("hsc",),
    # In another survey's table, a_g may be a semi-major axis.
    extinction=(ExtinctionColumn("a_{}", needs_band=True),),
)


# These would pass for Rubin's psf fluxes with a suffix.
_HSC_PSF = tuple(in_bands("{}_psfflux_mag", "grizy"))


def _rubin(family: str, flag: str, *others: str, errors: tuple[str, ...] = ()) -> Preset:
    magnitudes = named(f"{{}}_{family}Mag", *others, unit="mag")
    return Preset(
        "Rubin",
        family,
        _RUBIN,
        (Candidate(f"{{}}_{family}Flux", forbids=_HSC_PSF), *magnitudes),
        "flux",
        errors=(f"{{}}_{family}MagErr", *errors),
        flux_errors=(f"{{}}_{family}FluxErr",),
        marks=dict.fromkeys((flag, "{}_pixelFlags_saturatedCenter"), TRUE),
        flux_unit="nJy",
    )


_RUBIN_SHAPES = ("refExtendedness", *in_bands("{}_extendedness", "irzgyu"), "refSizeExtendedness")
RUBIN = Survey(
    "Rubin",
    (
        # Beside the Data Previews' names, those of RAIL and of DC2's catalogues.
        _rubin(
            "cModel",
            "{}_cModel_flag",
            *("mag_{}_lsst", "mag_{}_cModel"),
            errors=("mag_err_{}_lsst", "magerr_{}_lsst", "magerr_{}_cModel"),
        ),
        _rubin("gaap1p0", "{}_gaapFlux_flag"),
        _rubin("psf", "{}_psfFlux_flag"),
        morphology("Rubin", EXTENDEDNESS, named(*_RUBIN_SHAPES)),
    ),
    marks={"detect_isPrimary": FALSE},
    labels=("rubin", "dp1", "dp2"),
)


def _euclid(family: str, ending: str) -> Preset:
    names, errors = named(f"flux_{{}}_{ending}"), (f"fluxerr_{{}}_{ending}",)
    return Preset("Euclid", family, _EUCLID, names, "flux", flux_errors=errors, flux_unit="uJy")


EUCLID = Survey(
    "Euclid",
    (_euclid("aperture", "2fwhm_aper"), _euclid("template", "templfit"), _euclid("psf", "psf")),
    reddening={"gal_ebv": 1 / 1.2},  # Planck's, which runs higher.
)
