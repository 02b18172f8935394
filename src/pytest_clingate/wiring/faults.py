"""The checks that a fault stops the run: RW06 to RW09, RW12 and RW15."""

from contextlib import suppress
from functools import partial
from typing import Any

from pytest_clingate.contract import REAL
from pytest_clingate.contract.runtimes import import_name
from pytest_clingate.files import file_digest
from pytest_clingate.systems.child import SystemStoppedError
from pytest_clingate.wiring.bench import Bench, BrokenError, listed
from pytest_clingate.wiring.scratch import Copy

_STRAY = "unknown-tier.onnx"


def _set(copy: Copy, tier: str, key: str, value: Any) -> None:
    with copy.tiers() as tiers:
        tiers[tier][key] = value


def feature_contract(bench: Bench) -> str:
    advice = "Compare the manifest's `features` and `needs` with what the loaded tiers give, and raise if they differ."
    for name, tier in bench.trained.items():
        if tier.features:
            renamed = partial(_set, tier=name, key="features", value=[*tier.features[:-1], "a_feature_of_no_tier"])
            bench.must_stop(renamed, f"`{name}` was trained on a feature that no tier gives", advice)
        for needed in (each for each in tier.needs if each in bench.trained):
            removed = partial(Copy.remove, names=bench.tiers[needed].artifacts)
            bench.must_stop(removed, f"`{name}` needs the features of `{needed}`, which was removed", advice)
    return "A trained gate whose feature contract is not met stops the run."


def damaged_artifact(bench: Bench) -> str:
    advice = "Check each artifact against its digest in the manifest, and raise rather than fall back."
    damages = {
        "corrupt": Copy.corrupt if bench.is_tiered else Copy.garble,
        "truncated": Copy.truncate,
        "a Git LFS pointer": Copy.point,
    }
    for name in bench.artifacts:
        for state, damage in damages.items():
            bench.must_stop(partial(damage, name=name), f"{name} was {state}", advice)
    return f"A corrupt, truncated or LFS-pointer copy of {listed(bench.artifacts)} stops the run."


def _must_refuse(bench: Bench, runtime: str, fault: str, *sabotage: Any) -> None:
    """In a new process, where the runtime has not been imported yet."""
    users = [name for name, tier in bench.trained.items() if runtime in map(import_name, tier.runtimes)]
    with bench.fresh(bench.intact) as trial:
        trial.inside(*sabotage)
        if not trial.stops():
            raise BrokenError(f"The system went on although {fault}. Raise rather than fall back.")
        with suppress(SystemStoppedError):
            status = trial.child.status() or {}
            if wrong := [name for name in users if status.get(name) == REAL]:
                raise BrokenError(f"{listed(wrong)} said real although {fault}. Load the tiers before saying so.")


def missing_runtime(bench: Bench) -> str:
    for runtime in bench.runtimes:
        _must_refuse(bench, runtime, f"{runtime} was not installed", "uninstall", runtime)
        _must_refuse(bench, runtime, f"a dependency of {runtime} was missing", "uninstall_dependency", runtime)
    return f"The run stops without {listed(bench.runtimes)}, or without a dependency."


def unrelated_package(bench: Bench) -> str:
    for runtime in bench.runtimes:
        fault = f"{runtime} was an unrelated package of that name"
        _must_refuse(bench, runtime, fault, "install_stranger", [runtime], str(bench.new_path()), True)
    return f"An unrelated package called {listed(bench.runtimes)} is rejected."


def unloadable_artifact(bench: Bench) -> str:
    def add(copy: Copy) -> None:
        copy.write(_STRAY, b"a model that no tier knows")

    def add_with_entry(copy: Copy) -> None:
        add(copy)
        with copy.tiers() as tiers:
            tiers["unknown-tier"] = {"artifacts": {_STRAY: file_digest(copy.path / _STRAY)}}

    advice = "Raise on it: whoever put it there believes that it is in use."
    bench.must_stop(add, f"the folder held {_STRAY}, which no tier can load", advice)
    bench.must_stop(add_with_entry, "the manifest had a tier that the code does not have", advice)
    return "An artifact that no tier can load stops the run."


def other_checkpoint(bench: Bench) -> str:
    advice = "Compare `fitted_for` with the checkpoint's digest, and raise if they differ."
    for name, tier in bench.trained.items():
        for checkpoint, digest in tier.fitted_for.items():
            other = partial(_set, tier=name, key="fitted_for", value=tier.fitted_for | {checkpoint: digest[::-1]})
            bench.must_stop(other, f"`{name}` was fitted for another {checkpoint}", advice)
    return "A calibration fitted for another checkpoint stops the run."
