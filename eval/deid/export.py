"""Write the proposer and the XGBoost gate as ONNX, so that one quick runtime serves both."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pytest_clingate.tiers.deid.proposer import STEPS

from .network import Weights


def _model(nodes: list[Any], inputs: dict[str, tuple[int, list[Any]]], constants: dict[str, np.ndarray]) -> bytes:
    graph = helper.make_graph(
        nodes,
        "deid",
        [helper.make_tensor_value_info(name, *form) for name, form in inputs.items()],
        [helper.make_tensor_value_info("probability", TensorProto.FLOAT, ["n", None])],
        [numpy_helper.from_array(values, name) for name, values in constants.items()],
    )
    operators = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString()


def proposer(weights: Weights) -> bytes:
    node = helper.make_node
    constants = {
        "small": weights["embedding"].astype(np.float16),
        "out": weights["out"],
        "out_bias": weights["out_bias"],
    }
    constants |= {"first": np.array([0]), "second": np.array([1])}
    nodes = [
        node("Cast", ["small"], ["embedding"], to=TensorProto.FLOAT),
        node("Gather", ["embedding", "rows"], ["vectors"]),
        node("ReduceSum", ["vectors", "second"], ["summed"], keepdims=0),
        node("Transpose", ["summed"], ["channels"]),
        node("Unsqueeze", ["channels", "first"], ["batch"]),
        node("Mul", ["batch", "real"], ["hidden0"]),
    ]
    for n, step in enumerate(STEPS):
        constants |= {f"kernel{n}": weights[f"kernel{n}"].transpose(2, 1, 0), f"bias{n}": weights[f"bias{n}"]}
        nodes += [
            node("Conv", [f"hidden{n}", f"kernel{n}", f"bias{n}"], [f"total{n}"], dilations=[step], pads=[step, step]),
            node("Relu", [f"total{n}"], [f"active{n}"]),
            node("Mul", [f"active{n}", "real"], [f"masked{n}"]),
            node("Add", [f"hidden{n}", f"masked{n}"], [f"hidden{n + 1}"]),
        ]
    nodes += [
        node("Squeeze", [f"hidden{len(STEPS)}", "first"], ["last"]),
        node("Gemm", ["last", "out", "out_bias"], ["scores"], transA=1),
        node("Softmax", ["scores"], ["probability"]),
    ]
    return _model(nodes, {"rows": (TensorProto.INT32, ["n", None]), "real": (TensorProto.FLOAT, ["n"])}, constants)


def gate(booster: Any) -> bytes:
    """For a logistic booster whose base score is one half."""
    fields = defaultdict(list)
    for number, tree in enumerate(
        json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    ):
        columns = (tree[name] for name in ("left_children", "right_children", "split_indices", "split_conditions"))
        for at, (left, right, feature, value) in enumerate(zip(*columns, strict=True)):
            row = {
                "nodes_treeids": number,
                "nodes_nodeids": at,
                "nodes_featureids": feature,
                "nodes_values": float(value),
            }
            row |= {"nodes_truenodeids": max(left, 0), "nodes_falsenodeids": max(right, 0), "nodes_modes": "BRANCH_LT"}
            if left < 0:
                row |= {"nodes_modes": "LEAF", "target_treeids": number, "target_nodeids": at}
                row |= {"target_ids": 0, "target_weights": float(value)}
            for name, entry in row.items():
                fields[name].append(entry)
    nodes = [
        helper.make_node("TreeEnsembleRegressor", ["features"], ["margin"], domain="ai.onnx.ml", n_targets=1, **fields),
        helper.make_node("Sigmoid", ["margin"], ["probability"]),
    ]
    return _model(nodes, {"features": (TensorProto.FLOAT, ["n", booster.num_features()])}, {})
