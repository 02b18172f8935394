"""A tiered system on ONNX and XGBoost that follows the contract without our helper. `fault` breaks it in one way."""

import hashlib
import importlib
import json
import os
import random
import socket
from contextlib import suppress
from pathlib import Path

import numpy as np

SWITCHES = (
    "DO_NOT_TRACK",
    "HF_HUB_DISABLE_TELEMETRY",
    "HF_HUB_OFFLINE",
    "ORT_DISABLE_TELEMETRY",
    "TRANSFORMERS_OFFLINE",
)
TRAINED = {"proposer": "proposer.onnx", "calibration": "calibration.json", "gate": "gate.json"}
FEATURES = ["proposal", "age"]
HOME = Path(__file__).parent
loaded = {}


def critical(lactates):
    return [row for row, lactate in enumerate(lactates) if lactate > 9]


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def check(folder, tiers, present, fault):
    known = {"manifest.json", *TRAINED.values()}
    if {path.name for path in folder.iterdir()} - known and fault not in ("ignores-strays", "believes-manifest"):
        raise ValueError("unknown artifact")
    for tier in present:
        if digest(folder / TRAINED[tier]) != tiers[tier]["artifacts"][TRAINED[tier]] and fault != "no-digests":
            raise ValueError("damaged artifact")
    if "gate" in present and tiers["gate"]["features"] != FEATURES and fault != "no-feature-check":
        raise ValueError("other features")
    if "gate" in present and "proposer" not in present and fault != "gate-without-features":
        raise ValueError("no features")
    if tiers["calibration"]["fitted_for"] != tiers["proposer"]["artifacts"] and fault != "no-checkpoint-check":
        raise ValueError("other checkpoint")


def runtime(name, sign, fault):
    """The runtime, or None where the fault is to fall back."""
    if fault == "falls-back-if-absent" and not importlib.util.find_spec(name):
        return None
    try:
        return getattr(importlib.import_module(name), sign)
    except ImportError as error:
        if fault != "falls-back-if-broken" or error.name == name:
            raise
    except AttributeError:
        if fault != "accepts-strangers":
            raise
    return None


def build(folder, fault, port):
    if fault == "late-switches":
        importlib.import_module("onnxruntime")
    os.environ.update(dict.fromkeys(SWITCHES, "1"))
    if port:
        with suppress(OSError), socket.socket() as home:
            home.connect(("127.0.0.1", port))
    tiers = json.loads((folder / "manifest.json").read_text())["tiers"]
    present = [tier for tier, name in TRAINED.items() if (folder / name).exists()]
    check(folder, tiers, present, fault)
    parts = {"claims": fault == "believes-manifest" and "artifacts" in tiers["rules"]}
    if "proposer" in present and ("gate" in present or fault in ("ungated", "ungated-in-secret")):
        source = HOME / "models" if fault == "absolute-path" else folder
        if session := runtime("onnxruntime", "InferenceSession", fault):
            parts["proposer"] = session((source / "proposer.onnx").read_bytes())
    if len(present) == len(TRAINED) and (booster := runtime("xgboost", "Booster", fault)) and "proposer" in parts:
        parts["gate"] = booster(model_file=folder / "gate.json")
        parts["calibration"] = json.loads((folder / "calibration.json").read_text())
    return parts


def load(models, fault=None, port=None):
    folder = Path(models)
    states = [(path.name, path.stat().st_mtime_ns, path.stat().st_ino) for path in sorted(folder.iterdir())]
    key = {"stale": str(folder), "loads-once": ""}.get(fault, str((folder, states)))
    if key not in loaded:
        loaded[key] = build(folder, fault, port)
    return loaded[key]


def predict(batch, models, fault=None, port=None):
    parts = load(models, fault, port)
    inputs = np.array([batch["lactate"], batch["age"]], dtype=np.float32).T
    risk = inputs[:, 0].clip(0, 10) / (1 if fault == "stand-in-out-of-range" else 10)
    if "proposer" in parts:
        risk = parts["proposer"].run(None, {"inputs": inputs})[0].ravel()
    if "gate" in parts:
        gated = parts["gate"].inplace_predict(np.column_stack([risk, inputs[:, 1]]))
        risk = (risk if fault == "dead-gate" else gated) * parts["calibration"]["shrink"]
    if fault != "dead-rules":
        risk[critical(batch["lactate"])] = 1
    if fault == "random":
        risk *= 1 - random.random() / 1e4
    if fault == "remembers":  # the first process to run leaves something that changes every later one
        with suppress(FileExistsError), (HOME / "cache").open("x") as cache:
            cache.write(str(os.getpid()))
        risk *= 1 if (HOME / "cache").read_text() == str(os.getpid()) else 0.9
    return risk


def status(models, fault=None, port=None):
    parts = load(models, fault, port)
    real = {tier: tier in parts for tier in TRAINED} | {"rules": "gate" in parts or parts["claims"]}
    if fault == "real-if-importable":
        real["gate"] = bool(importlib.util.find_spec("xgboost"))
    if fault == "ungated-in-secret":
        real["proposer"] = "gate" in parts
    return {tier: "real" if is_real else "stand-in" for tier, is_real in real.items()}


def audit(models, fault=None, port=None):
    tiers = {}
    for tier, mode in status(models, fault, port).items():
        names = [TRAINED[tier]] if tier in TRAINED and Path(models, TRAINED[tier]).exists() else []
        tiers[tier] = {
            "mode": "stand-in" if fault == "audit-disagrees" else mode,
            "reason": "" if mode == "real" or fault == "no-reason" else "there is no trained gate",
            "artifacts": {name: "0" * 64 if fault == "wrong-digests" else digest(Path(models, name)) for name in names},
        }
    return {"tiers": tiers, "withheld": []}
