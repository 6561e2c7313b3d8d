"""What the commands that train say of the model that they made."""

from .._model_report import model_report
from .._models.held_out import HELD_OUT
from .._models.model import Model
from .scores_text import scores_text

_POPULATIONS = {"field": "fields", "targets": "spectroscopic samples"}
_SCORED_ON = {
    "holdout": "rows that were kept out of training",
    "validation": "of the method's own validation rows (use --holdout for an independent test)",
}


def training_summary(model: Model, path: str) -> str:
    """Return what a model learned from, what it gives, and how it scored."""
    record = model.training
    rows = ", ".join(f"{count:,} {name}" for name, count in record["rows"].items() if count)
    gives = "classes and redshifts" if "z_phot" in model.estimator.outputs else "classes only"
    if sum(map(bool, record["rows"].values())) == 1:
        gives = "redshifts only, and treats every source as a galaxy"
    lines = [
        f"Trained a {model.method} model on {rows}. It gives {gives}.",
        f"It is calibrated for {' and '.join(_POPULATIONS[name] for name in model.populations)}.",
        "Read: " + " ".join(item.column for item in model.inputs),
    ]
    if record.get("scores"):
        scores = model_report(model, HELD_OUT)
        count, where = scores["rows"].max(), _SCORED_ON[record["scored_on"]]
        lines += [f"Held-out scores, on {count:,} {where}:", scores_text(scores)]
    else:
        lines.append("No row was held out, so there are no scores. Use --holdout to get them.")
    return "\n".join([*lines, f"Wrote {path} ({model.checksum})."])
