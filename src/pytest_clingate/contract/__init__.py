"""Loads a tiered system's models folder so that it holds to RW01 to RW16. It needs the standard library alone."""

from pytest_clingate.contract.folder import Folder, Loader, load
from pytest_clingate.contract.manifest import MANIFEST, REAL, STAND_IN, ContractError, Tier, write_manifest
from pytest_clingate.contract.switches import go_offline

__all__ = [
    "MANIFEST",
    "REAL",
    "STAND_IN",
    "ContractError",
    "Folder",
    "Loader",
    "Tier",
    "go_offline",
    "load",
    "write_manifest",
]
