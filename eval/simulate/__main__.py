"""Print the table of false passes and power in docs/methods.md: `python -m eval.simulate`.

Exits 1 if a default rule passes a false claim more often than alpha, by more than simulation error.
"""

import argparse
import json
import sys
from pathlib import Path

from scipy.special import bdtrc
from tabulate import tabulate

from pytest_clingate.files import write_text

from .trials import ALPHA, CASES, KINDS, Case, simulate, worst

Rates = dict[str, dict[str, float]]  # by design, then by rule

COLUMNS = {
    "Floor": ["floor"],
    "Ceiling": ["ceiling"],
    "Within": ["within"],
    "Beats": ["beats"],
    "By cluster": ["by cluster", "beats by cluster"],
    "Rows as independent": ["rows"],
    "Point estimate": ["point"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[case.name for case in CASES], metavar="ROW", help="rows to run")
    parser.add_argument("--trials", type=int, default=500, help="for each design; up to 8 times as many near alpha")
    parser.add_argument("--population", type=int, default=20_000, help="clusters that the test sets are drawn from")
    parser.add_argument("--out", type=Path, default=Path("build/simulation"), help="where each row's rates are kept")
    parser.add_argument("--resume", action="store_true", help="keep what is already in --out")
    args = parser.parse_args()

    results = {}
    for case in CASES:
        if args.only and case.name not in args.only:
            continue
        path = args.out / f"{case.name}.json"
        rates = json.loads(path.read_text(encoding="utf-8")) if args.resume and path.exists() else {}
        for design in (design for design in case.designs if design.name not in rates):
            print(f"{case.name}: {design.name}", file=sys.stderr)
            sizes = {"trials": args.trials, "most_trials": 8 * args.trials, "population": args.population}
            rates[design.name] = simulate(case, design, **sizes)
            write_text(path, json.dumps(rates))
        results[case] = rates

    headers = ["Metric", *COLUMNS, "Gap", "Power, 100 / 400 clusters"]
    print(tabulate([_row(case, rates) for case, rates in results.items()], headers, "github", disable_numparse=True))
    broken = _broken({case: rates for case, rates in results.items() if case.promised})
    print("", *broken or ["No default exceeds alpha by more than simulation error."], sep="\n")
    return 1 if broken else 0


def _row(case: Case, rates: Rates) -> list[str]:
    def highest(rules: list[str]) -> str:
        found = [each[rule] for each in rates.values() for rule in rules if rule in each]
        return f"{max(found):.3f}" if found else ""

    power = " / ".join(f"{rates[design]['power']:.2f}" for design in ("unequal", "many") if design in rates)
    name = case.name if case.promised else f"*{case.name}*"
    return [name, *map(highest, COLUMNS.values()), f"{case.gap:g}" if power else "", power]


def _broken(results: dict[Case, Rates]) -> list[str]:
    """Rates that a rule with false passes at exactly alpha would reach less than once in a thousand runs."""
    return [
        f"{case.name}, {design}: {max(KINDS, key=lambda kind: each.get(kind, 0))} passed {worst(each):.3f} of the time"
        for case, rates in results.items()
        for design, each in rates.items()
        if bdtrc(round(worst(each) * each["trials"]) - 1, each["trials"], ALPHA) < 0.001
    ]


if __name__ == "__main__":
    sys.exit(main())
