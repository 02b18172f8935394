"""English wordings which say that an event did not happen, or that a verbatim is not one present event."""

import re

from pytest_clingate.tiers.coding.text import WORD

_WORDINGS = {
    "negated": r"""
        no | not | nor | none | never | neither | nil | nothing | nope | without | w/o | zero | \w+n't | cannot
        | (?:do|does|did|is|was|were|has|have|had|are)nt | den(?:y|ys|ies|ied|ying|ial) | neg | negative | free | non
        | absence\ of | (?<=.)absent | absent(?=:) | rul(?:e|es|ed|ing)\W*out | r/o | exclud\w+ | refut\w+ | disprov\w+
        | unremarkable | wnl | afebrile | asymptomatic | false | in\ error | (?<!than\ )(?<!outside\ )(?<!above\ )
          (?<!below\ )(?<!of\ )normal
    """,
    "historical": r"""
        history | hx | h/o | pmh | fh | fhx | previous(?:ly)? | prior | past | former(?:ly)? | ago | childhood | old
        | used\ to | pre\W?existing | status\ post | s/p | family | mother | father | sister | brother | wife | husband
        | (?:in|since)\ (?:19|20)\d\d
    """,
    "uncertain": r"""
        possibl[ey] | probabl[ey] | suspect\w* | suspici\w+ | query | questionable | maybe | perhaps | might | may
        | likely | unlikely | presumed | unconfirmed | doubt\w* | risk | prophyla\w+ | prevent\w* | screening | if
        | vs | versus | differential | concern\w* | worr\w+\ about | fear\ of
    """,
    "two events": r"and | or | with | plus | also | then | but | followed\ by | as\ well\ as | due\ to | causing",
}
_SIGNS = {
    "negated": r"| \(-\) | (?<!\w)-ve\b | -$ | [:=]\ ?[0n]$ | [ø∅]",
    "uncertain": r"| \?",
    "two events": "| [,;/&+]",
}
CUES = {kind: re.compile(rf"\b(?:{each})\b {_SIGNS.get(kind, '')}", re.VERBOSE) for kind, each in _WORDINGS.items()}
BLOCKING = ("negated", "historical", "uncertain")  # "and" or a comma is often part of one event, so it is only weighed


def unexplained(text: str, term: str) -> list[str]:
    """The kinds of cue in a verbatim that are not part of the term, as "without" is of "migraine without aura"."""
    return [kind for kind, cue in CUES.items() if any(not _in_term(found, term) for found in cue.finditer(text))]


def _in_term(cue: re.Match[str], term: str) -> bool:
    """The cue must govern the same word in both: "without migraine" is not explained by "migraine without aura"."""
    after, before = WORD.search(cue.string, cue.end()), WORD.findall(cue.string, 0, cue.start())
    start = cue.start() if after or not before else cue.string.rindex(before[-1], 0, cue.start())
    phrase = cue.string[start : after.end() if after else cue.end()]
    return (
        re.search(rf"(?<![^\W_]){re.escape(phrase)}(?![^\W_])" if cue[0][0].isalnum() else re.escape(phrase), term)
        is not None
    )
