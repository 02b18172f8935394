"""Shows a result on GitHub Actions, within its limits: `python -m pytest_clingate.reports.github DIR`.

It prints annotations, adds to the job summary, and writes the text of a comment. It uses no network.
"""

import argparse
import json
import os
from collections.abc import Iterator
from pathlib import Path

from pytest_clingate.files import write_text
from pytest_clingate.plan.load import project_root
from pytest_clingate.reports import bases, markdown
from pytest_clingate.reports.folder import RESULT
from pytest_clingate.reports.record import Record

SUMMARY_BYTES = 1024 * 1024
COMMENT_BYTES = 65_000  # of 65,536 characters; the rest is for the mark by which the comment is found again
ANNOTATIONS = 10  # of each kind, in one step
_MESSAGE_LENGTH = 4000

_NO_RESULT = "# clingate FAIL: no result\n\nThe run ended before it wrote a result. See the job's log.\n"
_NOT_ACCEPTED = (
    "# clingate FAIL: the result was not accepted\n\n"
    "pytest or `clingate verify` failed, so what follows proves nothing. See the job's log.\n\n"
)


def page(record: Record | None, limit: int, *, failed: bool) -> str:
    """The summary in at most `limit` bytes. What matters most comes first, so the end is what is cut."""
    if record is None:
        return _NO_RESULT
    text = _NOT_ACCEPTED * (failed and record["verdict"] == "pass") + markdown.render(record)
    if len(text.encode()) <= limit:
        return text
    cut = "\n\n**Cut short to fit. The whole is in `summary.md`, in the run's output.**\n"
    return text.encode()[: limit - len(cut)].rpartition(b"\n")[0].decode() + cut


def annotations(record: Record, folder: str = "") -> Iterator[str]:
    """Workflow commands that mark the plans' lines. `folder` is the project's place in the repository."""
    failures = list(markdown.failures(record).items())
    listed = failures if len(failures) <= ANNOTATIONS else failures[: ANNOTATIONS - 1]
    for message, (first, *others) in listed:
        title = first["id"] + (f" and {len(others)} more" if others else "")
        yield _command("error", message, file=Path(folder, first["file"]).as_posix(), line=first["line"], title=title)
    if rest := len(failures) - len(listed):
        yield _command("error", f"{rest:,} more failures are in the job summary.", title="clingate")
    for sentence, changes in list(bases.amendments(record))[:ANNOTATIONS]:
        yield _command("warning", "\n".join([sentence, *changes]), title="A plan is amended")


def _command(kind: str, message: str, **properties: object) -> str:
    data = {"%": "%25", "\r": "%0D", "\n": "%0A"}
    in_property = str.maketrans(data | {":": "%3A", ",": "%2C"})
    listed = ",".join(f"{key}={str(value).translate(in_property)}" for key, value in properties.items())
    return f"::{kind} {listed}::{message[:_MESSAGE_LENGTH].translate(str.maketrans(data))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="a run's output")
    parser.add_argument("--comment", type=Path, metavar="FILE", help="where to write the text of a comment")
    parser.add_argument("--failed", action="store_true", help="pytest or `clingate verify` failed")
    args = parser.parse_args()
    result = args.folder / RESULT
    record = json.loads(result.read_bytes()) if result.is_file() else None
    root, workspace = project_root(Path.cwd().resolve()), Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    folder = root.relative_to(workspace).as_posix() if root.is_relative_to(workspace) else ""
    for command in annotations(record, folder) if record else ():
        print(command)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("ab") as stream:
            stream.write(page(record, SUMMARY_BYTES - stream.tell(), failed=args.failed).encode())
    if args.comment:
        write_text(args.comment, page(record, COMMENT_BYTES, failed=args.failed))


if __name__ == "__main__":
    main()
