"""A small project that runs: a real model, fitted here on the diabetes study that scikit-learn ships."""

import json
from importlib import resources
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LogisticRegression

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import write_text

COLUMNS = {
    "age": "age",
    "sex": "sex",
    "bmi": "bmi",
    "bp": "blood_pressure",
    "s3": "hdl",
    "s5": "log_triglycerides",
}
INPUTS = ["bmi", "blood_pressure", "hdl", "log_triglycerides", "sex"]


def write_example(root: Path) -> list[Path]:
    """Write all of the project's files, or none if one is there already."""
    train, test = _study()
    templates = resources.files("pytest_clingate.scaffold") / "templates"
    files = {
        "data/diabetes-train.csv": train.write_csv(),
        "data/diabetes-test.csv": test.write_csv(),
        "progression.py": (templates / "progression.py").read_text("utf-8"),
        "progression.json": json.dumps(_fit(train), indent=2) + "\n",
        "gates/diabetes.toml": (templates / "diabetes.toml").read_text("utf-8"),
    }
    for name in files:
        if (root / name).exists():
            raise ClingateError(f"{name} exists already, so nothing was written. Run this in an empty folder.")
    for name, text in files.items():
        write_text(root / name, text)
    return [root / name for name in files]


def _study() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Every second patient for training, and the others for the test."""
    study = load_diabetes(scaled=False)
    patients = pl.DataFrame(
        {
            "patient": [f"P{number:03}" for number in range(1, len(study.target) + 1)],
            **{name: study.data[:, study.feature_names.index(theirs)] for theirs, name in COLUMNS.items()},
            "age_band": np.where(study.data[:, study.feature_names.index("age")] < 50, "under 50", "50 and over"),
            "fast_progression": np.where(study.target > np.median(study.target[::2]), "yes", "no"),
        }
    ).cast({"age": pl.Int64, "sex": pl.Int64})
    return patients[::2], patients[1::2]


def _fit(train: pl.DataFrame) -> dict[str, object]:
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10)
    model.fit(train[INPUTS].to_numpy(), (train["fast_progression"] == "yes").to_numpy())
    slopes = dict(zip(INPUTS, model.coef_[0].round(6).tolist(), strict=True))
    return {"intercept": round(float(model.intercept_[0]), 6), "slopes": slopes}
