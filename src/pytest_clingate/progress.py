"""Progress of long work, on stderr. It shows a fixed label and counts, never data."""

import sys
import time

QUIET_SECONDS = 2.0  # work that ends sooner prints nothing
LOG_SECONDS = 10.0  # between lines where stderr is a log and a line cannot be rewritten


class Progress:
    """Use as `with Progress("Coding", total) as progress: ... progress.advance(n)`."""

    def __init__(self, label: str, total: int) -> None:
        self.label, self.total, self.done = label, total, 0
        self._due = time.monotonic() + QUIET_SECONDS
        self._shown = False

    def advance(self, count: int = 1) -> None:
        self.done += count
        if time.monotonic() >= self._due and self.done < self.total:
            self._show(last=False)

    def _show(self, *, last: bool) -> None:
        live = sys.stderr.isatty()
        end = "\r" if live and not last else "\n"
        print(f"{self.label}: {self.done:,} of {self.total:,}", end=end, file=sys.stderr, flush=True)
        self._shown = True
        self._due = time.monotonic() + (0.2 if live else LOG_SECONDS)

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            self._show(last=True)
