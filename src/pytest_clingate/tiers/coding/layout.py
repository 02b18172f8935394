"""The tiers of a models folder, their files, and the features that the re-ranker is trained on. It loads no runtime."""

from pytest_clingate.contract import Tier

ENCODER, MODEL, TOKENIZER = "encoder", "model.onnx", "tokenizer.json"
ENCODER_FILES = (f"{ENCODER}/{MODEL}", f"{ENCODER}/{TOKENIZER}")
AFFIRMED = "affirmed.npz"
TREES, WEIGHTS = "reranker.json", "weights.npz"
CALIBRATION, OUTCOMES = "calibration.json", "outcomes.npz"

SCORES = ("fused", "cosine", "projected", "lexical", "fused_preferred", "fused_mean", "synonyms")
# These also enter as their distance behind the best of the shortlist.
COMPARED = (
    *SCORES[:4],
    *("projected_among_seen", "sorted_ratio", "said_covered", "named_covered", "both_covered", "both_by_meaning"),
    *("named_likelihood", "named_likelihood_mean", "said_likelihood", "named_in_context", "said_in_context"),
)
ALONE = (
    *SCORES[4:],
    *("ratio", "said_same", "said_meaning", "said_spelling", "named_same", "named_meaning", "named_spelling"),
    *("said_worst", "named_worst", "said_missed", "named_missed", "said_early", "said_last", "named_first"),
    *("named_last", "said_salient", "said_with_parent", "remainders", "named_words", "named_mass", "said_words"),
    *("respelled", "vote", "family_vote", "group_vote", "central", "typical", "distinct", "is_parent", "parent_gain"),
)
FEATURES = (*COMPARED, *(f"{name}_behind" for name in COMPARED), *ALONE)
TREE_FEATURES = (*FEATURES, "linear", "pairs", "linear_behind", "pairs_behind")

TIERS = {
    "matches": Tier(rules="pytest_clingate.tiers.coding.matches:Matches.find"),
    "retrieval": Tier(artifacts=ENCODER_FILES, runtimes=["onnxruntime", "tokenizers"], gated_by="reranker"),
    "affirmed": Tier(artifacts=[AFFIRMED], needs=["retrieval"], fitted_for=ENCODER_FILES),
    "reranker": Tier(artifacts=[TREES, WEIGHTS], runtimes=["rapidfuzz"], features=TREE_FEATURES, needs=["retrieval"]),
    "calibration": Tier(artifacts=[CALIBRATION, OUTCOMES], fitted_for=[*ENCODER_FILES, AFFIRMED, TREES, WEIGHTS]),
}
