from .classification import classify as classify
from .files import classify_files as classify_files
from .hats import classify_hats as classify_hats
from .maps import density_map as density_map
