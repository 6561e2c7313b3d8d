from . import astrometry as astrometry
from . import positions as positions
from .matching import crossmatch as crossmatch
from .matching import nearest_neighbours as nearest_neighbours
from .matching import pairs_within as pairs_within
from .positions import parse_angle as parse_angle
