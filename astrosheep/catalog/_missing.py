"""What catalogues write in place of a missing number."""

import re

import numpy as np

#: The numbers that surveys use. Readers keep them, and the photometry takes them for gaps.
MISSING_MARKERS = (-9999.0, 9999.0, -999.0, 99.0, -99.0)
#: The words, in lower case. They stand for a gap wherever a number is expected.
MISSING_WORDS = frozenset(
    ["", "null", "nan", "-nan", "none", "na", "n/a", "#n/a", "indef", "\\n"]
    + ["-" * length for length in range(1, 10)]
)
MISSING_PATTERN = "|".join(map(re.escape, sorted(MISSING_WORDS)))


def is_missing_word(words: np.ndarray) -> np.ndarray:
    """Return which of some stripped strings stand for a missing number."""
    return np.isin(np.strings.lower(words), list(MISSING_WORDS))
