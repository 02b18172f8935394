"""The checks that a system says truly which path it runs: RW01, RW02, RW03, RW11 and RW13."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from pytest_clingate.contract import REAL, STAND_IN
from pytest_clingate.contract.runtimes import import_name
from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest
from pytest_clingate.systems.child import SystemStoppedError
from pytest_clingate.wiring.bench import NOISE, Bench, BrokenError, Trial, listed
from pytest_clingate.wiring.comparing import same
from pytest_clingate.wiring.scratch import Copy


def no_artifacts(bench: Bench) -> str:
    def judge(trial: Trial, _: Copy) -> None:
        if wrong := trial.not_saying(STAND_IN):
            raise BrokenError(
                f"With no artifacts, {listed(wrong)} did not say stand-in. "
                "Say real for what was loaded from the folder, not for what can be imported."
            )

    bench.attempt(lambda copy: copy.remove(bench.artifacts), judge)
    return "With no artifacts, every tier says stand-in."


def full_folder(bench: Bench) -> str:
    if not bench.is_tiered:
        return "The model file loads and gives valid scores."
    if wrong := [name for name in bench.sound().not_saying(REAL) if bench.tiers[name].real_path]:
        raise BrokenError(f"With a full folder, {listed(wrong)} did not say real in both status() and audit().")
    return "With a full folder, every tier with a real path says real, in its status and its audit record."


def shape_and_digests(bench: Bench) -> str:
    def fields(trial: Trial, path: str) -> set[str]:
        made = trial.raw(bench.sample)
        try:
            bench.form.checked(bench.sample, made)
        except ClingateError as error:
            raise BrokenError(f"On the {path}: {error}") from None
        records = [span for spans in made for span in spans] if bench.plan.task == "spans" else made
        return {key for record in records if isinstance(record, dict) for key in record}

    def stand_in(trial: Trial, _: Copy) -> set[str]:
        try:
            return fields(replace(trial, keywords=trial.keywords | bench.plan.table("wiring")["stand_in"]), "stand-in")
        except SystemStoppedError as error:
            advice = "If it must be asked for, give the keywords that do so as `stand_in` in [wiring]."
            raise BrokenError(f"The stand-in did not run: {error} {advice}") from None

    real, audit = fields(bench.sound(), "real path"), bench.sound().audit()
    for name, tier in bench.trained.items():
        if audit[name].get("artifacts") != {each: file_digest(bench.intact.path / each) for each in tier.artifacts}:
            raise BrokenError(f"The audit's `artifacts` for `{name}` are not the SHA-256 digests of that tier's files.")
    other = bench.attempt(lambda copy: copy.remove(bench.artifacts), stand_in)
    if real and other and real != other:
        raise BrokenError("The outputs of the real path and of the stand-in have different fields. Give both the same.")
    return "The real path's output has the stand-in's shape and ranges, and the audit's digests match the files."


def proposer_without_gate(bench: Bench) -> str:
    for name, tier in bench.trained.items():
        if tier.gated_by:
            _unused_without(bench, name, tier.gated_by)
    return "A proposer without its trained gate is not used, and the audit says why."


def _unused_without(bench: Bench, proposer: str, gate: str) -> None:
    def outputs(trial: Trial, _: Copy) -> list[Any] | None:
        return None if trial.stops() else trial.outputs()

    def judge(trial: Trial, copy: Copy) -> list[Any] | None:
        if proposer in trial.not_saying(STAND_IN):
            raise BrokenError(f"Without `{gate}`, `{proposer}` did not say stand-in. It must not be used ungated.")
        if gate not in str(trial.audit()[proposer].get("reason")):
            raise BrokenError(f"Without `{gate}`, the audit's `reason` for `{proposer}` must name `{gate}`.")
        return outputs(trial, copy)

    ungated = bench.attempt(lambda copy: copy.remove(bench.tiers[gate].artifacts), judge)
    if ungated is None:
        return
    gone = [tier for name, tier in bench.tiers.items() if name in (proposer, gate) or proposer in tier.needs]
    without = bench.attempt(lambda copy: copy.remove(name for tier in gone for name in tier.artifacts), outputs)
    if not same(ungated, without, NOISE):
        raise BrokenError(f"Without `{gate}`, `{proposer}` says stand-in but still changes the output. Do not use it.")


def no_real_path(bench: Bench) -> str:
    bare = [name for name in bench.tiers if name not in bench.trained]
    runtimes = sorted({import_name(each) for name in bare for each in bench.tiers[name].runtimes})

    def require_stand_in(trial: Trial, names: list[str], when: str) -> None:
        if wrong := [name for name in trial.not_saying(STAND_IN) if name in names]:
            raise BrokenError(f"With no real path of its own, {listed(wrong)} did not say stand-in {when}.")

    def offer(copy: Copy) -> None:
        copy.remove(bench.artifacts)
        with copy.tiers() as tiers:
            for number, name in enumerate(bare):
                copy.write(f"offered-{number}.onnx", b"not a model")
                tiers[name]["artifacts"] = {f"offered-{number}.onnx": file_digest(copy.path / f"offered-{number}.onnx")}

    def judge_offer(trial: Trial, _: Copy) -> None:
        with suppress(SystemStoppedError):
            require_stand_in(trial, bare, "once the manifest gave it an artifact")

    never_real = [name for name in bare if not (bench.trained and bench.tiers[name].real_path)]
    if never_real:
        require_stand_in(bench.sound(), never_real, "with a full folder")
    with bench.copy() as copy, bench.fresh(copy) as trial:
        copy.remove(bench.artifacts)
        trial.inside("install_stranger", runtimes, str(bench.new_path()), False)
        require_stand_in(trial, bare, "with runtimes installed and no artifacts")
    bench.attempt(offer, judge_offer)
    return f"Nothing that is installed makes {listed(bare)} say real."
