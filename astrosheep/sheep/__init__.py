"""The experiments of the SHEEP paper, on any labelled table, beside the paper's own figures."""

from .concept import proof_of_concept
from .protocols import classification_protocol, redshift_protocol
from .threshold import with_threshold

__all__ = ["classification_protocol", "proof_of_concept", "redshift_protocol", "with_threshold"]
