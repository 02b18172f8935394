"""Train the proposer in NumPy: summed embeddings, residual convolutions of width three, and a softmax."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from pytest_clingate.progress import Progress
from pytest_clingate.tiers.deid.lexicon import FEATURES, FIRST_ROW
from pytest_clingate.tiers.deid.proposer import KINDS, STEPS

HIDDEN = 128
TAGS = 1 + 2 * len(KINDS)
ROWS = sum(FEATURES.values())
SMOOTHING, DROPOUT = 0.002, 0.1

Weights = dict[str, np.ndarray]
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]  # features, whether each token is real, tags


def initial(rng: np.random.Generator) -> Weights:
    weights = {"embedding": rng.normal(0, 0.03, (ROWS, HIDDEN)), "out": rng.normal(0, 0.05, (HIDDEN, TAGS))}
    weights["out_bias"] = np.zeros(TAGS)
    for layer in range(len(STEPS)):
        weights[f"kernel{layer}"] = rng.normal(0, (3 * HIDDEN) ** -0.5, (3, HIDDEN, HIDDEN))
        weights[f"bias{layer}"] = np.zeros(HIDDEN)
    return {name: values.astype(np.float32) for name, values in weights.items()}


def gradients(weights: Weights, batch: Batch, rng: np.random.Generator) -> Weights:
    """Of the mean cross-entropy, with dropout on the embeddings."""
    features, real, tags = batch
    rows, mask = features + FIRST_ROW, real[:, None].astype(np.float32)
    starts = np.arange(0, rows.size + 1, rows.shape[1])
    chosen = sparse.csr_array((np.ones(rows.size, np.float32), rows.ravel(), starts), (len(rows), ROWS))
    kept = (rng.random((len(rows), HIDDEN), np.float32) >= DROPOUT) * (mask / np.float32(1 - DROPOUT))
    hidden, layers = chosen @ weights["embedding"] * kept, []
    for layer, step in enumerate(STEPS):
        left, centre, right = weights[f"kernel{layer}"]
        total = hidden @ centre + weights[f"bias{layer}"]
        total[step:] += hidden[:-step] @ left
        total[:-step] += hidden[step:] @ right
        active = (total > 0) & real[:, None]
        layers.append((hidden, active))
        hidden = hidden + total * active

    scores = hidden @ weights["out"] + weights["out_bias"]
    error = np.exp(scores - scores.max(axis=1, keepdims=True))
    error = error / error.sum(axis=1, keepdims=True) - SMOOTHING / TAGS
    error[np.arange(len(tags)), tags] -= 1 - SMOOTHING
    error *= mask / mask.sum()

    found = {"out": hidden.T @ error, "out_bias": error.sum(axis=0)}
    back = error @ weights["out"].T
    for layer, step in reversed(list(enumerate(STEPS))):
        left, centre, right = weights[f"kernel{layer}"]
        hidden, active = layers[layer]
        total = back * active
        found[f"bias{layer}"] = total.sum(axis=0)
        found[f"kernel{layer}"] = np.stack(
            [hidden[:-step].T @ total[step:], hidden.T @ total, hidden[step:].T @ total[:-step]]
        )
        back += total @ centre.T
        back[:-step] += total[step:] @ left.T
        back[step:] += total[:-step] @ right.T
    return found | {"embedding": chosen.T @ (back * kept)}


def train(batches: Iterator[Batch], steps: int, rng: np.random.Generator) -> Weights:
    """AdamW, with a short warm-up and then a straight descent to nothing."""
    weights = initial(rng)
    means = {name: np.zeros_like(values) for name, values in weights.items()}
    squares = {name: np.zeros_like(values) for name, values in weights.items()}
    with Progress("Training the proposer", steps) as progress:
        for step in range(steps):
            rate = 0.004 * min((step + 1) / 100, 1 - step / steps)
            for name, gradient in gradients(weights, next(batches), rng).items():
                gradient += np.float32(1e-12)  # keeps the moments of unused rows clear of slow subnormal numbers
                means[name] += 0.1 * (gradient - means[name])
                squares[name] += 0.01 * (gradient * gradient - squares[name])
                weights[name] *= 1 - 0.1 * rate
                weights[name] -= rate * means[name] / (np.sqrt(squares[name]) + 1e-5)
            progress.advance()
    return weights
