"""`clingate train`."""

import argparse
from pathlib import Path

from pytest_clingate.cli.coding_options import add_shared, reading
from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers.coding import set_policy, train
from pytest_clingate.tiers.coding.calibration import PLAIN, WITH_HISTORY


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", nargs="?", type=Path, metavar="TABLE", help="leave it out to change only --precision or --withhold")
    add("--dictionary", type=Path, metavar="D", help="a table of terms, or a MedDRA ASCII folder")
    add("--out", required=True, type=Path, metavar="DIR", help="the models folder to write")
    add("--encoder", type=Path, metavar="DIR", help="another sentence encoder: model.onnx and tokenizer.json")
    add("--split", default="split", metavar="COLUMN", help="train, calibration or test; default: split, if it is there")
    add_shared(parser)


def run(args: argparse.Namespace) -> int:
    policy = {"precision": args.precision, "withhold": args.withhold}
    if args.table and args.dictionary:
        columns = {"verbatim_column": args.verbatim, "code_column": args.gold_code, "split_column": args.split}
        calibration = train(
            args.table,
            args.dictionary,
            args.out,
            search=args.search or "exact",
            encoder=args.encoder,
            reading=reading(args),
            **columns,
            **policy,
        )
        rows = calibration.rows
        print(
            f"Trained on {rows['training']:,} distinct rows, calibrated on {rows['calibration']:,}, wrote {args.out}."
        )
    elif any((args.table, args.dictionary, args.encoder, args.search)) or all(each is None for each in policy.values()):
        raise ClingateError("To train, give TABLE and --dictionary. Without them, give only --precision or --withhold.")
    else:
        calibration = set_policy(args.out, **policy)
    for use, label in ((PLAIN, "Without a history"), (WITH_HISTORY, "With a history")):
        threshold, precision = calibration.thresholds[use], f"a precision of {calibration.precision:g}"
        if threshold is None:
            print(f"{label}, no threshold proves {precision}, so only matches will be auto-coded.")
        else:
            print(f"{label}, the threshold {threshold:g} proves {precision}.")
    print(f"Withheld: {', '.join(calibration.withheld) or 'nothing'}.")
    return 0
