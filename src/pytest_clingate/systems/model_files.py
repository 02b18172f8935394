"""Scores rows with an ONNX, XGBoost or scikit-learn file. The worker runs this file by path, in the child."""

import importlib
import importlib.util
import json
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Batch = dict[str, list[Any]]
Scorer = Callable[[Batch, str], Any]  # a batch and the positive class, to scores

_TRUTH = {"1": "1", "true": "1", "yes": "1", "y": "1", "0": "0", "false": "0", "no": "0", "n": "0"}
_ONNX_TYPES = {"float": "float32", "double": "float64", "string": "object"}


class ModelFileError(Exception):
    """Shown to the user as it is, so it never quotes a cell."""


def load(file: str, positive: str | None) -> Callable[..., Any]:
    path = Path(file)
    if path.suffix.lower() not in LOADERS:
        raise ModelFileError(f"a model file must end in {', '.join(LOADERS)}. Wrap any other model in a `call`.")
    if not path.is_file():
        raise ModelFileError("there is no such file. `model` is relative to the plan.")
    with path.open("rb") as stream:
        if stream.read(64).startswith(b"version https://git-lfs"):
            raise ModelFileError("it is a Git LFS pointer, not the model. Run `git lfs pull`.")
    runtime, sign, loader = LOADERS[path.suffix.lower()]
    _require(runtime, sign)
    try:
        score = loader(path)
    except ModelFileError:
        raise
    except Exception as error:
        cause = f"it needs the module `{error.name}`" if isinstance(error, ImportError) else type(error).__name__
        raise ModelFileError(f"{runtime} cannot load it ({cause}). Is it whole, and for this version?") from error

    def predict(batch: Batch, positive_class: object = positive) -> Any:
        return score(batch, _fold(positive_class))

    return predict


def _require(module: str, sign: str) -> Any:
    try:
        return getattr(importlib.import_module(module), sign)
    except (ImportError, AttributeError) as error:
        raise ModelFileError(
            f"it needs {module}, which is missing, broken or another package of that name. "
            "Install pytest-clingate with its [tiers] extra."
        ) from error


def _fold(label: object) -> str:
    return str(label).strip().casefold().removesuffix(".0")


def _class_column(classes: Sequence[Any], positive: str) -> int:
    """Where the positive class stands. Yes and true are 1, no and false are 0, and nothing else is assumed."""
    names = [_fold(each) for each in classes]
    if positive in names:
        return names.index(positive)
    truths = [_TRUTH.get(name, "") for name in names]
    if positive in _TRUTH and sorted(truths) == ["0", "1"]:
        return truths.index(_TRUTH[positive])
    raise ModelFileError(
        f"none of its {len(names)} classes is called `{positive}`. "
        "Name the model's own label for the event in [system], such as options = { positive_class = 1 }."
    )


def _positive_scores(made: Any, positive: str, classes: Sequence[Any] | None = None) -> Any:
    """One column is the probability of class 1, and classes without names are numbered from 0."""
    made = made.reshape(len(made), -1)
    if made.shape[1] == 1:
        return made[:, 0] if _class_column(classes or (0, 1), positive) else 1 - made[:, 0]
    return made[:, _class_column(classes or range(made.shape[1]), positive)]


def _arranged(batch: Batch, names: Sequence[str] | None, count: object = None) -> Batch:
    """The inputs under the model's own names and in its order, or else in the plan's order."""
    if names is None:
        if isinstance(count, int) and count != len(batch):
            raise ModelFileError(f"it takes {count} inputs, and `inputs` lists {len(batch)}.")
        return batch
    columns = {_fold(name): values for name, values in batch.items()}
    if sorted(columns) != sorted(map(_fold, names)):
        raise ModelFileError(f"it was trained on other columns. Write inputs = {json.dumps(list(names))}.")
    return {name: columns[_fold(name)] for name in names}


