"""Redacting notes, from Python and from a plan."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pytest_clingate.errors import ClingateError
from pytest_clingate.progress import Progress
from pytest_clingate.tiers.deid import patterns
from pytest_clingate.tiers.deid.loading import Models, load
from pytest_clingate.tiers.deid.spans import Findings, Span, mask

POLICIES = ("safe-harbor", "indirect")
LONGEST_NOTE = 10_000_000  # code points. A note is held whole, at up to 500 bytes for each of its tokens.
BATCH = 100_000  # code points


class Redaction(NamedTuple):
    """It holds no removed value. The spans' offsets are those of the original note."""

    text: str
    spans: list[Span]
    direct: float | None  # the probability that the note held a direct identifier; None from the stand-in
    indirect: float | None  # that it held indirect attributes of two or more kinds


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    first = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 20
        if size >= BATCH or end == len(texts):
            yield texts[first:end]
            first, size = end, 0


def _find(texts: Sequence[str], policy: str, models: Models, stand_in: bool) -> Iterator[Findings]:
    if policy not in POLICIES:
        raise ClingateError(f"The policy must be {' or '.join(POLICIES)}.")
    for number, text in enumerate(texts, 1):
        if not isinstance(text, str):
            raise ClingateError(f"Note {number:,} is {type(text).__name__}, where text is needed.")
        if len(text) > LONGEST_NOTE:
            raise ClingateError(f"Note {number:,} has more than {LONGEST_NOTE:,} characters. Split it.")
    folder, pipeline = load(models, stand_in)
    if pipeline:
        for batch in _batches(texts):
            yield from pipeline.find(batch, indirect=policy == "indirect")
        return
    if not stand_in:
        folder.require_real("Restore the folder. The stand-in misses most names, so it runs only if you ask for it.")
    if policy == "indirect":
        raise ClingateError("The stand-in cannot find indirect attributes. That policy needs the real path.")
    yield from (Findings(patterns.stand_in(text)) for text in texts)


def redact_all(
    texts: Sequence[str], *, policy: str = "safe-harbor", models: Models = None, stand_in: bool = False
) -> list[Redaction]:
    """Redact each note. Long work shows its progress on stderr."""
    if isinstance(texts, str):
        raise ClingateError("redact_all takes a list of notes. For one note, use redact.")
    texts, done = list(texts), []
    with Progress("Notes redacted", len(texts)) as progress:
        for text, found in zip(texts, _find(texts, policy, models, stand_in), strict=True):
            done.append(Redaction(mask(text, found.spans), *found))
            progress.advance()
    return done


def redact(text: str, *, policy: str = "safe-harbor", models: Models = None, stand_in: bool = False) -> Redaction:
    """Replace each identifier in a note by its type.

    >>> redact("Spoke with Marisol on 3/14/2024. Murphy's sign negative.").text
    "Spoke with [NAME] on [DATE]. Murphy's sign negative."
    """
    return redact_all([text], policy=policy, models=models, stand_in=stand_in)[0]


def predict(
    batch: Mapping[str, Sequence[Any]], models: Models = None, policy: str = "safe-harbor", stand_in: bool = False
) -> list[list[dict[str, Any]]]:
    """A plan's call. The notes are its one input, or else the input named `text`."""
    if len(batch) != 1 and "text" not in batch:
        raise ClingateError("Give the de-identifier one input: the column of notes.")
    cells = batch["text"] if "text" in batch else next(iter(batch.values()))
    texts = ["" if cell is None else str(cell) for cell in cells]
    return [[span._asdict() for span in found.spans] for found in _find(texts, policy, models, stand_in)]


def status(models: Models = None, policy: str = "safe-harbor", stand_in: bool = False) -> dict[str, str]:
    return load(models, stand_in)[0].status()


def audit(models: Models = None, policy: str = "safe-harbor", stand_in: bool = False) -> dict[str, Any]:
    return load(models, stand_in)[0].audit(policy=policy)
