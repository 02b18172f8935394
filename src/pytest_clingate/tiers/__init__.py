"""The shipped assists. They plug into the engine exactly as a user's system does."""

from pathlib import Path


def shipped_models(assist: str) -> Path:
    """The folder of an assist's trained artifacts: inside the package in a wheel, under `models/` in a checkout."""
    package = Path(__file__).parents[1]
    packaged = package / "models" / assist
    return packaged if packaged.is_dir() else package.parents[1] / "models" / assist
