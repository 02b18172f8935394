"""The table of RW01 to RW16: what each needs of a system, and the function that runs it."""

from collections.abc import Callable
from typing import NamedTuple

from pytest_clingate.gates.result import GateResult
from pytest_clingate.gates.run import PlanRun
from pytest_clingate.systems.child import SystemStoppedError
from pytest_clingate.wiring import effects, faults, loading, modes
from pytest_clingate.wiring.bench import Bench, BrokenError, bench_of
from pytest_clingate.wiring.declared import not_applicable


class Need(NamedTuple):
    """`what` ends the sentence "The system has no ..."."""

    what: str
    met: Callable[[Bench], object]


def _has_contract(bench: Bench) -> bool:
    return any(tier.features or bench.trained.keys() & set(tier.needs) for tier in bench.trained.values())


_CODE = Need("code", lambda bench: True)
_FILES = Need("models folder or model file", lambda bench: bench.tiers)
_TIERS = Need("models folder", lambda bench: bench.is_tiered)
_ARTIFACTS = Need("artifact", lambda bench: bench.trained)
_TRAINED = Need("models folder with a trained tier", lambda bench: bench.is_tiered and bench.trained)
_RUNTIMES = Need("artifact with a runtime", lambda bench: bench.runtimes)
_EFFECTS = Need("probe, or tier to disturb", lambda b: effects.disturbable(b) or b.plan.table("wiring")["probes"])
_CONTRACT = Need("trained gate with a feature contract", _has_contract)
_PROPOSER = Need("proposer with a gate", lambda bench: any(tier.gated_by for tier in bench.trained.values()))
_BARE = Need("tier without artifacts", lambda bench: bench.tiers.keys() - bench.trained.keys())
_CALIBRATION = Need("calibration for a checkpoint", lambda b: any(tier.fitted_for for tier in b.trained.values()))

CHECKS: dict[str, tuple[Need, Callable[[Bench], str]]] = {
    "RW01": (_TRAINED, modes.no_artifacts),
    "RW02": (_ARTIFACTS, modes.full_folder),
    "RW03": (_TRAINED, modes.shape_and_digests),
    "RW04": (_EFFECTS, effects.every_tier_feeds),
    "RW05": (_CODE, loading.offline),
    "RW06": (_CONTRACT, faults.feature_contract),
    "RW07": (_ARTIFACTS, faults.damaged_artifact),
    "RW08": (_RUNTIMES, faults.missing_runtime),
    "RW09": (_RUNTIMES, faults.unrelated_package),
    "RW10": (_CODE, loading.reload_parity),
    "RW11": (_PROPOSER, modes.proposer_without_gate),
    "RW12": (_TIERS, faults.unloadable_artifact),
    "RW13": (_BARE, modes.no_real_path),
    "RW14": (_FILES, loading.moved_folder),
    "RW15": (_CALIBRATION, faults.other_checkpoint),
    "RW16": (_TRAINED, effects.changed_folder),
}
_BINDING_WITHOUT_A_REAL_PATH = ("RW12", "RW13")
_LOADING_FOR_THEMSELVES = ("RW05", "RW10", "RW14")


def evaluate(run: PlanRun, name: str) -> GateResult:
    bench, (need, check) = bench_of(run), CHECKS[name]
    wiring = run.plan.table("wiring")
    if not need.met(bench) and not bench.tiers and run.predictions.facts["tiers"]:
        message = f"The system's status() names tiers, so {name} cannot be left out. Give [system] its `models` folder."
        return GateResult(verdict="fail", message=message)
    if reason := wiring["not_applicable"].get(name):
        is_optional = bench.is_tiered and not bench.trained and name not in _BINDING_WITHOUT_A_REAL_PATH
        if not need.met(bench) or (is_optional and not (name == "RW04" and wiring["probes"])):
            return not_applicable(reason)
        message = f"{name} applies to this system, so it cannot be declared away. Remove it from `not_applicable`."
        return GateResult(verdict="fail", message=message)
    if not need.met(bench):
        line = f'{name} = "The system has no {need.what}."'
        message = f"{name} cannot run, and is not declared. If this is so, add to [wiring.not_applicable]: {line}"
        return GateResult(verdict="error", message=message)
    try:
        if name not in _LOADING_FOR_THEMSELVES:
            bench.baseline()
        return GateResult(verdict="pass", message=check(bench), details={"applicable": True})
    except BrokenError as error:
        return GateResult(verdict="fail", message=str(error))
    except SystemStoppedError as error:
        return GateResult(verdict="error", message=f"{name} needed an answer, but {error}")
