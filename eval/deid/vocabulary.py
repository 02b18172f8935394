"""Build the lexicon from the list packages."""

import gzip
import json
import re
from collections import Counter
from importlib.metadata import distribution
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from pytest_clingate.tiers.deid import lexicon
from pytest_clingate.tiers.deid.lexicon import LISTED, Lexicon

from . import generate, lists
from .grammar import sections

UNSEEN = -20.0  # log probability of a spelling that is not among the million commonest


def _table(name: str) -> Any:
    path = distribution("spacy-lookups-data").locate_file(f"spacy_lookups_data/data/en_{name}.json.gz")
    with gzip.open(str(path)) as stream:
        return json.load(stream)


def _keys(phrases: Any) -> list[str]:
    return [key.decode() for key in lexicon.fold(re.findall(r"[^\W\d_]+", " ".join(phrases))) if key.isalpha()]


def _usage(extra: set[str]) -> dict[str, dict[str, int]]:
    """Frequency, capitalisation, word class and Brown cluster, from spaCy's tables of English."""
    probability, cluster = _table("lexeme_prob"), _table("lexeme_cluster")
    number = {value: at for at, value in enumerate(sorted(set(cluster.values())))}
    common = {word.lower() for word, p in probability.items() if p > -18.2 and re.fullmatch("[A-Za-z]{1,20}", word)}
    classes = [set(words) for _, words in sorted(_table("lemma_index").items())]
    lemma = _table("lemma_lookup")
    found: dict[str, dict[str, int]] = {name: {} for name in LISTED}
    for word in common | extra:
        lower, title, upper = (probability.get(form, UNSEEN) for form in (word, word.capitalize(), word.upper()))
        if max(lower, title, upper) > UNSEEN:
            found["frequency"][word] = int(np.clip(lower - UNSEEN + 1, 1, 15))
            found["title_share"][word] = int(np.clip((title - lower) * 1.5 + 9, 1, 15))
            found["upper_share"][word] = int(np.clip((upper - max(lower, title)) / 1.5 + 5, 1, 7))
        for prefix, form in (("", word), ("title_", word.capitalize())):
            if path := cluster.get(form):
                found[f"{prefix}cluster"][word] = number[path]
                found[f"{prefix}parent"][word] = 1 + path % 256
        forms = {word, lemma.get(word)}
        found["part_of_speech"][word] = sum(bool(forms & words) << bit for bit, words in enumerate(classes))
    return found


def _membership() -> dict[str, dict[str, int]]:
    """Which lists hold each word. A higher number is stronger evidence."""
    found = {}
    for feature, kind in (("given", "first"), ("family", "last")):
        locales = lists.people(kind)
        counts = Counter(key for names in locales.values() for key in set(_keys(names)))
        found[feature] = {key: min(count, 2) for key, count in counts.items()}
        found[feature] |= dict.fromkeys(_keys(locales["en_US"] + locales["en_GB"]), 3)
    places: dict[str, int] = dict.fromkeys(_keys(lists.regions()["county"]), 1)
    for name, country, size in lists.cities():
        english, keys = country in ("US", "GB", "CA", "AU", "IE"), _keys([name])
        if english or size > 30_000:
            level = 1 + (size > 200_000) if len(keys) > 1 else 3 + english + 2 * (size > 200_000)
            places |= {key: max(level, places.get(key, 0)) for key in keys}
    regions = lists.regions()
    found["place"] = places | dict.fromkeys(
        _keys(name for name in regions["state"] + regions["country"] if " " not in name), 7
    )
    for kind in ("drug", "disease"):
        terms = lists.terms(kind)
        counts = Counter(_keys(terms))
        found[kind] = {key: 1 + (count > 8) for key, count in counts.items() if count > 1 or kind == "disease"}
        found[kind] |= dict.fromkeys(_keys(term for term in terms if term.isalpha()), 3)
    return found


def _cues() -> dict[str, int]:
    """The marks, and the commonest words of the word files and the training phrases."""
    files = [sections(file) for file in ("identifiers.txt", "clinical.txt")]
    files += [generate.phrases("train", file) for file in ("phrases_identifying.txt", "phrases_clean.txt")]
    lines = (re.sub(r"\{[^}]*\}|\\.", " ", line) for file in files for lines in file.values() for line in lines)
    words = [word for word, _ in Counter(_keys(lines)).most_common(LISTED["cue"] - 33)]
    return {word: 1 + at for at, word in enumerate([*"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", *words])}


def _gram_weights(keys: np.ndarray, column: dict[str, np.ndarray]) -> np.ndarray:
    """What the spelling of a word says of it, for the words that no list holds."""
    name = (column["given"] > 0) | (column["family"] > 0)
    medical = ~name & ((column["drug"] == 3) | (column["disease"] > 0)) & (column["frequency"] < 7)
    english = ~medical & (column["part_of_speech"] > 0) & (column["title_share"] < 9) & (column["frequency"] > 2)
    weights = []
    for positive, negative in ((name & ~english, english | medical), (medical, english | name)):
        chosen = positive | negative
        buckets = lexicon.grams(keys[chosen])
        rows = np.arange(0, buckets.size + 1, buckets.shape[1])
        counts = sparse.csr_array(
            (1.0 * (buckets > 0).ravel(), buckets.ravel().astype(np.int32), rows.astype(np.int32)),
            (len(buckets), lexicon.GRAM_BUCKETS),
        )
        model = LogisticRegression(C=0.05, fit_intercept=False, class_weight="balanced", max_iter=200)
        weights.append(model.fit(counts, positive[chosen]).coef_[0])
    return np.clip(np.round(np.array(weights) * 32), -127, 127).astype(np.int8)


def build() -> Lexicon:
    listed = _membership() | {"cue": _cues()}
    found = _usage({word for words in listed.values() for word in words}) | listed
    words = sorted({word for words in found.values() for word in words})
    keys = lexicon.fold(words)
    column = {name: np.array([found[name].get(word, 0) for word in words], np.uint16) for name in LISTED}
    plain = (column["title_share"] < 9) & (np.strings.str_len(keys) > 4)
    often_typed = plain & ((column["frequency"] > 7) | (column["cue"] > 0) | (column["disease"] > 1))
    near = np.unique(lexicon.deletions(keys[often_typed]))
    return Lexicon(keys, np.array(list(column.values())), _gram_weights(keys, column), near)
