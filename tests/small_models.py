"""Small real models of sepsis from lactate and age, and a project that serves them."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT = TensorProto.FLOAT


def patients(count=120):
    rng = np.random.default_rng(0)
    lactate, age = rng.uniform(0, 10, count).round(1), rng.integers(20, 90, count)
    return [
        {"id": row, "patient": row, "sex": "FM"[row % 2], "lactate": lactate[row], "age": age[row]}
        | {"sepsis": "yes" if lactate[row] > 5 else "no"}
        for row in range(count)
    ]


def save_onnx(path, nodes, inputs, outputs, **weights):
    initializers = [numpy_helper.from_array(np.float32(value), name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "model", inputs, outputs, initializers)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)


def logistic_onnx(path, rows=None, columns=()):
    """sigmoid(lactate + 0 * age - 5), from one matrix or else from one input for each of `columns`."""
    nodes = [helper.make_node("Gemm", ["inputs", "w", "b"], ["logit"]), helper.make_node("Sigmoid", ["logit"], ["p"])]
    inputs = [helper.make_tensor_value_info(name, FLOAT, [rows, 1]) for name in columns]
    if columns:
        nodes.insert(0, helper.make_node("Concat", columns, ["inputs"], axis=1))
    inputs = inputs or [helper.make_tensor_value_info("inputs", FLOAT, [rows, 2])]
    save_onnx(path, nodes, inputs, [helper.make_tensor_value_info("p", FLOAT, [rows, 1])], w=[[1], [0]], b=[-5])


def booster(path, features, names=None):
    import xgboost

    labels = [row["sepsis"] == "yes" for row in patients()]
    data = xgboost.DMatrix(np.array(features), labels, feature_names=names)
    trained = xgboost.train({"objective": "binary:logistic", "max_depth": 2, "nthread": 1}, data, 8)
    trained.save_model(path)
    return trained


def tiered_folder(folder):
    from pytest_clingate.contract import Tier, write_manifest

    logistic_onnx(folder / "proposer.onnx")
    booster(folder / "gate.json", [[1 / (1 + np.exp(5 - row["lactate"])), row["age"]] for row in patients()])
    (folder / "calibration.json").write_text(json.dumps({"shrink": 0.95}))
    tiers = {
        "rules": Tier(rules="triage:critical"),
        "proposer": Tier(artifacts=["proposer.onnx"], runtimes=["onnxruntime"], gated_by="gate"),
        "calibration": Tier(artifacts=["calibration.json"], fitted_for=["proposer.onnx"]),
        "gate": Tier(artifacts=["gate.json"], runtimes=["xgboost"], features=["proposal", "age"], needs=["proposer"]),
    }
    write_manifest(folder, tiers)


def lock_sepsis(project, system, tables):
    gate = '[gates.sensitivity]\nmetric = "sensitivity"\nfloor = 0.5\n'
    project.locked(gate + tables, patients(), system=f'{system}\ninputs = ["lactate", "age"]\nthreshold = 0.5')
