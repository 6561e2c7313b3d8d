"""The values of ``warning_flag``."""

from enum import IntEnum


class WarningFlag(IntEnum):
    """Why a row's result may not be trusted. Flag 3 comes first, then the highest that applies."""

    meaning: str

    def __new__(cls, value: int, meaning: str) -> "WarningFlag":
        flag = int.__new__(cls, value)
        flag._value_, flag.meaning = value, meaning
        return flag

    SAFE = 0, "safe"
    OUTSIDE_MAGNITUDES = 1, "too faint or too bright for the model"
    OUTSIDE_COLOURS = 2, "with a colour or another input outside the training range"
    TOO_LITTLE_PHOTOMETRY = 3, "with too little photometry to classify"
    FEW_BANDS = 4, "without most of the model's bands"
    NOISY = 5, "detected in fewer than two bands"
    SURVEY_REJECTED = 6, "unclean or not primary, by the survey's own marks"
    UNKNOWN_POPULATION = 7, "from a table that is unlike the model's training rows"
    DUSTY = 8, "not classified as a star, and behind too much dust to correct"
