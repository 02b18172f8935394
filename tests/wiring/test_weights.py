import io
import json

import numpy as np

from pytest_clingate.wiring.weights import disturbed


def test_a_calibration_curve_stays_rising_and_in_range_and_indices_are_kept():
    np.savez(stream := io.BytesIO(), curve=np.float32([0, 0.5, 1]), rows=np.array([3, 1]))
    changed = np.load(io.BytesIO(disturbed("a.npz", stream.getvalue())))
    assert (changed["curve"].tolist(), changed["rows"].tolist()) == (np.float32([0, 0.25, 0.7]).tolist(), [3, 1])


def test_only_the_floats_of_json_change():
    assert json.loads(disturbed("a.json", b'{"n": 3, "fit": [2.0, "x"]}')) == {"n": 3, "fit": [1.0, "x"]}


def test_a_file_without_weights_is_left_alone():
    np.save(stream := io.BytesIO(), np.arange(3))
    files = {"a.npy": stream.getvalue(), "tokenizer.json": b'{"a": 1}', "lines.json": b"{}\n{}", "a.txt": b"0.5"}
    assert [disturbed(*file) for file in files.items()] == [None] * 4
