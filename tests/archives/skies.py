"""Made-up tables in the archives' layouts. Names are written out, not taken from the code."""

import numpy as np
from astropy.table import Column, MaskedColumn, Table

CENTER = 150.1, -2.2
FIRST_ID = 1237653651835781243  # As floats, its neighbours all equal it.
FIRST_GAIA_ID = 3836257012345678901
FIRST_LS_ID = 10995383847028737
FIRST_PS_ID = 105361501000004001
FIRST_TARGET = 39627835576420141
FIRST_SPECTRUM = 2**63 + 1


def points(rows, center=CENTER):
    """Return a spiral of positions, 10 arcsec or more apart; 600 fit in 4 arcmin."""
    n = np.arange(rows)
    reach, angle = np.sqrt(n + 0.5) * 9 / 3600, n * 2.39996323
    return (center[0] + reach * np.cos(angle)) % 360, center[1] + reach * np.sin(angle)


def positions(rows):
    return Table(points(rows), names=("ra", "dec"))


def sdss(rows, at=None):
    """Of every four objects, one has no WISE match, one has two (the far one first)."""
    rng, n = np.random.default_rng(0), np.arange(rows)
    ra, dec = points(rows) if at is None else at
    photo = Table({"objID": FIRST_ID + n, "ra": ra, "dec": dec, "type": np.where(n % 3, 6, 3)})
    photo["mode"], photo["clean"], photo["flags"] = 1, np.where(n % 5, 1, 0), 2**60 + n
    brightness = rng.uniform(17, 20, rows)
    for blueness, band in enumerate("zirgu"):
        photo[f"extinction_{band}"] = 0.03 + 0.02 * blueness
        magnitude = brightness + blueness * (0.1 + 0.15 * (n % 3))
        for family in ("model", "cModel", "psf", "petro"):
            photo[f"{family}Mag_{band}"] = np.round(magnitude + rng.normal(0, 0.02, rows), 4)
            photo[f"{family}MagErr_{band}"] = 0.02
    near, far = n[n % 4 != 0], n[n % 4 == 1]
    matches = Table({"sdss_objid": FIRST_ID + np.r_[far, near]})
    matches["wise_cntr"] = np.arange(len(matches))
    matches["match_dist"] = np.r_[np.full(len(far), 3.5), np.full(len(near), 0.25)]
    wise = Table({"cntr": matches["wise_cntr"]})
    for band, magnitude in zip("1234", (15.0, 14.5, 12.0, 9.0), strict=True):
        wise[f"w{band}mpro"] = np.where(matches["match_dist"] > 1, 5.0, magnitude)
        wise[f"w{band}sigmpro"] = 0.05 if band in "12" else 9999.0
    for band in "jhk":
        wise[f"{band}_m_2mass"] = wise[f"{band}_msig_2mass"] = 9999.0
    observed = np.r_[n, n[::3]]  # A third of the objects have a second spectrum.
    spectra = Table({"objID": FIRST_ID + observed})
    spectra["specObjID"] = [str(FIRST_SPECTRUM + k) if k else "1" for k in range(len(observed))]
    spectra["sciencePrimary"], spectra["mode"] = (np.arange(len(observed)) < rows).astype(int), 1
    spectra["class"] = np.array(["GALAXY", "QSO", "STAR"])[observed % 3]
    spectra["subClass"] = np.array(["STARFORMING", "", "K5"])[observed % 3]
    spectra["z"], spectra["zErr"] = np.array([0.2, 1.5, 0.0])[observed % 3], 1e-4
    spectra["zWarning"] = np.select([observed % 10 == 7, observed % 10 == 9], [16, 4], 0)
    spectra["ra"], spectra["dec"] = np.asarray(ra)[observed], np.asarray(dec)[observed]
    # Of every five objects, one has no row, one no photometry, and one a negative flux in W2.
    seen = n[n % 5 != 0]
    forced = Table({"objID": FIRST_ID + seen, "has_wise_phot": (seen % 5 != 1).astype(int)})
    forced["w1_mag"], forced["w1_mag_err"] = 15.0, 0.05
    forced["w2_mag"] = np.where(seen % 5 == 2, 0.0, 14.5)
    forced["w2_mag_err"] = np.where(seen % 5 == 2, -9999.0, 0.05)
    photoz = Table({"objID": FIRST_ID + n[::3], "z": np.where(n[::3], 0.25, -9999.0)})
    photoz["zErr"], photoz["photoErrorClass"] = 0.03, 1
    return {
        "PhotoObjAll": photo,
        "wise_xmatch": matches,
        "wise_allsky": wise,
        "SpecPhotoAll": spectra,
        "SpecObjAll": spectra[[name for name in spectra.colnames if name not in ("objID", "mode")]],
        "wiseForcedTarget": forced,
        "Photoz": photoz,
    }