def _array(name: str, values: list[Any], dtype: str) -> Any:
    if dtype == "object":
        return np.array(["" if value is None else str(value) for value in values], dtype=object)
    try:
        array = np.array(values, dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or (array.dtype.kind != "f" and array.tolist() != values):
        raise ModelFileError(f"it takes `{name}` as {dtype}, and that column holds something else.")
    return array


def _matrix(batch: Batch, dtype: str) -> Any:
    return np.column_stack([_array(name, values, dtype) for name, values in batch.items()])


def _onnx(path: Path) -> Scorer:
    session = importlib.import_module("onnxruntime").InferenceSession(path, providers=["CPUExecutionProvider"])
    inputs = session.get_inputs()
    outputs = [each for each in session.get_outputs() if "float" in each.type or "double" in each.type]
    if len(outputs) > 1:
        outputs = [each for each in outputs if "prob" in each.name.lower()]
    if len(outputs) != 1:
        raise ModelFileError("it does not have exactly one output of probabilities. Wrap it in a `call`.")
    classes = None if "map" in outputs[0].type else _onnx_classes(path)
    kinds = [each.type.removeprefix("tensor(").removesuffix(")") for each in inputs]
    dtypes = [_ONNX_TYPES.get(kind, kind) for kind in kinds]

    def feeds(batch: Batch) -> dict[str, Any]:
        if len(inputs) == 1 and len(inputs[0].shape) != 1:
            count = inputs[0].shape[-1] if inputs[0].shape else None
            return {inputs[0].name: _matrix(_arranged(batch, None, count), dtypes[0])}
        columns = _arranged(batch, [each.name for each in inputs] if len(inputs) > 1 else None, 1)
        return {
            each.name: _array(name, values, dtype).reshape(-1, *[1] * (len(each.shape) - 1))
            for each, dtype, (name, values) in zip(inputs, dtypes, columns.items(), strict=True)
        }

    def run(fed: dict[str, Any], positive: str) -> Any:
        made = session.run([outputs[0].name], fed)[0]
        if not isinstance(made, list):
            return _positive_scores(made, positive, classes)
        label = list(made[0])[_class_column(list(made[0]), positive)]
        return np.array([row[label] for row in made], dtype=np.float32)

    def score(batch: Batch, positive: str) -> Any:
        fed = feeds(batch)
        if inputs[0].shape[:1] != [1]:
            return run(fed, positive)
        rows = range(len(fed[inputs[0].name]))  # exported for one row at a time
        return np.concatenate([run({name: fed[name][row : row + 1] for name in fed}, positive) for row in rows])

    return score


def _onnx_classes(path: Path) -> list[Any] | None:
    """The classes that a classifier's node lists. The runtime does not give them."""
    if b"classlabels_" not in path.read_bytes():
        return None
    nodes = _require("onnx", "load")(path, load_external_data=False).graph.node
    lists = [each for node in nodes for each in node.attribute if each.name.startswith("classlabels_")]
    return [label.decode() for label in lists[-1].strings] or list(lists[-1].ints)


def _xgboost(path: Path) -> Scorer:
    booster = importlib.import_module("xgboost").Booster(model_file=path)
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective in ("multi:softmax", "binary:hinge"):
        raise ModelFileError(f"its objective, {objective}, gives classes and not probabilities.")
    if "c" in (booster.feature_types or ()):
        raise ModelFileError("it has categorical features, whose coding a table does not give. Wrap it in a `call`.")
    best = booster.attr("best_iteration")  # after early stopping, XGBClassifier predicts with these trees alone
    trees = (0, int(best) + 1 if best else 0)

    def score(batch: Batch, positive: str) -> Any:
        matrix = _matrix(_arranged(batch, booster.feature_names, booster.num_features()), "float32")
        made = booster.inplace_predict(matrix, iteration_range=trees, validate_features=False)
        return _positive_scores(made, positive) if "logi" in objective or "softprob" in objective else made

    return score


def _scikit_learn(path: Path) -> Scorer:
    with warnings.catch_warnings():
        warnings.simplefilter("error", _require("sklearn.exceptions", "InconsistentVersionWarning"))
        model = importlib.import_module("joblib").load(path)
    if not hasattr(model, "predict_proba"):
        raise ModelFileError("it has no predict_proba. Wrap it in a `call` that returns its scores.")
    names = getattr(model, "feature_names_in_", None)

    def score(batch: Batch, positive: str) -> Any:
        batch = _arranged(batch, names, getattr(model, "n_features_in_", None))
        if names is not None and importlib.util.find_spec("pandas"):
            columns = {name: [np.nan if each is None else each for each in batch[name]] for name in batch}
            rows = importlib.import_module("pandas").DataFrame(columns)
        elif names is not None:
            rows = importlib.import_module("polars").DataFrame(batch, strict=False)
        elif not any(str in set(map(type, values)) for values in batch.values()):
            rows = _matrix(batch, "float64")
        elif hasattr(model, "n_features_in_"):
            rows = np.array(list(batch.values()), dtype=object).T
        else:  # a text pipeline takes a list of documents
            [(name, values)] = _arranged(batch, None, 1).items()
            rows = _array(name, values, "object")
        return model.predict_proba(rows)[:, _class_column(model.classes_, positive)]

    return score


# By suffix: the runtime, a name that the true runtime has, and the loader.
LOADERS: dict[str, tuple[str, str, Callable[[Path], Scorer]]] = {
    ".onnx": ("onnxruntime", "InferenceSession", _onnx),
    **dict.fromkeys((".json", ".ubj"), ("xgboost", "Booster", _xgboost)),
    **dict.fromkeys((".joblib", ".pkl", ".pickle"), ("sklearn", "clone", _scikit_learn)),
}
