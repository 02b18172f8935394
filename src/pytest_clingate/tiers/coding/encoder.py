"""Sentence vectors from an ONNX encoder."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pytest_clingate.errors import ClingateError, import_extra
from pytest_clingate.tiers.coding.arrays import unit
from pytest_clingate.tiers.coding.layout import MODEL, TOKENIZER

MAX_TOKENS = 64
BATCH_TOKENS = 512


def threads() -> int:
    """The runtimes' thread count: OMP_NUM_THREADS where it is set, else 0, which lets them choose."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() else 0


class Encoder:
    """A folder with `model.onnx` and `tokenizer.json`. Token states are mean-pooled, unless the model pools them."""

    def __init__(self, folder: Path) -> None:
        runtime, tokenizers = import_extra("onnxruntime", "tiers"), import_extra("tokenizers", "tiers")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = runtime.InferenceSession(str(folder / MODEL), options, ["CPUExecutionProvider"])
            self._inputs = [item.name for item in self._session.get_inputs()]
            outputs = [item.name for item in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self.width = self._run([self._tokenizer.encode("a").ids]).shape[1]
        except Exception as error:  # onnxruntime's exceptions share no other base
            raise ClingateError(
                f"The sentence encoder does not load ({type(error).__name__}). "
                f"{MODEL} must turn the ids from {TOKENIZER} into vectors. `clingate fetch` downloads ours."
            ) from error

    def encode(self, texts: Sequence[str], advance: Callable[[int], None] = lambda _: None) -> np.ndarray:
        """Unit vectors. Only texts of one length share a batch: padding costs time and would move the vectors."""
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        vectors = np.empty((len(tokens), self.width), np.float32)
        for length, rows in by_length.items():
            size = BATCH_TOKENS // length
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                vectors[batch] = self._run([tokens[row] for row in batch])
                advance(len(batch))
        return vectors

    def knows(self, word: str) -> bool:
        """Whether the word is whole in the encoder's vocabulary, which a misspelling seldom is."""
        return len(self._tokenizer.encode(word, add_special_tokens=False).ids) == 1

    def _run(self, tokens: list[list[int]]) -> np.ndarray:
        ids = np.array(tokens, np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run([self._output], {name: feed[name] for name in self._inputs})
        return unit(states.sum(axis=1) if states.ndim == 3 else states)