def wise(rows):
    ra, dec = points(rows)
    irsa = Table({"designation": np.array([f"J{n:06d}-02'A" for n in range(rows)], str)})
    irsa["ra"], irsa["dec"] = ra, dec
    cds = Table(irsa, names=("AllWISE", "RAJ2000", "DEJ2000"))
    for band in range(1, 5):
        irsa[f"w{band}mpro"] = cds[f"W{band}mag"] = 17.0 - 2 * band + np.arange(rows) / 1000
        error = MaskedColumn(np.full(rows, 0.05), mask=band == 4)
        irsa[f"w{band}sigmpro"] = cds[f"e_W{band}mag"] = error
    irsa["cc_flags"] = cds["ccf"] = "0000"
    irsa["ph_qual"] = cds["qph"] = "AABU"
    return {"allwise_p3as_psd": irsa, "II/328/allwise": cds}


GAIA_VALUES = {
    "parallax Plx": 1.5,
    "parallax_error e_Plx": 0.1,
    "pmra pmRA": 2.0,
    "pmra_error e_pmRA": 0.1,
    "pmdec pmDE": -3.0,
    "pmdec_error e_pmDE": 0.1,
    "parallax_pmra_corr PlxpmRAcor": 0.25,
    "parallax_pmdec_corr PlxpmDEcor": -0.25,
    "pmra_pmdec_corr pmRApmDEcor": 0.125,
    "ruwe RUWE": 1.0,
    "astrometric_excess_noise epsi": 0.0,
    "astrometric_params_solved Solved": 31,
    "phot_g_mean_mag Gmag": 18.0,
    "phot_bp_mean_mag BPmag": 18.5,
    "phot_rp_mean_mag RPmag": 17.5,
    "phot_g_mean_flux_over_error RFG": 100.0,
    "phot_bp_mean_flux_over_error RFBP": 10.0,
    "phot_rp_mean_flux_over_error RFRP": 20.0,
}


def gaia(rows, *, xmatch=False):
    """XMatch's copy has ESA's names and no correlations; VizieR's has its own names."""
    ra, dec = points(rows)
    esa = Table({"source_id": FIRST_GAIA_ID + np.arange(rows), "ra": ra, "dec": dec})
    cds = Table(esa, names=("Source", "RA_ICRS", "DE_ICRS"))
    for names, value in GAIA_VALUES.items():
        esa[names.split()[0]] = cds[names.split()[1]] = np.full(rows, value)
    if xmatch:
        cds = esa[[name for name in esa.colnames if not name.endswith("_corr")]]
    names = "gaiaedr3.gaia_source", "I/350/gaiaedr3", "gaiadr3.gaia_source", "I/355/gaiadr3"
    return dict(zip(names, (esa, cds, esa, cds), strict=True))


def desi(rows, at=None):
    """Of every ten targets, one has a warning and one a bad fibre. All have two spectra."""
    (ra, dec), n = points(rows) if at is None else at, np.tile(np.arange(rows), 2)
    best = np.arange(2 * rows) >= rows
    table = Table({"targetid": FIRST_TARGET + n})
    table["mean_fiber_ra"], table["mean_fiber_dec"] = np.asarray(ra)[n], np.asarray(dec)[n]
    table["spectype"] = np.array(["GALAXY", "QSO", "STAR"])[n % 3]
    table["z"], table["zerr"] = np.where(best, np.array([0.8, 2.5, 0.0])[n % 3], 5.0), 1e-4
    table["zwarn"], table["coadd_fiberstatus"] = 4 * (n % 10 == 4), 4 * (n % 10 == 5)
    table["deltachi2"] = 500.0
    table["zcat_primary"] = np.where(best, "t", "f")
    return {"desi_dr1.zpix": table}


def _magnitudes(rows):
    """Return which sources are galaxies (a third), and grizy magnitudes that suit each kind."""
    n = np.arange(rows)
    is_galaxy, r = n % 3 == 0, 18 + n % 7 / 3
    galaxy, star = (1.1, 0, -0.42, -0.68, -0.8), (0.5, 0, -0.17, -0.23, -0.26)
    colours = np.where(is_galaxy, np.c_[list(galaxy)], np.c_[list(star)])
    return is_galaxy, dict(zip("grizy", np.round(r + colours, 4), strict=True))


