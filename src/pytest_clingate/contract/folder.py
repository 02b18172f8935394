"""Checks a models folder against the code's tiers, and says which of them are real."""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pytest_clingate.contract import runtimes
from pytest_clingate.contract.manifest import (
    MANIFEST,
    REAL,
    STAND_IN,
    ContractError,
    Elsewhere,
    Record,
    Tier,
    locate,
    read_manifest,
)
from pytest_clingate.contract.switches import go_offline
from pytest_clingate.files import file_digest

T = TypeVar("T")

LFS_POINTER = b"version https://git-lfs"
_NOT_ARTIFACTS = ("readme", "license", "licence", "notice", "thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Folder:
    """A checked models folder. `reasons` says, for each stand-in tier, why it is one."""

    root: Path
    records: Mapping[str, Record]
    reasons: Mapping[str, str]
    versions: Mapping[str, str]
    elsewhere: Elsewhere | None = None

    def path(self, artifact: str) -> Path:
        return locate(self.root, artifact, self.elsewhere)

    def real(self, tier: str | None = None) -> bool:
        """Whether one tier is real, or else whether all are."""
        return self.status()[tier] == REAL if tier else not self.reasons

    def require_real(self, advice: str = "") -> None:
        """Stop unless every tier is real."""
        if self.reasons:
            reasons = "; ".join(f"{tier}: {reason}" for tier, reason in self.reasons.items())
            raise ContractError(f"The real path cannot load from {self.root} ({reasons}). {advice}".strip())

    def status(self) -> dict[str, str]:
        return {tier: STAND_IN if tier in self.reasons else REAL for tier in self.records}

    def audit(self, **facts: Any) -> dict[str, Any]:
        tiers = {
            tier: {
                "mode": mode,
                "reason": self.reasons.get(tier, ""),
                "artifacts": dict(self.records[tier].artifacts) if mode == REAL else {},
            }
            for tier, mode in self.status().items()
        }
        return {"tiers": tiers, "runtimes": dict(self.versions), "withheld": [], **facts}


def load(folder: str | Path, tiers: Mapping[str, Tier], *, elsewhere: Elsewhere | None = None) -> Folder:
    """Check a folder and import its runtimes. An absent artifact makes a stand-in; any other fault stops the run."""
    go_offline()
    root = Path(folder).absolute()
    records = {name: Record(artifacts=dict.fromkeys(tier.artifacts, "")) for name, tier in tiers.items()}
    if (root / MANIFEST).exists():
        records = _matching(read_manifest(root), tiers, root)
    paths = {name: locate(root, name, elsewhere) for record in records.values() for name in record.artifacts}
    present = {name: path for name, path in paths.items() if path.is_file()}
    if present and not (root / MANIFEST).exists():
        raise ContractError(f"{root} has artifacts but no {MANIFEST}. Restore it, or train again.")
    if unknown := [name for name in artifacts_in(root) if name not in paths]:
        raise ContractError(f"No tier can load {root / unknown[0]}. Move it out of the models folder.")
    digests = {name: digest for record in records.values() for name, digest in record.artifacts.items()}
    _check_checkpoints(records, tiers, digests)
    reasons = _stand_ins(records, tiers, present, root)
    for name in sorted(present, key=lambda name: present[name].stat().st_size):
        _check_bytes(present[name], digests[name])
    needed = dict.fromkeys(each for name, tier in tiers.items() if name not in reasons for each in tier.runtimes)
    versions = {runtimes.import_name(each): runtimes.identify(each) for each in needed}
    for each in needed:
        runtimes.import_runtime(each)
    return Folder(root, records, reasons, versions, elsewhere)


def artifacts_in(root: Path) -> list[str]:
    """The folder's files, but for the manifest, hidden files and documentation."""
    found = []
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".")]
        kept = [name for name in files if not name.lower().startswith((".", *_NOT_ARTIFACTS))]
        found += [Path(parent, name).relative_to(root).as_posix() for name in kept]
    return sorted(set(found) - {MANIFEST})


