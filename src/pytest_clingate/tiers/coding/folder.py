"""Fetches the encoder, and changes a models folder without leaving it half-written."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_clingate.contract import MANIFEST
from pytest_clingate.contract.folder import artifacts_in
from pytest_clingate.contract.manifest import read_manifest
from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.files import file_digest, replacing
from pytest_clingate.tiers import shipped_models
from pytest_clingate.tiers.coding.cache import cache_folder
from pytest_clingate.tiers.coding.layout import ENCODER, ENCODER_FILES, MODEL, TIERS, TOKENIZER

REPOSITORY, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
PINNED = {  # our name for a file: its name in the repository, and its SHA-256
    MODEL: ("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
    TOKENIZER: ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
}
ARTIFACTS = [name for tier in TIERS.values() for name in tier.artifacts]


def default_encoder() -> Path:
    """Beside the shipped artifacts in a checkout. An installed package is not ours to write to, so there, the cache."""
    shipped = shipped_models("coding")
    installed = shipped.is_relative_to(Path(__file__).parents[2])
    return (cache_folder() if installed else shipped) / ENCODER


def fetch(out: str | Path | None = None) -> Path:
    """Download the pinned encoder, and return its folder. `out` becomes a whole models folder, fit to carry offline."""
    if out is None:
        return _download(default_encoder())
    out = Path(out)
    if (out / MANIFEST).exists():
        check_is_ours(out)
        if list(read_manifest(out)["retrieval"].artifacts.values()) != [digest for _, digest in PINNED.values()]:
            raise ClingateError(f"The models in {out} were trained with another encoder, which cannot be fetched.")
        return _download(out / ENCODER)
    if out.is_dir() and set(artifacts_in(out)) - set(ENCODER_FILES):
        raise ClingateError(f"{out} holds other files. Name a new or an empty folder.")
    with staging(out) as stage:
        _download(stage / ENCODER)
        for name in {MANIFEST, *ARTIFACTS} - set(ENCODER_FILES):
            shutil.copyfile(shipped_models("coding") / name, stage / name)
    return out / ENCODER


def _download(folder: Path) -> Path:
    for name, (remote, digest) in PINNED.items():
        if (folder / name).is_file() and file_digest(folder / name) == digest:
            continue
        hub = import_extra("huggingface_hub", "tiers")
        try:
            source = Path(hub.hf_hub_download(REPOSITORY, remote, revision=REVISION))
        except Exception as error:  # the hub's own classes, and those of its HTTP client
            raise ClingateError(
                f"Cannot download {REPOSITORY} from Hugging Face ({type(error).__name__}). Without a network, run "
                "`clingate fetch --out DIR` on another machine, copy DIR here, and pass `--models DIR`."
            ) from error
        if file_digest(source) != digest:
            raise ClingateError(f"{source} does not have the pinned digest, so it was not used. Delete it and retry.")
        with replacing(folder / name) as scratch:
            shutil.copyfile(source, scratch)
    return folder


def encoder_files(folder: Path) -> dict[str, Path]:
    """An encoder's two files, in our layout or in that of a Hugging Face repository."""
    found = {name: folder / (name if (folder / name).is_file() else remote) for name, (remote, _) in PINNED.items()}
    if not all(path.is_file() for path in found.values()):
        raise ClingateError(f"{folder} does not hold {MODEL} and {TOKENIZER}. `clingate fetch` downloads ours.")
    return found


def check_is_ours(folder: Path) -> None:
    """Refuse to write into a folder that holds anything but a coder's models."""
    if folder.exists() and not folder.is_dir():
        raise ClingateError(f"{folder} is a file. Name a folder.")
    held = set(artifacts_in(folder)) - set(ENCODER_FILES)
    ours = read_manifest(folder).keys() == TIERS.keys() if (folder / MANIFEST).exists() else not held
    if not ours or held - set(ARTIFACTS):
        raise ClingateError(f"{folder} holds other files than a coder's models. Name a new or an empty folder.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder, whose files move into `folder` only if the block ends well. The manifest moves last."""
    new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with TemporaryDirectory(prefix=".", dir=folder) as scratch:
            stage = Path(scratch)
            (stage / ENCODER).mkdir()
            yield stage
            (folder / ENCODER).mkdir(exist_ok=True)
            for name in (*ARTIFACTS, MANIFEST):
                if (stage / name).exists():
                    (stage / name).replace(folder / name)
    finally:
        if new:
            with suppress(OSError):
                folder.rmdir()
