import json
import shutil

import huggingface_hub
import numpy as np
import onnx
import pytest

from pytest_clingate.cli import main
from pytest_clingate.tiers import coding
from pytest_clingate.tiers.coding import learning


def run(*arguments):
    return main([str(each) for each in arguments])


def test_every_row_comes_out_in_order(small, save, rows, tmp_path, capsys):
    table = save("in.csv", "ID;Verbatim\n007;nausea\n7;\n7;Ana Ruiz hedache\n")
    out, audit = tmp_path / "out.csv", tmp_path / "audit.json"
    assert run("code", table, "--dictionary", small, "--out", out, "--audit", audit, "--stand-in") == 0
    assert [(row["id"], row["code"], row["status"]) for row in rows(out)] == [
        ("007", "2", "auto"),
        ("7", "", "review"),
        ("7", "1", "review"),
    ]
    assert list(rows(out)[0])[:7] == ["id", "code", "term", "code_2", "code_3", "probability", "status"]
    assert json.loads(audit.read_text())["auto_coded"] == 1
    printed = capsys.readouterr()
    assert "stand-in" in printed.err
    assert "ruiz" not in (printed.out + printed.err + audit.read_text() + out.read_text()).lower()


def test_an_input_is_never_overwritten(small, save, capsys):
    table = save("in.csv", "id,verbatim\n1,nausea\n")
    assert run("code", table, "--dictionary", small, "--out", table, "--stand-in") == 1
    assert "would destroy" in capsys.readouterr().err
    assert table.read_text() == "id,verbatim\n1,nausea\n"


@pytest.fixture
def training(encoder, data, rows, save):
    """Sixty lab terms with no split column, and a name in every verbatim."""
    chosen = [row for row in rows(data / "train.csv") if row["variant"] == "colloquial"][:60]
    lines = [f"{row['verbatim']} ruizova,{row['gold_code']}\n" for row in chosen]
    return [save("coded.csv", "verbatim,gold_code\n" + "".join(lines)), "--dictionary", data / "dictionary.csv"]


def test_training_writes_a_whole_folder_without_the_verbatims(training, data, tmp_path, capsys):
    out = tmp_path / "mine"
    assert run("train", *training, "--out", out, "--withhold", "site") == 0
    assert "no threshold proves a precision of 0.95" in capsys.readouterr().out
    coder = coding.load(data / "dictionary.csv", models=out)
    assert {tier["mode"] for tier in coder.audit["tiers"].values()} == {"real"}
    assert (coder.audit["calibrated"], coder.audit["withheld"]) == (True, ["auto-code:site"])
    assert sum(coder.audit["training_rows"].values()) == 60
    assert coder.code(["elevated taurine"])[0].terms[0] == "Blood taurine increased"
    assert not any(b"ruizova" in path.read_bytes() for path in out.iterdir() if path.is_file())


def test_another_encoder_is_trained_with_and_never_fetched_over(training, encoder, data, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CLINGATE_CACHE", str(tmp_path / "cache"))
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 13]>'
        "bag (int64[B, T] input_ids) => (float[B, T, 24] states) { states = Gather(table, input_ids) }"
    )
    table = np.random.default_rng(0).normal(size=(30522, 24)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    (tmp_path / "other" / "onnx").mkdir(parents=True)
    onnx.save(model, tmp_path / "other" / "onnx" / "model.onnx")
    shutil.copy(encoder / "tokenizer.json", tmp_path / "other")
    assert run("train", *training, "--out", tmp_path / "mine", "--encoder", tmp_path / "other") == 0
    coder = coding.load(data / "dictionary.csv", models=tmp_path / "mine")
    assert coder.code(["taurine incresed"])[0].terms[0] == "Blood taurine increased"  # random vectors know no synonym
    assert run("fetch", "--out", tmp_path / "mine") == 1
    assert "another encoder" in capsys.readouterr().err


def test_an_interrupted_training_leaves_the_old_models(training, models, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = {path: path.stat().st_mtime_ns for path in models.rglob("*")}
    monkeypatch.setattr(learning, "fit_trees", interrupt)
    assert run("train", *training, "--out", models) == 130
    assert {path: path.stat().st_mtime_ns for path in models.rglob("*")} == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("verbatim,gold_code\nsick,2\nsore,Ruiz\n", "row 3 of column 'gold_code' is not a current code"),
        ("verbatim,gold_code,split\nsick,2,Ruiz\n", "row 2 of column 'split'"),
        ("verbatim,gold_code,split\nsick,2,train\nsore,Ruiz,test\n", "at least 20 are needed"),
    ],
    ids=["unknown code", "unknown split", "too few"],
)
def test_a_bad_training_table_is_refused(encoder, small, save, tmp_path, capsys, text, message):
    assert run("train", save("coded.csv", text), "--dictionary", small, "--out", tmp_path / "mine") == 1
    error = capsys.readouterr().err
    assert message in error
    assert "Ruiz" not in error
    assert not (tmp_path / "mine").exists()


def test_training_refuses_a_folder_of_other_files(training, tmp_path, capsys):
    assert run("train", *training, "--out", tmp_path) == 1
    assert "holds other files" in capsys.readouterr().err


def test_the_precision_changes_without_training(models, data):
    trees = (models / "reranker.json").read_bytes()
    assert run("train", "--out", models, "--precision", "0.8") == 0
    assert coding.audit(dictionary=data / "dictionary.csv", models=models)["threshold"] == 0.6
    assert (models / "reranker.json").read_bytes() == trees


@pytest.fixture
def hub(encoder, tmp_path, monkeypatch):
    """A folder that stands for the hub."""
    folder = shutil.copytree(encoder, tmp_path / "hub")

    def download(repository, name, revision):
        assert len(revision) == 40
        return (folder / name.removeprefix("onnx/")).resolve(strict=True)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return folder


def test_fetch_makes_a_folder_that_loads(hub, data, tmp_path):
    assert run("fetch", "--out", tmp_path / "offline") == 0
    assert set(coding.status(dictionary=data / "dictionary.csv", models=tmp_path / "offline").values()) == {"real"}


def test_fetch_keeps_nothing_of_a_wrong_or_failed_download(hub, tmp_path, capsys):
    (hub / "tokenizer.json").write_text("{}")
    assert run("fetch", "--out", tmp_path / "offline") == 1
    assert "does not have the pinned digest" in capsys.readouterr().err
    (hub / "tokenizer.json").unlink()
    assert run("fetch", "--out", tmp_path / "offline") == 1
    assert "Cannot download" in capsys.readouterr().err
    assert not (tmp_path / "offline").exists()