def legacy(rows):
    """Every fifth source is saturated, and the first has a copy in the next brick."""
    n = np.r_[np.arange(rows), np.arange(min(rows, 1))]
    (ra, dec), (is_galaxy, magnitudes) = points(rows), _magnitudes(rows)
    table = Table({"ls_id": FIRST_LS_ID + np.arange(len(n)), "ra": ra[n], "dec": dec[n]})
    table["type"], table["release"] = np.where(is_galaxy, "DEV", "PSF")[n], 10000
    table["brick_primary"] = (np.arange(len(n)) < rows).astype(int)
    table["maskbits"] = np.where(n % 5 == 4, 2**3, 0) + 1 - table["brick_primary"]
    magnitudes["w1"] = magnitudes["z"] + np.where(is_galaxy, -0.2, 1.4)
    magnitudes["w2"] = magnitudes["w1"] + 0.55
    for band in "g", "r", "i", "z", "w1", "w2":
        table[f"flux_{band}"] = 10 ** (0.4 * (22.5 - magnitudes[band][n]))
        table[f"flux_ivar_{band}"] = 100.0 if band in "griz" else 2.0
    table["flux_i"][n % 4 == 1] = table["flux_ivar_i"][n % 4 == 1] = 0  # Not observed.
    for band in "grz":
        table[f"fiberflux_{band}"] = table[f"flux_{band}"] * np.where(is_galaxy, 0.35, 0.778)[n]
    table["ebv"] = 0.02
    return {"ls_dr10.tractor": table}


def des(rows):
    """Every fifth source is saturated, and every fourth is not detected in Y."""
    n, (is_galaxy, magnitudes) = np.arange(rows), _magnitudes(rows)
    table = Table([10**9 + n, *points(rows)], names=("coadd_object_id", "ra", "dec"))
    table["extended_class_coadd"], table["ebv_sfd98"] = 3 * is_galaxy, np.full(rows, 0.02)
    for band, values in magnitudes.items():
        table[f"mag_auto_{band}"], table[f"wavg_mag_psf_{band}"] = values, values + is_galaxy
        table[f"magerr_auto_{band}"] = table[f"wavg_magerr_psf_{band}"] = 0.02
        table[f"flags_{band}"], table[f"imaflags_iso_{band}"] = 4 * (n % 5 == 4), 0
    table["mag_auto_y"][1::4] = table["magerr_auto_y"][1::4] = 99
    table["wavg_mag_psf_y"][1::4] = table["wavg_magerr_psf_y"][1::4] = -99
    return {"des_dr2.main": table}


def panstarrs(rows):
    """Every fourth source lacks y. MAST also has a spurious one beside the first."""
    n, (is_galaxy, magnitudes) = np.arange(rows), _magnitudes(rows)
    mast = Table([FIRST_PS_ID + n, *points(rows)], names=("objID", "raMean", "decMean"))
    cds = Table(mast, names=("objID", "RAJ2000", "DEJ2000"))
    mast["nDetections"] = cds["Nd"] = np.full(rows, 60)
    mast["qualityFlag"] = cds["Qual"] = 52 + is_galaxy
    for b, values in magnitudes.items():
        missing = (n % 4 == 1) & (b == "y")
        for home, copy, cells in (
            (f"{b}MeanPSFMag", f"{b}mag", values + np.where(is_galaxy, 0.7, -0.06)),
            (f"{b}MeanKronMag", f"{b}Kmag", values),
            (f"{b}MeanPSFMagErr", f"e_{b}mag", np.full(rows, 0.02)),
            (f"{b}MeanKronMagErr", f"e_{b}Kmag", np.full(rows, 0.03)),
        ):
            mast[home], cds[copy] = (
                np.where(missing, -999, cells),
                MaskedColumn(cells, mask=missing),
            )
    if rows:
        mast.add_row(mast[0])
        mast["objID"][-1], mast["nDetections"][-1] = FIRST_PS_ID + rows, 1
        mast["decMean"][-1] += 2 / 3600
    return {"ps1_dr2.mean_object": mast, "II/349/ps1": cds}


def moved(tables, center):
    """Return tables with their positions shifted from CENTER to another centre."""
    axes = (
        ("ra", "RAJ2000", "RA_ICRS", "mean_fiber_ra", "raMean"),
        ("dec", "DEJ2000", "DE_ICRS", "mean_fiber_dec", "decMean"),
    )
    tables = {name: table.copy() for name, table in tables.items()}
    for table in tables.values():
        for names, old, new in zip(axes, CENTER, center, strict=True):
            for name in set(names) & set(table.colnames):
                table[name] += new - old
    return tables


def vexas(rows, names=("VEXAS_DESW_V2", "VEXAS_PSW_V2", "VEXAS_SMW_V2", "VEXAS_SPEC_GOOD_V2")):
    """Pairs of rows share an identifier, since nothing promises that the real one is unique."""
    (ra, dec), n = points(rows), np.arange(rows)
    table = Table({"SOURCE": Column(n // 2, meta={"ucd": "meta.id;meta.main"})})
    table["RAJ2000"], table["DEJ2000"] = ra, dec
    table["J_VISTA"], table["W1mag"], table["NOTE"] = 17 + n / 1000, 15.0, "ok"
    tables = {name: table.copy() for name in names}
    tables[names[-1]].add_columns([n % 3, n % 3 / 2], names=["CLASS", "Z_SPEC"])
    return tables | {"TAP_SCHEMA.tables": Table({"table_name": [f'"{name}"' for name in names]})}
