"""The system under test: a logistic model of whether diabetes will progress quickly in the coming year."""

import json
import math
from pathlib import Path


def predict(batch: dict[str, list[float]], weights: str) -> list[float]:
    """One risk for each row. `batch` holds the plan's `inputs`, and `weights` comes from its `files`."""
    model = json.loads(Path(weights).read_bytes())
    risks = []
    for row in zip(*(batch[name] for name in model["slopes"]), strict=True):
        terms = (slope * value for slope, value in zip(model["slopes"].values(), row, strict=True))
        risks.append(1 / (1 + math.exp(-model["intercept"] - sum(terms))))
    return risks
