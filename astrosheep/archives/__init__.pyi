from .all_sky import gaia as gaia
from .all_sky import wise as wise
from .sdss_photometry import sdss as sdss
from .service import ServiceError as ServiceError
from .service import TruncatedResultWarning as TruncatedResultWarning
from .training_sets import download_training_set as download_training_set
from .training_sets import training_set as training_set
from .vexas_tables import vexas as vexas
