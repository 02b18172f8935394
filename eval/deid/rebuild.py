"""Rebuild models/deid from the generator and the list packages: python -m eval.deid.rebuild"""

import argparse
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xgboost
from sklearn.linear_model import LogisticRegression

from pytest_clingate import contract
from pytest_clingate.tiers.deid import gate, notes
from pytest_clingate.tiers.deid.lexicon import Lexicon
from pytest_clingate.tiers.deid.loading import TIERS, session
from pytest_clingate.tiers.deid.proposer import Tags, tag
from pytest_clingate.tiers.deid.tokens import Tokens, tokenize

from . import examples, export, generate, network, vocabulary

Notes = Sequence[dict[str, Any]]
STEPS = 6000


def fit_proposer(lexicon: Lexicon, steps: int, part: slice) -> bytes:
    rng = np.random.default_rng(0)
    training = list(generate.notes("train", steps * 16, part=part, loose=0.35))
    return export.proposer(network.train(examples.batches(training, lexicon, rng), steps, rng))


def tagged(proposer: bytes, lexicon: Lexicon, rows: Notes) -> tuple[Tokens, np.ndarray, Tags]:
    tokens = tokenize([row["text"] for row in rows])
    features = lexicon.features(tokens)
    return tokens, features, tag(session(proposer), features, tokens.real)


def platt(score: np.ndarray, truth: Sequence[bool] | np.ndarray) -> list[float]:
    model = LogisticRegression().fit(notes.logit(score)[:, None], truth)
    return [round(float(value), 6) for value in (model.coef_[0, 0], model.intercept_[0])]


def calibrate_notes(proposer: bytes, lexicon: Lexicon, rows: Notes) -> dict[str, list[float]]:
    tokens, _, tags = tagged(proposer, lexicon, rows)
    truth = {
        "direct": [bool(row["spans"]) for row in rows],
        "indirect": [len({span["type"] for span in row["indirect"]}) > 1 for row in rows],
    }
    return {question: platt(score, truth[question]) for question, score in notes.scores(tokens, tags).items()}


def judged(proposer: bytes, lexicon: Lexicon, rows: Notes) -> tuple[np.ndarray, np.ndarray]:
    """The gate's features for each candidate, and whether it overlaps an identifier."""
    tokens, features, tags = tagged(proposer, lexicon, rows)
    found = gate.gather(tokens, features, tags)
    covered = np.zeros(len(tokens.text) + 1, bool)
    for row, origin in zip(rows, tokens.note_starts, strict=True):
        for span in row["spans"]:
            covered[origin + span["start"] + 1 : origin + span["end"] + 1] = True
    before = np.cumsum(covered)
    return found.features, before[found.end] > before[found.start]


def fit_gate(lexicon: Lexicon, steps: int) -> bytes:
    """A proposer makes no mistakes on phrases that it trained on, so the gate learns from one that saw only half."""
    understudy = fit_proposer(lexicon, steps, slice(0, None, 2))
    unseen = list(generate.notes("train", 12_000, part=slice(1, None, 2), loose=0.25))
    features, truth = judged(understudy, lexicon, unseen)
    settings = {"objective": "binary:logistic", "base_score": 0.5, "max_depth": 4, "eta": 0.15, "min_child_weight": 5}
    settings |= {"monotone_constraints": tuple(gate.FEATURES.values()), "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(features, truth), 80)
    model = export.gate(booster)
    exported = session(model).run(None, {"features": features})[0].ravel()
    np.testing.assert_allclose(exported, booster.inplace_predict(features), atol=1e-5)
    return model


def rebuild(folder: Path, steps: int) -> None:
    lexicon = vocabulary.build()
    held_out = list(generate.notes("calibration", 6000, loose=0.15))
    proposer = fit_proposer(lexicon, steps, generate.EVERY)
    calibration = calibrate_notes(proposer, lexicon, held_out)
    trees = fit_gate(lexicon, steps // 4)
    features, truth = judged(proposer, lexicon, held_out)
    calibration["span"] = platt(session(trees).run(None, {"features": features})[0].ravel(), truth)

    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / "lexicon.npz", **dataclasses.asdict(lexicon))
    (folder / "proposer.onnx").write_bytes(proposer)
    (folder / "gate.onnx").write_bytes(trees)
    (folder / "calibration.json").write_bytes(json.dumps(calibration, indent=1).encode() + b"\n")
    contract.write_manifest(folder, TIERS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[2] / "models" / "deid", metavar="DIR")
    parser.add_argument("--steps", type=int, default=STEPS, help="training steps of the proposer")
    arguments = parser.parse_args()
    rebuild(arguments.out, arguments.steps)
