"""Tier 1: patterns for the Safe Harbor identifiers that have a form or follow a label.

Every repeat is bounded, or can start only once in a run of like characters, so time is linear in the text's length.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pytest_clingate.tiers.deid.spans import Span, merge

# One character for one, so that offsets hold: the dashes, spaces and apostrophes that word processors put in.
LOOK_ALIKES = {"-": "‐‑‒–−", " ": "\u00a0\u2007\u2009\u202f", "'": "’‘ʼ`"}

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
DAY = r"(?:3[01]|[12]\d|0?[1-9])"
NTH = rf"{DAY}(?:st|nd|rd|th)?"
YEAR = r"(?:19|20)\d\d"
NUMBER = r"(?=\d)(?<!\d)(?<!\d[./-])"  # at the first digit of a number, and not inside a longer one
END = r"(?![./-]?\d)"
NO_UNIT = r"(?! ?(?:mg|mcg|ml|units?|iu|g|cc|kg|k?cal|%)(?![a-z]))"
OLD = r"(?:9\d|1[01]\d|ninety(?:[- ](?:one|two|three|four|five|six|seven|eight|nine))?)"
YEARS_OLD = r"(?:(?:years?|yrs?)[ -](?:old|of age)|y/?o[mf]?\b|y\.o\b)"
OCTET = r"(?:25[0-5]|2[0-4]\d|[01]?\d?\d)"
LABEL_END = r"(?:[ .]{0,2}(?:number|num|no|id)\b)?(?: is| was)?[\s.:#=*\"-]{0,6}"
CODE = r"(?P<value>(?=[a-z-]{0,12}\d)[a-z\d](?:[a-z\d]|[-/_](?=[a-z\d])){3,40}+)" + NO_UNIT
NOT_INITIALS = r"M\.D|[AP]\.M|U\.[SK]|I\.V|P\.O|D\.O"
PROPER = r"[A-ZÀ-Þ](?:'[A-Z])?[a-zß-ž]{1,20}(?:-?[A-Z][a-zß-ž]{1,20})?"


class Rule(NamedTuple):
    type: str
    firm: bool  # the form or label settles it, so no later tier may leave the match readable
    regex: re.Pattern[str]


def _rule(kind: str, source: str, *, firm: bool = False, cased: bool = False) -> Rule:
    return Rule(kind, firm, re.compile(source, 0 if cased else re.IGNORECASE))


RULES = (
    _rule("EMAIL", r"(?<![\w.+%-])\w[\w.+%'-]{0,63}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,6}", firm=True),
    _rule("URL", r"(?=[hfw])\b(?:(?:https?|ftp)://|www\.)(?:[.,;:!?)\]']{0,3}+[^\s<>\".,;:!?)\]'])++", firm=True),
    _rule("URL", r"(?<![\w@./-])(?:[\w-]{2,40}+\.){1,4}(?:com|org|net|edu|gov|co\.uk|nhs\.uk)\b(?:[/.?=&-]\w++)*+"),
    _rule("IP", rf"{NUMBER}{OCTET}(?:\.{OCTET}){{3}}(?!\.?\d)", firm=True),
    _rule(
        "IP", r"(?<![\w:])[\da-f]{4}(?:(?::[\da-f]{1,4}){7}|(?::[\da-f]{1,4}){0,5}:(?::[\da-f]{1,4}){1,6})\b", firm=True
    ),
    _rule("SSN", rf"{NUMBER}\d{{3}}-\d\d-\d{{4}}{END}", firm=True),
    _rule("SSN", rf"(?=s)\b(?:ssn|ss#|social security){LABEL_END}(?P<value>\d{{3}} ?\d\d ?\d{{4}})\b", firm=True),
    _rule(
        "PHONE",
        r"(?=[\d(+])(?<!\d)(?<!\d[.-])(?:\+?1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]?|\d{3}[.-]\d{3}[.-]|\d{3} \d{3}-)\d{4}"
        rf"{END}(?:,? ?(?:x|ext\.?|extension) ?\d{{1,5}}\b)?",
        firm=True,
    ),
    _rule("PHONE", r"(?=[+0])(?<![\w.,/-])(?:\+\d{1,3}(?: ?\(0\))?|0\d{1,4})(?:[ -]?\d){8,11}\b"),
    _rule("PHONE", rf"{NUMBER}(?:\d{{3}} \d{{3}} |[2-9]\d\d-)\d{{4}}{END}{NO_UNIT}"),
    _rule(
        "DATE",
        rf"{NUMBER}(?:{YEAR}([/.-]){DAY}\1{DAY}|{DAY}([/.-]){DAY}\2{YEAR})(?!\d)"
        rf"|{NUMBER}{NTH}(?: of |[ /-]?){MONTH}(?:\.?,? |[/-]?){YEAR}(?!\d)",
        firm=True,
    ),
    _rule("DATE", rf"(?=[adfjmnos])\b{MONTH}\.? {NTH}(?:, ?| )(?:{YEAR}|'\d\d)(?!\d)", firm=True),
    _rule(
        "DATE",
        rf"{NUMBER}(?:{DAY}([/.-]){DAY}\1\d\d|{DAY}/{YEAR}|{DAY}-?{MONTH}-?\d\d|{NTH} (?:of )?{MONTH}\b){END}{NO_UNIT}",
    ),
    _rule("DATE", rf"(?=[adfjmnos])\b{MONTH}\.?,? (?:(?:of )?{YEAR}|{NTH}|'\d\d)\b{END}{NO_UNIT}"),
    _rule(
        "AGE",
        rf"(?=[19n])(?<![\w.])(?P<value>{OLD})[ -]?{YEARS_OLD}",
        firm=True,
    ),
    _rule("DATE", r"(?:January|February|April|June|July|August|September|October|November|December)\b", cased=True),
    _rule("AGE", rf"(?=a)\bage(?:d| of)?[ :=]{{1,3}}(?P<value>{OLD})\b(?! ?(?:days|weeks|months|hours))", firm=True),
    _rule("AGE", r"(?=[19])(?<![\w.])(?P<value>9\d|10\d)/?[MF]\b", cased=True),
    _rule(
        "AGE", rf"(?=[ht])\b(?:(?:his|her) (?:early |mid-?|late )?|turn(?:ed|s|ing) )(?P<value>90s|nineties|{OLD})\b"
    ),
    _rule("MRN", rf"(?=m)\b(?:mrn|mr ?#|medical record){LABEL_END}(?<![a-z]-)(?<![a-z]){CODE}", firm=True),
    _rule(
        "ID",
        r"(?=[abcdilmnpsv])\b(?:id|account|acct|policy|member|claim|serial|licen[cs]e|certificate|accession|npi|dea|vin"
        rf"|nhs|passport|plate|beneficiary)\b{LABEL_END}{CODE}",
    ),
    _rule("ID", r"(?<![\w.-])(?:[a-z]{1,5}-?){0,2}(?:\d{1,4}-){0,2}\d{6,40}+(?:-?[a-z\d]{1,12}+){0,4}\b" + NO_UNIT),
    _rule(
        "LOCATION",
        rf"{NUMBER}\d{{1,5}} (?:[NSEW]\.? )?(?:{PROPER} ){{1,3}}(?:Street|St|Avenue|Ave|Road|Rd|Lane|Ln|Drive|Boulevard"
        rf"|Blvd|Court|Way|Place|Terrace)\b(?:\.?,? (?:Apt|Suite|Unit)\.? \w{{1,5}})?"
        rf"(?:(?:, {PROPER}(?: {PROPER})?), [A-Z]{{2}} \d{{5}}(?:-\d{{4}})?)?",
        cased=True,
    ),
    _rule("LOCATION", r"(?=[zp])\b(?:zip(?: code)?|postal code)[ :]{1,3}(?P<value>\d{4,6}(?:-\d{3,4})?)\b", firm=True),
    _rule("LOCATION", r"(?=[A-Z])\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b", cased=True),
    _rule(
        "LOCATION",
        rf"(?=[A-Z])\b(?!The )(?:St\.? )?(?:{PROPER}(?:'s)? ){{1,3}}"
        r"(?:Hospital|Medical Cent(?:er|re)|Infirmary|County)\b",
        cased=True,
    ),
    _rule("NAME", rf"(?=[DMP])\b(?:Dr|Mrs?|Ms|Miss|Prof)\.? (?:[A-Z]\. )?{PROPER}(?: {PROPER})?", cased=True),
    _rule("NAME", rf"(?:Name|name|Patient): ?(?P<value>{PROPER},? (?:[A-Z]\. )?{PROPER})", cased=True),
    _rule("INITIALS", rf"(?=[A-Z])(?<![\w.])(?!{NOT_INITIALS})(?:[A-Z]\.){{2,3}}(?!\w)", cased=True),
)


def plain(text: str) -> str:
    """The text with ASCII in place of look-alike punctuation."""
    if not text.isascii():
        for replacement, characters in LOOK_ALIKES.items():
            for character in characters:
                text = text.replace(character, replacement)
    return text


def matches(text: str) -> Iterator[tuple[int, int, int]]:
    """Start, end and index in RULES of every match in `plain` text."""
    for index, rule in enumerate(RULES):
        group = rule.regex.groupindex.get("value", 0)
        for match in rule.regex.finditer(text):
            yield *match.span(group), index


def stand_in(text: str) -> list[Span]:
    """Every match. The two probabilities are fixed guesses, and were never calibrated."""
    found = ((start, end, RULES[index]) for start, end, index in matches(plain(text)))
    return merge(Span(start, end, rule.type, 0.99 if rule.firm else 0.9) for start, end, rule in found)
