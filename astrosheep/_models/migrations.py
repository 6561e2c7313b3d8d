"""Bring the content of an older model file to today's format."""

from typing import Any

import numpy as np

from .._schema.population import FIELD, TARGETS, as_shares, by_class
from .class_counts import ClassCounts
from .estimator import Parts


def upgrade(manifest: dict[str, Any], parts: Parts) -> None:
    """Change a manifest and its parts in place."""
    for step in (_from_format_1, _from_format_2)[manifest["format_version"] - 1 :]:
        step(manifest, parts)


def _from_format_1(manifest: dict[str, Any], parts: Parts) -> None:
    """Format 1 left the rules for errors to the presets, and knew nothing of fields."""
    for item in manifest["inputs"]:
        item["has_upper_limits"] = item["survey"] in ("2MASS", "WISE")
        item["needs_error"] = item["survey"] == "WISE" and item["band"] in ("w3", "w4")
        item["max_error"], item["error_column"] = 9.9, ""
    manifest["ranges"] = {
        "magnitudes": manifest.get("magnitude_ranges"),
        "colours": manifest.get("colour_ranges"),
        "usual_bands": [],
    }
    manifest["profile"] = manifest["field"] = None
    if "features/kinship" in parts:
        parts["features/fill_weights"] = parts.pop("features/kinship")


def _from_format_2(manifest: dict[str, Any], parts: Parts) -> None:
    """Format 2 kept a field apart from the targets, and had no counts by magnitude."""
    if manifest["method"] == "imputer":
        return

    def population(shares: np.ndarray, stored: dict[str, Any]) -> dict[str, Any]:
        return {
            "shares": by_class(shares),
            "counts": ClassCounts.constant(shares).to_json(),
            "ranges": stored["ranges"],
            "estimator": stored.get("estimator"),
            "corrected_inputs": stored.get("indices", []),
        }

    field = manifest["field"]
    manifest["populations"] = {FIELD: population(np.array(field["prior"]), field)} if field else {}
    manifest["populations"][TARGETS] = population(as_shares(manifest["prior"]), manifest)
    for name in [name for name in parts if name.startswith("field/detector/")]:
        parts[name.removeprefix("field/")] = parts.pop(name)
