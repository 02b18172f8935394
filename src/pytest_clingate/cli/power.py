"""`clingate power`."""

import argparse
import math
import textwrap
from collections.abc import Iterator

from tabulate import tabulate

from pytest_clingate.cli import plans
from pytest_clingate.errors import ClingateError
from pytest_clingate.gates.claim import claims, metric_gates
from pytest_clingate.gates.power import USUAL, Assumptions, Forecast, forecasts
from pytest_clingate.gates.rules import limits
from pytest_clingate.gates.run import PlanRun, RunSettings
from pytest_clingate.gates.wording import number
from pytest_clingate.plan.model import Plan
from pytest_clingate.plan.schema import nearest
from pytest_clingate.progress import Progress

HEADERS = ("gate", "rule", "items", "clusters", "best bound", "true", "power", "clusters for 80%")


def configure(parser: argparse.ArgumentParser) -> None:
    plans.add_argument(parser)
    parser.add_argument(
        "--true",
        action="append",
        default=[],
        type=_stated,
        metavar="NAME=VALUE",
        help="the value that you expect of a metric or gate, such as sensitivity=0.92; for a `beats` gate, the gain",
    )
    parser.add_argument(
        "--icc", type=_share, default=0.1, metavar="RHO", help="the correlation within a cluster; default: 0.1"
    )
    parser.add_argument(
        "--disagreement",
        type=_share,
        default=0.15,
        metavar="SHARE",
        help="for `beats` on a proportion, the share of items that only one system gets right; default: 0.15",
    )


def run(args: argparse.Namespace) -> int:
    chosen = plans.chosen(args)
    gates = [(name, gate) for plan in chosen if not plan.is_drift for name, gate in metric_gates(plan).items()]
    known = {name for name, _ in gates} | {gate["metric"] for _, gate in gates}
    assumptions = Assumptions(true=dict(args.true), icc=args.icc, disagreement=args.disagreement)
    for name in assumptions.true.keys() - known - USUAL.keys():
        raise ClingateError(f"--true names `{name}`, which is no gate or gated metric. {nearest(name, sorted(known))}")
    for plan in chosen:
        print(*_report(plan, assumptions), "", sep="\n")
    if assumptions.true:
        print(f"Power is simulated, to about 5 points, with a correlation of {args.icc:g} within clusters (--icc).")
    return 0


def _report(plan: Plan, assumptions: Assumptions) -> Iterator[str]:
    if plan.is_drift or not metric_gates(plan):
        yield f"{plan.file} has no gate on a metric of labelled rows."
        return
    found = []
    with Progress(f"Forecasting {plan.name}", len(list(claims(plan)))) as progress:
        for forecast in forecasts(PlanRun(plan, RunSettings(root=plan.root)), assumptions):
            found.append(forecast)
            progress.advance(1)
    yield f"{plan.file}, at alpha {plan.alpha:.3g}\n"
    yield tabulate(map(_row, found), HEADERS, disable_numparse=True, colalign=("left", "left", *["right"] * 6))
    notes = [f"{each.claim.name} is unattainable. {each.obstacle}" for each in found if each.obstacle]
    notes += [f"{each.claim.name}: {each.advice}" for each in found if each.advice]
    if unstated := list(dict.fromkeys(each.claim.gate_name for each in found if each.true is None and each.clusters)):
        notes.append("For power, state what you expect: " + " ".join(f"--true {name}=VALUE" for name in unstated))
    if notes:
        yield ""
        yield from (textwrap.fill(note, 110, subsequent_indent="  ", break_on_hyphens=False) for note in notes)


def _row(forecast: Forecast) -> list[str]:
    rule, own = forecast.claim.rule, limits(forecast.claim.rule)
    signs = {"lower": ">" if forecast.claim.comparator else ">=", "upper": "<="}
    asked = ", ".join(f"{signs[limit.side]} {limit.threshold:g}" for limit in own)
    return [
        forecast.claim.name,
        f"gain {asked}" if forecast.claim.comparator else asked or f"errors <= {rule['max_errors']}",
        f"{forecast.n:,}",
        f"{forecast.clusters:,}",
        "" if forecast.best is None else number(forecast.best, own[0].threshold),
        "" if forecast.true is None else f"{forecast.true:g}",
        "" if forecast.power is None else f"{forecast.power:.0%}",
        f"{forecast.needed:,}" if forecast.needed else "never" if own and forecast.power is not None else "",
    ]


def _stated(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name.strip() and math.isfinite(float(value)):
            return name.strip(), float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"`{text}` is not a name and a number, such as sensitivity=0.92")


def _share(text: str) -> float:
    try:
        if 0 <= float(text) < 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("must be a number from 0 to below 1")
