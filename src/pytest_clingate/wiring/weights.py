"""Changes the learned numbers in an artifact and leaves it loadable.

Numbers are only ever scaled down, which keeps signs, keeps probabilities in range, and keeps a rising curve rising.
"""

import io
import json
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from pytest_clingate.errors import import_extra

_ONNX_WEIGHTS = ("coefficients", "class_weights", "target_weights", "leaf_weights")


def disturbed(name: str, content: bytes) -> bytes | None:
    """The file with other weights, or None if none were found in it."""
    change = FORMATS.get(PurePosixPath(name).suffix.lower())
    try:
        return change(content) if change else None
    except ValueError:  # not what its suffix says, or arrays of pickled objects
        return None


def _scaled(array: Any) -> Any:
    """By a factor that varies, since a system that normalises would undo a constant one."""
    return array * np.linspace(0.3, 0.7, array.size, dtype=array.dtype).reshape(array.shape)


def _is_learned(array: Any) -> bool:
    return array.dtype.kind == "f" and bool(array.any())


def _onnx(content: bytes) -> bytes | None:
    onnx = import_extra("onnx", "tiers")
    model, changed = onnx.load_from_string(content), False
    attributes = [each for node in model.graph.node for each in node.attribute]
    weights = [each for each in attributes if each.name.startswith(_ONNX_WEIGHTS)]
    for attribute in (each for each in weights if each.floats):
        attribute.floats[:], changed = _scaled(np.array(attribute.floats)).tolist(), True
    for tensor in [*model.graph.initializer, *(each.t for each in weights if each.HasField("t"))]:
        # Any other scalar is a constant of the architecture, such as an exponent.
        is_weight = tensor.dims or tensor.name.endswith("scale")
        if is_weight and not tensor.external_data and _is_learned(array := onnx.numpy_helper.to_array(tensor)):
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(_scaled(array)), tensor.name))
            changed = True
    return model.SerializeToString() if changed else None


def _json(content: bytes) -> bytes | None:
    document = json.loads(content)
    is_xgboost = isinstance(document, dict) and "gradient_booster" in document.get("learner", ())
    changed = _halve_leaves(json.loads(content)) if is_xgboost else _halve_floats(document)
    return json.dumps(changed).encode() if changed != document else None


def _halve_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _halve_floats(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_halve_floats(each) for each in value]
    return value / 2 if isinstance(value, float) else value


def _halve_leaves(document: Any) -> Any:
    booster = document["learner"]["gradient_booster"]
    model = booster.get("gbtree", booster)["model"]
    if "weights" in model:  # a linear booster
        model["weights"] = _halve_floats(model["weights"])
    for tree in model.get("trees", ()):
        nodes = zip(tree["split_conditions"], tree["left_children"], strict=True)
        tree["split_conditions"] = [value / 2 if left == -1 else value for value, left in nodes]
    return document


def _ubj(content: bytes) -> bytes | None:
    xgboost = import_extra("xgboost", "tiers")
    changed = _json(bytes(xgboost.Booster(model_file=bytearray(content)).save_raw("json")))
    return changed and bytes(xgboost.Booster(model_file=bytearray(changed)).save_raw("ubj"))


def _npz(content: bytes) -> bytes | None:
    with np.load(io.BytesIO(content)) as archive:
        arrays = dict(archive)
    learned = {name: _scaled(array) for name, array in arrays.items() if _is_learned(array)}
    np.savez(stream := io.BytesIO(), **arrays | learned)
    return stream.getvalue() if learned else None


def _npy(content: bytes) -> bytes | None:
    if not _is_learned(array := np.load(io.BytesIO(content))):
        return None
    np.save(stream := io.BytesIO(), _scaled(array))
    return stream.getvalue()


FORMATS: dict[str, Callable[[bytes], bytes | None]] = {
    ".onnx": _onnx,
    ".json": _json,
    ".ubj": _ubj,
    ".npz": _npz,
    ".npy": _npy,
}
