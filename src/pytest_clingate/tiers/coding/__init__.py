"""The coding assist: three dictionary terms for each adverse-event verbatim, auto-coded only where that is proven.

`load`, `train` and `fetch` are for people. `predict`, `status` and `audit` are for plans, and take `load`'s keywords.
"""

from typing import Any

from pytest_clingate import contract
from pytest_clingate.errors import ClingateError
from pytest_clingate.tiers.coding.coder import Coder
from pytest_clingate.tiers.coding.decision import Proposal
from pytest_clingate.tiers.coding.folder import ARTIFACTS, fetch
from pytest_clingate.tiers.coding.layout import TIERS
from pytest_clingate.tiers.coding.loading import has, load, locate
from pytest_clingate.tiers.coding.training import set_policy, train

__all__ = ["Coder", "Proposal", "audit", "fetch", "load", "predict", "set_policy", "status", "train"]


def predict(batch: dict[str, list[Any]], **keywords: Any) -> list[dict[str, Any]]:
    """The verbatims are the batch's one input, whatever its name. A sibling plan adds `candidates`."""
    inputs = [column for name, column in batch.items() if name != "candidates"]
    if len(inputs) != 1:
        raise ClingateError("The coder takes one input: the column of verbatims.")
    coder = load(**keywords)
    outputs = [each._asdict() for each in coder.code(inputs[0])]
    if "candidates" in batch:
        for output, scores in zip(outputs, coder.score(inputs[0], batch["candidates"]), strict=True):
            output["scores"] = scores
    return outputs


def audit(**keywords: Any) -> dict[str, Any]:
    """It also answers for a folder whose artifacts are absent, on which `predict` stops."""
    if not keywords.get("stand_in") and not has(keywords.get("models"), ARTIFACTS):
        folder, elsewhere = locate(keywords.get("models"))
        return contract.load(folder, TIERS, elsewhere=elsewhere).audit()
    return load(**keywords).audit


def status(**keywords: Any) -> dict[str, str]:
    return {name: tier["mode"] for name, tier in audit(**keywords)["tiers"].items()}
