"""Imports a runtime only if it is the package that its name promises."""

import importlib
import importlib.util
from functools import cache
from pathlib import Path

from pytest_clingate.contract.manifest import ContractError

_IN_TIERS_EXTRA = ("onnxruntime", "rapidfuzz", "tokenizers", "xgboost")
# The distributions that may install an import name, where it is not only the one of the same name.
_DISTRIBUTIONS = {
    "onnxruntime": ["onnxruntime", "onnxruntime-gpu", "onnxruntime-directml", "onnxruntime-openvino"],
    "sklearn": ["scikit-learn"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}


def import_name(runtime: str) -> str:
    """A runtime is written as its import name, or as `name=distribution`."""
    return runtime.partition("=")[0]


@cache
def identify(runtime: str) -> str:
    """The runtime's version, found without running any of its code."""
    from importlib import metadata  # slow to import, and a stand-in never needs it

    name, _, named = runtime.partition("=")
    wanted = [named] if named else _DISTRIBUTIONS.get(name, [name])
    spec = importlib.util.find_spec(name)
    if not (spec and spec.origin):
        remedy = "pytest-clingate with its [tiers] extra" if name in _IN_TIERS_EXTRA else wanted[0]
        raise ContractError(f"The artifacts need {name}, which is not installed. Install {remedy}.")
    origin = Path(spec.origin).resolve()
    home = origin.parents[1] if spec.submodule_search_locations else origin.parent
    for distribution in (found for each in wanted for found in metadata.distributions(name=each, path=[str(home)])):
        return distribution.version
    raise ContractError(f"`import {name}` finds {origin}, which {wanted[0]} did not install. Remove that package.")


def import_runtime(runtime: str) -> None:
    try:
        importlib.import_module(import_name(runtime))
    except Exception as error:  # compiled runtimes also raise OSError, or a class of their own
        cause = f"it needs {error.name}" if isinstance(error, ModuleNotFoundError) else type(error).__name__
        raise ContractError(f"{import_name(runtime)} cannot be imported ({cause}). Install it again.") from error
