"""A tier as the code declares it, and as `manifest.json` records it when the artifacts are trained."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest, write_text

MANIFEST = "manifest.json"
REAL, STAND_IN = "real", "stand-in"
Elsewhere = Mapping[str, Path]  # subfolders of a models folder that lie in another place


class ContractError(ClingateError):
    """A models folder that must not be served."""


@dataclass(frozen=True, kw_only=True)
class Tier:
    """What the code expects of one tier. docs/wiring.md explains each field."""

    artifacts: Sequence[str] = ()
    optional: Sequence[str] = ()
    runtimes: Sequence[str] = ()
    features: Sequence[str] = ()
    needs: Sequence[str] = ()
    gated_by: str | None = None
    fitted_for: Sequence[str] = ()
    rules: str | None = None
    real_path: bool = True


@dataclass(frozen=True, kw_only=True)
class Record:
    """One tier of a manifest. `artifacts` and `fitted_for` map paths to digests."""

    artifacts: dict[str, str] = field(default_factory=dict)
    runtimes: list[str] = field(default_factory=list)
    features: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    gated_by: str = ""
    fitted_for: dict[str, str] = field(default_factory=dict)
    rules: str = ""
    real_path: bool = True


def locate(folder: Path, name: str, elsewhere: Elsewhere | None) -> Path:
    first, _, rest = name.partition("/")
    return Path(elsewhere[first], rest) if elsewhere and first in elsewhere else folder / name


def read_manifest(folder: Path) -> dict[str, Record]:
    """Each tier's record. Keys that the contract does not know are the system's own."""
    path = folder / MANIFEST
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise ContractError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ContractError(f"{path} is not JSON. Restore it, or train again.") from error
    tiers = document.get("tiers") if isinstance(document, dict) else None
    if not tiers or not isinstance(tiers, dict) or document.get("format") != 1:
        raise ContractError(f'{path} must hold "format": 1 and at least one entry under "tiers".')
    records = {name: _record(entry, f"In {path}, tier `{name}`") for name, entry in tiers.items()}
    for name, record in records.items():
        if unknown := {*record.needs, record.gated_by or name} - records.keys():
            raise ContractError(f"In {path}, tier `{name}` refers to `{min(unknown)}`, which is not a tier.")
    return records


def _record(entry: Any, place: str) -> Record:
    if not isinstance(entry, dict):
        raise ContractError(f"{place} must be an object.")
    blank = vars(Record())
    known = {key: entry[key] for key in blank if entry.get(key) is not None}
    for key, value in known.items():
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if type(value) is not type(blank[key]) or not all(isinstance(member, str) for member in members):
            raise ContractError(f"{place} has `{key}` in the wrong form.")
    record = Record(**known)
    if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, record.artifacts | record.fitted_for)):
        raise ContractError(f"{place} names a path outside the folder. Paths are relative to the manifest.")
    return record


def write_manifest(
    folder: str | Path, tiers: Mapping[str, Tier], *, elsewhere: Elsewhere | None = None, **facts: Any
) -> None:
    """Record the artifacts as they are now. Call it as the last step of training; `facts` are stored beside them."""
    folder = Path(folder)

    def digests(names: Sequence[str]) -> dict[str, str]:
        try:
            return {name: file_digest(locate(folder, name, elsewhere)) for name in names}
        except FileNotFoundError as error:
            raise ContractError(f"{error.filename} is missing, so no manifest was written.") from error

    entries = {}
    for name, tier in tiers.items():
        present = [each for each in tier.optional if locate(folder, each, elsewhere).is_file()]
        record = Record(
            artifacts=digests([*tier.artifacts, *present]),
            runtimes=list(tier.runtimes),
            features=list(tier.features),
            needs=list(tier.needs),
            gated_by=tier.gated_by or "",
            fitted_for=digests(tier.fitted_for),
            rules=tier.rules or "",
            real_path=tier.real_path,
        )
        entries[name] = {key: value for key, value in vars(record).items() if value != getattr(Record(), key)}
    write_text(folder / MANIFEST, json.dumps({"format": 1, **facts, "tiers": entries}, indent=2) + "\n")
