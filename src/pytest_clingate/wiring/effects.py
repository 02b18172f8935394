"""The checks that a change of the models reaches the output: RW04 and RW16."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pytest_clingate.errors import ClingateError
from pytest_clingate.files import file_digest
from pytest_clingate.gates.run import once
from pytest_clingate.systems.child import SystemStoppedError
from pytest_clingate.wiring import weights
from pytest_clingate.wiring.bench import FEW_ROWS, NOISE, Bench, BrokenError, Trial, listed
from pytest_clingate.wiring.comparing import Batch, covered, same
from pytest_clingate.wiring.scratch import Copy


def disturbable(bench: Bench) -> list[str]:
    """Every tier of a real path. A system that has none is held only to the `rules` that it names."""
    if bench.entry.model:
        return list(bench.tiers) if bench.entry.model.suffix.lower() in weights.FORMATS else []
    return [name for name, tier in bench.tiers.items() if tier.rules or (bench.trained and tier.real_path)]


def every_tier_feeds(bench: Bench) -> str:
    probes, tiers = bench.plan.table("wiring")["probes"], disturbable(bench)
    if probes:
        outputs = bench.sound().outputs(_probe_batch(bench))
        for number, (probe, output) in enumerate(zip(probes, outputs, strict=True), 1):
            if missed := [key for key, holds in _expectations(bench, probe, output) if not holds]:
                raise BrokenError(f"Probe {number} of [wiring] does not hold: its `{missed[0]}` is not as registered.")
    for name in tiers:
        if bench.tiers[name].rules:
            _rules_effect(bench, name)
        else:
            _weights_effect(bench, name)
    found = [f"Disturbing any of {listed(tiers)} changes the output."] if tiers else []
    return " ".join([*found, f"Probes that hold: {len(probes)} of {len(probes)}."])


def _probe_batch(bench: Bench) -> Batch:
    return bench.form.batch([probe["input"] for probe in bench.plan.table("wiring")["probes"]])


def _expectations(bench: Bench, probe: dict[str, Any], output: Any) -> Iterator[tuple[str, bool]]:
    if "flagged" in probe:
        yield "flagged", (output >= bench.plan.system.threshold) == probe["flagged"]
    if "status" in probe:
        yield "status", output["status"] == probe["status"]
    if "code" in probe:
        yield "code", output["codes"][:1] == [str(probe["code"])]
    text = probe["input"][bench.form.text]
    for key, wanted in (("removes", True), ("keeps", False)):
        for part in probe.get(key, ()):
            for hit in re.finditer(re.escape(part), text):
                yield key, set(covered(output, text, *hit.span())) == {wanted}


def _batches(bench: Bench) -> Iterator[Batch]:
    """Where to look for a change, cheapest first: a tier may matter for few rows."""
    yield bench.sample
    if bench.plan.table("wiring")["probes"]:
        yield _probe_batch(bench)
    if len(bench.rows) > FEW_ROWS:
        yield bench.batch(bench.rows)


def _changed_batch(bench: Bench, tier: str, trial: Trial) -> Batch:
    """A batch whose output differs from the undisturbed system's."""
    for batch in _batches(bench):
        try:
            disturbed = trial.outputs(batch)
        except SystemStoppedError as error:
            raise BrokenError(f"With `{tier}` disturbed, there was no output to compare: {error}") from None
        if not same(disturbed, bench.baseline() if batch is bench.sample else bench.sound().outputs(batch), NOISE):
            return batch
    raise BrokenError(
        f"Disturbing `{tier}` changed no output on {len(bench.rows):,} rows, so it does not feed the decision. "
        "Use its result, or remove the tier. If it matters only rarely, register a probe that needs it."
    )


@once
def _require_repeatable(bench: Bench) -> None:
    if not same(bench.baseline(), bench.sound().outputs(), NOISE):
        raise ClingateError("The outputs change with nothing disturbed, so a change proves nothing. See RW10.")


def _rules_effect(bench: Bench, tier: str) -> None:
    _require_repeatable(bench)
    with bench.fresh(bench.intact) as trial:
        trial.inside("silence", bench.tiers[tier].rules)
        _changed_batch(bench, tier, trial)


@once
def _weights_effect(bench: Bench, tier: str) -> Batch:
    _require_repeatable(bench)
    return bench.attempt(lambda copy: _disturb(bench, copy, tier), lambda trial, _: _changed_batch(bench, tier, trial))


def _disturb(bench: Bench, copy: Copy, tier: str) -> None:
    """Give a tier other weights, as if it had been trained again. A file that it shares would prove nothing."""
    shared = {name for other, record in bench.tiers.items() if other != tier for name in record.artifacts}
    own = [name for name in bench.tiers[tier].artifacts if name not in shared]
    if not own:
        raise ClingateError(f"`{tier}` cannot be disturbed: give it an artifact of its own, or name its `rules`.")
    changed = {name: content for name in own if (content := weights.disturbed(name, copy.read(name)))}
    for name, content in (changed or _disturbed_by_system(bench, tier, own)).items():
        copy.write(name, content)
    if bench.is_tiered:
        copy.register(own)


def _disturbed_by_system(bench: Bench, tier: str, own: list[str]) -> dict[str, bytes]:
    """Only the tier's own files are taken from what the system's `disturb` leaves."""
    with bench.copy(link=False) as copy, bench.fresh(copy) as trial:
        trial.inside("disturb", tier, trial.keywords)
        changed = [name for name in own if file_digest(copy.path / name) != file_digest(bench.intact.path / name)]
        if not changed:
            raise ClingateError(
                f"No weights to disturb were found in {listed(own)}. Serve the model from a `call`, and define "
                "disturb(tier, **keywords) beside it to rewrite the tier's files."
            )
        return {name: copy.read(name) for name in changed}


def changed_folder(bench: Bench) -> str:
    def size(name: str) -> int:
        return (bench.intact.path / name).stat().st_size

    advice = "Check the files' sizes and times on each call, and load again when one has changed."
    effect = None
    for tier in sorted(bench.trained, key=lambda tier: sum(map(size, bench.tiers[tier].artifacts))):
        with suppress(ClingateError):  # RW04 reports a tier that has no effect
            effect = tier, _weights_effect(bench, tier)
            break

    def judge(trial: Trial, copy: Copy) -> None:
        before = trial.outputs(effect[1] if effect else None)
        if effect:
            _disturb(bench, copy, effect[0])
            if same(before, trial.outputs(effect[1]), NOISE):
                raise BrokenError(f"After `{effect[0]}` was replaced, the process served the old one. {advice}")
        copy.truncate(name := min(bench.artifacts, key=size))
        if not trial.stops():
            raise BrokenError(f"After {name} was damaged, the process went on serving it. {advice}")

    bench.attempt(lambda _: None, judge)
    return "A folder that changes under a running process is loaded again."
