"""Model files: the right class, the right columns, and a plain refusal otherwise."""

import pickle

import joblib
import numpy as np
import pytest
from onnx import TensorProto, helper
from sklearn.linear_model import LogisticRegression
from small_models import FLOAT, booster, logistic_onnx, patients, save_onnx

from pytest_clingate.contract.switches import SWITCHES
from pytest_clingate.errors import ClingateError
from pytest_clingate.systems import model_files
from pytest_clingate.systems.child import Child, Entry
from pytest_clingate.systems.model_files import ModelFileError

BATCH = {"lactate": [5.0, 7.0], "age": [40, 60]}
SWAPPED = dict(reversed(BATCH.items()))
SIGMOID = [0.5, 0.880797]  # of 0 and 2
FEATURES = [[row["lactate"], row["age"]] for row in patients()]


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    for name, value in SWITCHES.items():
        monkeypatch.setenv(name, value)


def scores(path, batch=BATCH, positive="yes", **options):
    return model_files.load(str(path), positive)(batch, **options).tolist()


def classifier_onnx(path, classes, zip_map):
    """The second class has the probability sigmoid(lactate - 5)."""
    key = "classlabels_strings" if isinstance(classes[0], str) else "classlabels_ints"
    linear = {"coefficients": [-1.0, 0, 1, 0], "intercepts": [5.0, -5], "post_transform": "LOGISTIC", key: classes}
    nodes = [helper.make_node("LinearClassifier", ["x"], ["label", "p"], domain="ai.onnx.ml", **linear)]
    output = helper.make_tensor_value_info("p", FLOAT, [None, 2])
    if zip_map:
        nodes.append(helper.make_node("ZipMap", ["p"], ["maps"], domain="ai.onnx.ml", classlabels_strings=classes))
        row = helper.make_map_type_proto(TensorProto.STRING, helper.make_tensor_type_proto(FLOAT, []))
        output = helper.make_value_info("maps", helper.make_sequence_type_proto(row))
    save_onnx(path, nodes, [helper.make_tensor_value_info("x", FLOAT, [None, 2])], [output])
    return path


@pytest.mark.parametrize(
    ("shape", "batch"), [({}, BATCH), ({"rows": 1}, BATCH), ({"columns": ["Lactate", "age"]}, SWAPPED)]
)
def test_onnx_inputs(tmp_path, shape, batch):
    logistic_onnx(tmp_path / "m.onnx", **shape)
    assert scores(tmp_path / "m.onnx", batch) == pytest.approx(SIGMOID)


@pytest.mark.parametrize(
    ("classes", "zip_map", "positive", "expected"),
    [
        (["case", "control"], False, "Case", 0.119203),
        (["case", "control"], True, "case", 0.119203),
        (["case", "control"], True, "control", 0.880797),
        ([0, 1], False, "true", 0.880797),
        ([1, 2], False, "1", 0.119203),
    ],
)
def test_onnx_classes_go_by_name(tmp_path, classes, zip_map, positive, expected):
    path = classifier_onnx(tmp_path / "m.onnx", classes, zip_map)
    assert scores(path, positive=positive)[1] == pytest.approx(expected, abs=1e-6)


def test_a_class_is_never_guessed(tmp_path):
    logistic_onnx(path := tmp_path / "m.onnx")
    with pytest.raises(ModelFileError, match="positive_class"):
        scores(path, positive="case")
    assert scores(path, positive="case", positive_class=0) == pytest.approx([0.5, 0.119203], abs=1e-6)


@pytest.mark.parametrize("suffix", [".json", ".ubj"])
def test_xgboost_honours_feature_names_and_missing_values(tmp_path, suffix):
    trained = booster(path := tmp_path / f"m{suffix}", FEATURES, ["lactate", "age"])
    expected = trained.inplace_predict(np.array([[1, 40], [9, np.nan]])).tolist()
    assert scores(path, {"age": [40, None], "lactate": [1, 9]}) == expected
    with pytest.raises(ModelFileError, match=r'inputs = \["lactate", "age"\]'):
        scores(path, {"age": [40], "pulse": [1]})


@pytest.mark.parametrize("suffix", [".joblib", ".pkl"])
def test_scikit_learn_takes_the_named_class_and_columns(tmp_path, suffix):
    model = LogisticRegression().fit(FEATURES, ["case" if row[0] > 5 else "control" for row in FEATURES])
    expected = model.predict_proba([[5, 40], [7, 60]])[:, 0]
    path = tmp_path / f"m{suffix}"
    if suffix == ".pkl":
        path.write_bytes(pickle.dumps(model))
    else:
        model.feature_names_in_ = np.array(["lactate", "age"], dtype=object)
        joblib.dump(model, path)
    assert scores(path, BATCH if suffix == ".pkl" else SWAPPED, "case") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "content", "batch", "words"),
    [
        ("m.onnx", None, BATCH | {"age": [40, "Ana Ruiz"]}, "takes `age` as float32"),
        ("m.onnx", None, {"age": [40]}, "takes 2 inputs"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", BATCH, "git lfs pull"),
        ("m.onnx", b"Ana Ruiz", BATCH, "onnxruntime cannot load it"),
        ("m.h5", b"", BATCH, "must end in .onnx"),
    ],
)
def test_a_refusal_reaches_the_parent_without_data(tmp_path, name, content, batch, words):
    logistic_onnx(tmp_path / name) if content is None else (tmp_path / name).write_bytes(content)
    entry = Entry(model=tmp_path / name, root=tmp_path, positive="yes")
    with Child(entry) as child, pytest.raises(ClingateError, match=words) as raised:
        child.predict(batch)
    assert "Ana" not in str(raised.value)


def test_a_float32_score_meets_the_threshold_that_it_spells(tmp_path):
    column = [[helper.make_tensor_value_info(name, FLOAT, [None])] for name in "xy"]
    save_onnx(tmp_path / "m.onnx", [helper.make_node("Identity", ["x"], ["y"])], *column)
    with Child(Entry(model=tmp_path / "m.onnx", root=tmp_path, positive="1")) as child:
        assert child.predict({"x": [0.9]}) == [0.9]
