"""The checks on loading the system anew: RW05, RW10 and RW14."""

from typing import Any, NamedTuple

from pytest_clingate.contract.switches import SWITCHES
from pytest_clingate.gates.run import once
from pytest_clingate.systems.child import SystemStoppedError
from pytest_clingate.wiring.bench import FEW_ROWS, Bench, BrokenError, Trial
from pytest_clingate.wiring.comparing import TOLERANCE, same

# These heed the switches, so they are watched whether or not a manifest names them.
_ONLINE_RUNTIMES = ("huggingface_hub", "onnxruntime", "transformers")
_ROUNDING = 1e-12  # a forest that adds up its trees in several threads differs in the last digit from run to run


class Watched(NamedTuple):
    outputs: list[Any] | None
    seen: dict[str, list[Any]]
    stop: str = ""


@once
def _watched_run(bench: Bench) -> Watched:
    """The shipped entry point with the user's own folder, started as it would be outside the gate."""
    # We load a model file ourselves, so its switches are ours to set.
    switches = {} if bench.entry.model else SWITCHES | bench.plan.table("wiring")["switches"]
    with bench.fresh() as trial:
        trial.inside("watch", [*bench.runtimes, *_ONLINE_RUNTIMES], switches, {})
        try:
            outputs = trial.outputs()
            if bench.plan.system.mode:  # or else functions of these names are the module's own affair
                trial.child.status()
                trial.child.audit()
        except SystemStoppedError as error:
            if not trial.child.alive:
                raise
            return Watched(None, trial.inside("seen"), str(error))
        return Watched(outputs, trial.inside("seen"))


def offline(bench: Bench) -> str:
    outputs, seen, stop = _watched_run(bench)
    if seen["connections"]:
        raise BrokenError(
            f"The system tried to use the network ({seen['connections'][0]}), and was refused. "
            "It must read all that it needs from local files, and send nothing."
        )
    for runtime, unset in seen["early"]:
        raise BrokenError(
            f"{runtime} was imported before the system had set {', '.join(unset)}. "
            "Set the switches first; pytest_clingate.contract.go_offline() sets the standard ones."
        )
    if outputs is None:
        raise SystemStoppedError(stop)
    return "No runtime loads before the offline switches are set, and no connection is attempted."


def _reloaded(bench: Bench) -> list[Any]:
    if (outputs := _watched_run(bench).outputs) is not None:
        return outputs
    with bench.fresh() as trial:
        return trial.outputs()


def reload_parity(bench: Bench) -> str:
    def is_as_evaluated(rows: Any, outputs: list[Any]) -> bool:
        evaluated = [bench.run.predictions.outputs[row] for row in rows]
        return same(bench.form.checked(bench.batch(rows), evaluated), outputs, bench.form.tolerance)

    rows, first = bench.rows[:FEW_ROWS], _reloaded(bench)
    with bench.fresh() as trial:
        if not all(same(first, trial.outputs(), _ROUNDING) for _ in range(2)):
            raise BrokenError("Two runs on the same rows differ. Seed what is random, and keep no state between calls.")
        if not is_as_evaluated(rows, first):
            # An output may rightly depend on the rest of its batch.
            rows = next(bench.run.scorer.batches(bench.plan.system))
            if not is_as_evaluated(rows, trial.outputs(bench.batch(rows))):
                raise BrokenError(
                    f"Loaded again, the system does not give the evaluated outputs (probabilities to {TOLERANCE}). "
                    "Look for a cache, or state that outlives the process."
                )
    return f"Loaded again, the system gives the evaluated outputs on {len(rows):,} rows, and two runs are identical."


def moved_folder(bench: Bench) -> str:
    def load_from(trial: Trial) -> list[Any]:
        try:
            return trial.outputs()
        except SystemStoppedError as error:
            raise BrokenError(f"Moved to another path, the models do not load: {error}") from None

    expected = _reloaded(bench)
    with bench.copy() as copy:
        if bench.is_tiered:  # a first load may write its path down
            with bench.fresh(copy) as trial:
                load_from(trial)
        copy.move(copy.path.parent / "moved here é" / "renamed")
        with bench.fresh(copy) as trial:
            trial.inside("watch", [], {}, bench.own_files())
            outputs, opened = load_from(trial), trial.inside("seen")["opened"]
    advice = "Find every artifact relative to `models`."
    if opened:
        raise BrokenError(f"Given a moved folder, the system still read {opened[0]} from the old one. {advice}")
    if not same(outputs, expected, bench.form.tolerance):
        raise BrokenError(f"Moved to another path, the models give other outputs. {advice}")
    return "Moved to another path, the models load and give the same outputs."
