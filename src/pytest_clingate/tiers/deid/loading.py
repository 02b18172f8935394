"""The four tiers under the contract of a tiered system."""

import json
from pathlib import Path
from typing import Any

from pytest_clingate import contract
from pytest_clingate.contract.manifest import Record
from pytest_clingate.tiers import shipped_models
from pytest_clingate.tiers.deid import gate, lexicon
from pytest_clingate.tiers.deid.pipeline import Pipeline

Models = str | Path | None

TIERS = {
    "patterns": contract.Tier(rules="pytest_clingate.tiers.deid.patterns:matches"),
    "proposer": contract.Tier(
        artifacts=["lexicon.npz", "proposer.onnx"],
        runtimes=["onnxruntime"],
        features=[f"{name}:{values}" for name, values in lexicon.FEATURES.items()],
        gated_by="gate",
    ),
    "calibration": contract.Tier(artifacts=["calibration.json"], fitted_for=["proposer.onnx", "gate.onnx"]),
    "gate": contract.Tier(
        artifacts=["gate.onnx"],
        runtimes=["onnxruntime"],
        features=list(gate.FEATURES),
        needs=["proposer"],
    ),
}


def session(model: bytes) -> Any:
    import onnxruntime  # not at the top: the contract first checks the package and switches telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the sums then have one order, on any machine
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _build(folder: contract.Folder) -> Pipeline | None:
    if not folder.real():
        return None
    return Pipeline(
        lexicon.Lexicon.load(folder.path("lexicon.npz")),
        session(folder.path("proposer.onnx").read_bytes()),
        session(folder.path("gate.onnx").read_bytes()),
        json.loads(folder.path("calibration.json").read_bytes()),
    )


_loader = contract.Loader(TIERS, _build)
_SHIPPED = shipped_models("deid")


def load(models: Models, stand_in: bool) -> tuple[contract.Folder, Pipeline | None]:
    """The checked folder, and the real path if it is whole and wanted. The stand-in reads no file."""
    if not stand_in:
        return _loader(_SHIPPED if models is None else models)
    contract.go_offline()
    reasons = dict.fromkeys(TIERS, "the stand-in, patterns alone, was asked for")
    return contract.Folder(_SHIPPED, dict.fromkeys(TIERS, Record()), reasons, {}), None
