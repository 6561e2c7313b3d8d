import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table
from hypothesis import example, given
from hypothesis import strategies as st

from astrosheep.archives._errors import QueryTimeoutError
from astrosheep.archives._regions import Cone
from astrosheep.archives._service import Service
from astrosheep.archives._tiling import covering_circles, search_cone
from tests.archives.mocks import separation

anywhere = given(st.floats(0, 359.999), st.floats(-90, 90), st.floats(1e-4, 10))


def scatter(ra, dec, radius, rows):
    rng = np.random.default_rng(0)
    offsets = rng.uniform(0, 360, rows) * u.deg, radius * np.sqrt(rng.uniform(0, 1, rows)) * u.deg
    points = SkyCoord(ra, dec, unit="deg").directional_offset_by(*offsets)
    return points.ra.deg, points.dec.deg


@anywhere
@example(0, 0, 1)
@example(45, 41.81, 0.01)  # Where HEALPix's cells change shape.
@example(10, -90, 10)
def test_tiles_hold_each_source_of_a_cone_once(ra, dec, radius):
    sky = Table(scatter(ra, dec, 1.2 * radius, 3000), names=("ra", "dec"))
    sky["key"] = np.arange(len(sky))

    def within(ra, dec, radius):
        return sky[separation(ra, dec, sky["ra"], sky["dec"]) <= radius]

    def fetch(circle, after):
        if circle.radius > 0.4 * radius:
            raise QueryTimeoutError
        yield within(*circle)

    service, cone = Service("test", "http://127.0.0.1", 1), Cone(ra, dec, radius)
    found = search_cone(service, cone, fetch, None, position=("ra", "dec"), key="key")
    assert found["key"].tolist() == within(*cone)["key"].tolist()


@anywhere
def test_circles_cover_the_surroundings_of_every_position(ra, dec, radius):
    points = np.column_stack(scatter(ra, dec, radius, 300))
    circles = covering_circles(points, 0.01)
    room = circles[:, 2] - separation(*circles.T[:2], *points.T[:, :, None])
    assert room.max(axis=1).min() > 0.01 - 1e-9
    assert len(circles) < 80 or radius > 0.4
