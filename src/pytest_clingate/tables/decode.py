"""Bytes to text."""

from pytest_clingate.errors import ClingateError

# A table has too little prose to tell the other code pages from this one, so those must be named.
LIKELY = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(data: bytes, encoding: str | None = None) -> str:
    """The text of a file, without its byte-order mark. The error is a clause: the caller adds which file."""
    try:
        if encoding or b"\0" not in data[:2]:  # UTF-16 with no mark is also valid UTF-8
            return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ClingateError(f"`encoding` names no known text encoding: {encoding!r}") from None
    except UnicodeError:
        pass
    if encoding:
        raise ClingateError(f"it is not valid {encoding}, which `encoding` says it is")
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=LIKELY, threshold=0.1).best()
    if best is None:
        raise ClingateError("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8, or set `encoding`")
    return str(best).removeprefix("\ufeff")
