"""Loads the coder from a models folder and the user's files, and keeps it until one of them changes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pytest_clingate import __version__, contract
from pytest_clingate.contract import manifest
from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers import shipped_models
from pytest_clingate.tiers.coding.calibration import PLAIN, WITH_HISTORY, Calibration
from pytest_clingate.tiers.coding.coder import Coder, rankable
from pytest_clingate.tiers.coding.decision import Policy
from pytest_clingate.tiers.coding.dictionary import NO_CONCEPT, Dictionary
from pytest_clingate.tiers.coding.families import capabilities
from pytest_clingate.tiers.coding.folder import default_encoder
from pytest_clingate.tiers.coding.layout import ENCODER, ENCODER_FILES, TIERS
from pytest_clingate.tiers.coding.matches import Matches
from pytest_clingate.tiers.coding.ranking import Ranker
from pytest_clingate.tiers.coding.search import check_search
from pytest_clingate.tiers.coding.sources import Coded, Columns, read_dictionary, read_history
from pytest_clingate.tiers.coding.stand_in import StandIn

Location = str | os.PathLike[str]
ONLY_MATCHES = "Only exact and history matches are auto-coded."


@dataclass(frozen=True)
class Settings:
    precision: float | None
    threshold: float | None
    withhold: tuple[str, ...]
    search: str | None
    columns: Columns


def load(
    dictionary: Location,
    *,
    models: Location | None = None,
    history: Location | None = None,
    precision: float | None = None,
    threshold: float | None = None,
    withhold: Iterable[str] = (),
    search: str | None = None,
    stand_in: bool = False,
    verbatim_column: str = "verbatim",
    code_column: str = "gold_code",
) -> Coder:
    """The coder for one dictionary. It is the real path or an error, unless `stand_in` is set.

    `precision`, `search` and the withheld families default to those recorded in the models folder. `threshold` replaces
    the proven threshold with the site's own. The two column names are those of `history`.
    """
    if threshold is not None and (precision is not None or not 0 < threshold <= 1):
        raise ClingateError("Give either a precision, or a threshold above 0 and at most 1.")
    settings = Settings(
        precision,
        threshold,
        tuple(capabilities(withhold)),
        search and check_search(search),
        Columns(verbatim_column, code_column),
    )
    files = Path(dictionary), None if history is None else Path(history)
    if stand_in:
        return _loader(_NO_MODELS, *files, settings)[1]
    if models is not None and not Path(models).is_dir():
        raise ClingateError(
            f"There is no models folder {models}. `clingate train` or `clingate fetch --out` makes one."
        )
    folder, elsewhere = locate(models)
    if not has(models, ENCODER_FILES):
        where = "" if models is None else f" --out {models}"
        raise ClingateError(
            f"The coder's encoder is missing. Run `clingate fetch{where}` once, which needs the [tiers] extra, "
            "or ask for the stand-in."
        )
    return _loader(folder, *files, settings, elsewhere=elsewhere)[1]


def locate(models: Location | None) -> tuple[Path, dict[str, Path] | None]:
    """A folder that is named is read alone. Only the shipped one may have its encoder in another place."""
    return (shipped_models("coding"), {ENCODER: default_encoder()}) if models is None else (Path(models), None)


def has(models: Location | None, artifacts: Iterable[str]) -> bool:
    folder, elsewhere = locate(models)
    return all(manifest.locate(folder, name, elsewhere).is_file() for name in artifacts)


def _build(folder: contract.Folder, dictionary_path: Path, history_path: Path | None, settings: Settings) -> Coder:
    stand_in = folder.root == _NO_MODELS
    if not stand_in:
        folder.require_real("Restore the folder, train again, or ask for the stand-in.")
    dictionary = read_dictionary(dictionary_path)
    history = read_history(history_path, dictionary, settings.columns) if history_path else []
    if stand_in:
        ranker: Ranker = StandIn(dictionary)
        policy = Policy(None, settings.withhold, "stand-in")
        facts: dict[str, Any] = {"notes": [f"This is the stand-in, which compares spelling alone. {ONLY_MATCHES}"]}
    else:
        ranker, policy, facts = _real_path(folder, dictionary, history, settings)
    if uncoded := sum(row.concept == NO_CONCEPT for row in history):
        facts["notes"].append(f"History rows with no current code: {uncoded:,}. Their verbatims go to review.")
    audit = folder.audit(
        version=__version__,
        dictionary={
            "digest": dictionary.digest,
            "version": dictionary.version,
            "terms": len(dictionary.terms),
            "preferred_terms": len(dictionary.codes),
        },
        history_rows=len(history),
        withheld=list(policy.withheld),
        threshold=policy.threshold,
        **facts,
    )
    if stand_in:
        for tier in audit["tiers"].values():
            tier["reason"] = "the stand-in was asked for"
    return Coder(dictionary, Matches(dictionary, history), ranker, policy, audit)


def _real_path(
    folder: contract.Folder, dictionary: Dictionary, history: list[Coded], settings: Settings
) -> tuple[Ranker, Policy, dict[str, Any]]:
    # These import the runtimes, which must wait until the folder has checked them and set the offline switches.
    from pytest_clingate.tiers.coding.encoder import Encoder
    from pytest_clingate.tiers.coding.real import RealPath, Scorer
    from pytest_clingate.tiers.coding.retrieval import Reader

    calibration = Calibration.load(folder.root)
    if settings.precision is not None:
        calibration = calibration.at(settings.precision, folder.root)
    search = settings.search or calibration.search
    encoder = Encoder(folder.path(ENCODER_FILES[0]).parent)
    reader = Reader(dictionary, encoder, "".join(folder.records["retrieval"].artifacts.values()), search)
    precedents = [(rankable(text), concept) for text, concept in history if text and concept != NO_CONCEPT]
    ranker = RealPath(Scorer(reader, folder.root), calibration, precedents)
    calibrated = calibration.dictionary == dictionary.digest
    policy, notes = _policy(calibration, calibrated, WITH_HISTORY if precedents else PLAIN, settings.threshold)
    facts = {
        "calibrated": calibrated,
        "precision": calibration.precision if settings.threshold is None else None,
        "search": search,
        "calibration_search": calibration.search,
        "training_rows": calibration.rows,
        "notes": notes,
    }
    return ranker, replace(policy, withheld=capabilities([*calibration.withheld, *settings.withhold])), facts


def _policy(calibration: Calibration, calibrated: bool, use: str, chosen: float | None) -> tuple[Policy, list[str]]:
    if not calibrated:
        note = "These models were not calibrated for this dictionary, so their probabilities are only a guide."
        return Policy(None, why_not="not calibrated for this dictionary"), [
            f"{note} {ONLY_MATCHES} See `clingate train`."
        ]
    if chosen is not None:
        return Policy(chosen), [f"The threshold {chosen:g} is the site's own. No precision is proven for it."]
    if calibration.thresholds[use] is None:
        note = f"The calibration rows prove a precision of {calibration.precision:g} at no threshold. {ONLY_MATCHES}"
        return Policy(None), [f"{note} Train on more rows, or ask for less precision."]
    return Policy(calibration.thresholds[use]), []


_NO_MODELS = Path(__file__).absolute().with_name("no-models")  # no such folder, so every tier in it is a stand-in
_loader = contract.Loader(TIERS, _build)
