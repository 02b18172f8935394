"""Makes a models folder from a table of coded verbatims, and changes the policy recorded in one."""

import hashlib
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_clingate import contract
from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.files import file_digest
from pytest_clingate.tiers.coding.calibration import PRECISION, Calibration, check_precision
from pytest_clingate.tiers.coding.coder import rankable
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT, Dictionary
from pytest_clingate.tiers.coding.families import capabilities
from pytest_clingate.tiers.coding.folder import ARTIFACTS, check_is_ours, default_encoder, encoder_files, staging
from pytest_clingate.tiers.coding.layout import CALIBRATION, ENCODER, ENCODER_FILES, MODEL, TIERS
from pytest_clingate.tiers.coding.loading import Location
from pytest_clingate.tiers.coding.search import check_search
from pytest_clingate.tiers.coding.sources import Coded, Columns, read_dictionary, read_training
from pytest_clingate.tiers.coding.text import WORD

FEWEST_TERMS = {"training": 20, "calibration": 5}
MOST_ROWS = 20_000  # of each split; more would cost memory and add little


def train(
    table: Location,
    dictionary: Location,
    out: Location,
    *,
    precision: float | None = None,
    withhold: Iterable[str] | None = None,
    search: str = "exact",
    encoder: Location | None = None,
    verbatim_column: str = "verbatim",
    code_column: str = "gold_code",
    split_column: str = "split",
    reading: Mapping[str, Any] | None = None,
) -> Calibration:
    """Fit the coder and write a whole models folder. What `out` held stays as it was unless training ends well.

    If `out` already holds models, their encoder, precision and withheld families carry over unless others are given.
    """
    out = Path(out)
    check_is_ours(out)
    earlier = Calibration.load(out) if (out / CALIBRATION).exists() else None
    precision = precision if precision is not None else earlier.precision if earlier else PRECISION
    withheld = capabilities(withhold if withhold is not None else earlier.withheld if earlier else ())
    check_precision(precision)
    check_search(search)
    source = encoder_files(Path(encoder or (out / ENCODER if (out / ENCODER / MODEL).exists() else default_encoder())))
    terms = read_dictionary(Path(dictionary))
    columns = Columns(verbatim_column, code_column, split_column)
    training, held_out = _split(*read_training(Path(table), terms, columns, reading), terms)
    distinct = _sample(sorted(set(training)))
    rows = {"training": len(distinct), "calibration": len(held_out)}

    contract.go_offline()
    for runtime in ("onnxruntime", "tokenizers", "rapidfuzz", "xgboost"):
        import_extra(runtime, "tiers")
    from pytest_clingate.tiers.coding.calibrating import calibrate
    from pytest_clingate.tiers.coding.encoder import Encoder
    from pytest_clingate.tiers.coding.learning import learn
    from pytest_clingate.tiers.coding.real import Scorer
    from pytest_clingate.tiers.coding.retrieval import Reader

    with staging(out) as stage:
        for name, path in source.items():
            shutil.copyfile(path, stage / ENCODER / name)
        digest = "".join(file_digest(stage / name) for name in ENCODER_FILES)
        reader = Reader(terms, Encoder(stage / ENCODER), digest, search)
        learn(reader, distinct, stage)
        blank = Calibration(
            dictionary=terms.digest,
            sketch=terms.sketch,
            search=search,
            precision=precision,
            withheld=withheld,
            rows=rows,
        )
        calibration = calibrate(Scorer(reader, stage), distinct, held_out, blank, stage)
        calibration.save(stage)
        contract.write_manifest(stage, TIERS)
    return calibration


def set_policy(
    models: Location, *, precision: float | None = None, withhold: Iterable[str] | None = None
) -> Calibration:
    """Record another precision, or other withheld families, without training again."""
    models = Path(models)
    contract.load(models, TIERS).require_real("Name a folder that `clingate train` or `clingate fetch --out` made.")
    calibration = Calibration.load(models)
    if precision is not None:
        calibration = calibration.at(precision, models)
    if withhold is not None:
        calibration = replace(calibration, withheld=capabilities(withhold))
    with staging(models) as stage:
        calibration.save(stage)
        unchanged = {name: models / name for name in {name.partition("/")[0] for name in ARTIFACTS} - {CALIBRATION}}
        contract.write_manifest(stage, TIERS, elsewhere=unchanged)
    return calibration


def _split(rows: list[Coded], splits: list[str] | None, dictionary: Dictionary) -> tuple[list[Coded], list[Coded]]:
    """Where the table names no calibration rows, those of a quarter of the terms, chosen by a hash of the code."""
    if splits and "calibration" in splits:
        held = [split == "calibration" for split in splits]
    else:
        held = [_draw(text if concept == NO_CONCEPT else dictionary.codes[concept]) % 4 == 0 for text, concept in rows]
    parts: dict[str, list[Coded]] = {name: [] for name in FEWEST_TERMS}
    for (text, concept), out in zip(rows, held, strict=True):
        if WORD.search(text):
            parts["calibration" if out else "training"].append(Coded(rankable(text), concept))
    for name, part in parts.items():
        if (count := len({row.concept for row in part} - {NO_CONCEPT})) < FEWEST_TERMS[name]:
            raise ClingateError(
                f"The {name} rows cover {count} preferred terms, and at least {FEWEST_TERMS[name]} are needed. "
                "A small table serves better as `--history`."
            )
    return parts["training"], _sample(sorted(parts["calibration"]))


def _sample(rows: Sequence[Coded]) -> list[Coded]:
    return [rows[at] for at in sorted(sorted(range(len(rows)), key=lambda at: _draw(str(at)))[:MOST_ROWS])]


def _draw(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])
