"""Off-the-shelf ways to pick a term, for comparison. Each gives the row of the nearest term for every verbatim."""

import numpy as np
from rapidfuzz import fuzz, process
from sklearn.feature_extraction.text import TfidfVectorizer

from pytest_clingate.tiers.coding import cache
from pytest_clingate.tiers.coding.encoder import Encoder
from pytest_clingate.tiers.coding.folder import PINNED, default_encoder
from pytest_clingate.tiers.coding.index import Index

ENCODER_DIGEST = "".join(digest for _, digest in PINNED.values())


def blocks(items):
    return (items[start : start + 256] for start in range(0, len(items), 256))


def dictionary_vectors(encoder, dictionary):
    """From the coder's cache, since they are the same vectors."""
    return Index(dictionary, lambda terms: cache.term_vectors(encoder, ENCODER_DIGEST, terms)).vectors


def by_rapidfuzz(dictionary, history, verbatims):
    terms = [*dictionary.terms, *history]
    return [process.extractOne(verbatim, terms, scorer=fuzz.token_sort_ratio)[2] for verbatim in verbatims]


def by_trigrams(dictionary, history, verbatims):
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    terms = vectorizer.fit_transform([*dictionary.terms, *history]).T.tocsr()
    return np.concatenate([(vectorizer.transform(each) @ terms).toarray().argmax(axis=1) for each in blocks(verbatims)])


def by_cosine(dictionary, history, verbatims):
    encoder = Encoder(default_encoder())
    terms = np.vstack([dictionary_vectors(encoder, dictionary), encoder.encode(history)])
    return np.concatenate([(each @ terms.T).argmax(axis=1) for each in blocks(encoder.encode(verbatims))])


BASELINES = {"rapidfuzz": by_rapidfuzz, "Trigram TF-IDF": by_trigrams, "MiniLM cosine": by_cosine}
