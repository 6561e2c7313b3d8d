from .classification import classify as classify
from .files import classify_files as classify_files
from .maps import density_map as density_map