def _matching(records: dict[str, Record], tiers: Mapping[str, Tier], root: Path) -> dict[str, Record]:
    """The records in the code's order, once they are known to be for this code."""
    if odd := records.keys() ^ tiers.keys():
        raise ContractError(
            f"The manifest in {root} and the code disagree on tier `{min(odd)}`. Is it for this system?"
        )
    for name, tier in tiers.items():
        if odd := (records[name].artifacts.keys() - set(tier.optional)) ^ set(tier.artifacts):
            raise ContractError(f"The manifest in {root} and the code disagree on `{min(odd)}` in tier `{name}`.")
        if records[name].features != list(tier.features):
            raise ContractError(f"Tier `{name}` in {root} was trained on other features than it is given. Train again.")
    return {name: records[name] for name in tiers}


def _check_checkpoints(records: Mapping[str, Record], tiers: Mapping[str, Tier], digests: Mapping[str, str]) -> None:
    for name, tier in tiers.items():
        for checkpoint in tier.fitted_for:
            if records[name].fitted_for.get(checkpoint, "") != digests.get(checkpoint):
                raise ContractError(f"Tier `{name}` was fitted for another {checkpoint}. Fit it again for this one.")


def _stand_ins(
    records: Mapping[str, Record], tiers: Mapping[str, Tier], present: Mapping[str, Path], root: Path
) -> dict[str, str]:
    reasons = {name: "it has no real path" for name, tier in tiers.items() if not tier.real_path}
    for name, record in records.items():
        if absent := [each for each in record.artifacts if each not in present]:
            reasons[name] = f"{absent[0]} is missing"
    for name, tier in tiers.items():
        if name not in reasons and (lost := [each for each in tier.needs if each in reasons]):
            raise ContractError(f"Tier `{name}` in {root} needs the features of `{lost[0]}`, but {reasons[lost[0]]}.")
    owners = {artifact: name for name, record in records.items() for artifact in record.artifacts}
    for _ in tiers:  # once for each link of the longest chain
        for name, tier in tiers.items():
            if tier.gated_by in reasons:
                reasons.setdefault(name, f"it is not used without its trained gate, `{tier.gated_by}`")
            for other in reasons.keys() & {*tier.needs, *(owners[each] for each in tier.fitted_for)}:
                reasons.setdefault(name, f"it was fitted on `{other}`, which is not in use")
    trained = {name for name, tier in tiers.items() if tier.artifacts}
    if not trained or trained & reasons.keys():
        for name in (name for name in tiers if name not in trained):
            reasons.setdefault(name, "rules without the trained tiers are a stand-in")
    return reasons


def _check_bytes(path: Path, digest: str) -> None:
    if file_digest(path) == digest:
        return
    with path.open("rb") as stream:
        if stream.read(len(LFS_POINTER)) == LFS_POINTER:
            raise ContractError(f"{path} is a Git LFS pointer, not the artifact. Run `git lfs pull`.")
    raise ContractError(f"{path} does not have the digest in the manifest: it is damaged or was replaced. Restore it.")


class Loader(Generic[T]):
    """Keeps what `build(folder, *arguments)` made until a file changes: in the folder, or a `Path` argument."""

    def __init__(self, tiers: Mapping[str, Tier], build: Callable[..., T]) -> None:
        self._tiers, self._build = tiers, build
        self._kept: tuple[Hashable, Folder, T] | None = None

    def __call__(
        self, folder: str | Path, *arguments: Hashable, elsewhere: Elsewhere | None = None
    ) -> tuple[Folder, T]:
        watched = [Path(folder), *(elsewhere or {}).values(), *(each for each in arguments if isinstance(each, Path))]
        key = arguments, tuple(map(_fingerprint, watched))
        kept = self._kept
        if not kept or kept[0] != key:
            kept = self._kept = None  # frees the old models before the new ones are loaded
            checked = load(folder, self._tiers, elsewhere=elsewhere)
            kept = self._kept = key, checked, self._build(checked, *arguments)
        return kept[1], kept[2]


def _fingerprint(path: Path) -> Hashable:
    files = [Path(parent, name) for parent, _, names in os.walk(path, followlinks=True) for name in names] or [path]
    states = {file.absolute(): file.stat() for file in files if file.exists()}
    return path, tuple((file, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for file, s in states.items())
