"""The one way that terms and verbatims are normalised."""

import re
import unicodedata

WORD = re.compile(r"[^\W_]+")
# Signs that change the meaning: "HIV+" is not "HIV-", and "?stroke" is not "stroke".
_KEY = re.compile(r"[^\W_]+|[^\w\s.,;:()\[\]{}'\"/\\!*-]|-(?![^\W_])|(?<![^\W_])-")
_UNSEEN = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\u2060\ufeff]")  # accents, and marks with no width
_PLAIN = str.maketrans("’‘“”‐–—−", "''\"\"----")


def clean(text: str) -> str:
    """Lower case, single spaces, plain quotes and no accents, so that none of these can change a result."""
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.encode(errors="replace").decode()).upper().casefold()
        text = _UNSEEN.sub("", unicodedata.normalize("NFKD", text)).translate(_PLAIN)
    return " ".join(text.lower().replace("\0", " ").split())


def words(cleaned: str) -> list[str]:
    """The distinct words, in order."""
    return list(dict.fromkeys(WORD.findall(cleaned)))


def key(cleaned: str) -> str:
    """What must be equal for an exact match: the words and signs, without punctuation."""
    return " ".join(_KEY.findall(cleaned))
