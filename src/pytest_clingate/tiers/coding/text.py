"""The one way that terms and verbatims are normalised."""

import re
import unicodedata

WORD = re.compile(r"[^\W_]+")
# Signs that change the meaning: "HIV+" is not "HIV-", and "?stroke" is not "stroke".
_KEY = re.compile(r"[^\W_]+|[^\w\s.,;:()\[\]{}'\"’‘“”/\\!*–—-]|-(?![^\W_])|(?<![^\W_])-")
_ACCENT = re.compile("[\u0300-\u036f]")


def clean(text: str) -> str:
    """Lower case, single spaces and no accents, so that none of these can change a result."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.encode(errors="replace").decode()).upper().casefold()
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return " ".join(text.lower().split())


def words(cleaned: str) -> list[str]:
    """The distinct words, in order."""
    return list(dict.fromkeys(WORD.findall(cleaned)))


def key(cleaned: str) -> str:
    """What must be equal for an exact match: the words and signs, without punctuation."""
    return " ".join(_KEY.findall(cleaned))
