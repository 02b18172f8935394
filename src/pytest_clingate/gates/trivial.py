"""Systems that know nothing. A plan that passes one of them proves little."""

from collections.abc import Iterator

import numpy as np

from pytest_clingate.gates.run import PlanRun
from pytest_clingate.metrics import Outcomes, binary_outcomes
from pytest_clingate.plan.model import certainty


def systems(run: PlanRun) -> Iterator[tuple[str, Outcomes]]:
    cohort, system = run.cohort, run.plan.system
    if run.plan.task == "binary":
        threshold = float(system.threshold or 0) / certainty(system.scale)
        threshold = threshold if 0 < threshold < 1 else 0.5
        for name, score in (("flag all", 1.0), ("flag none", 0.0), ("constant score", float(cohort.events.mean()))):
            yield name, binary_outcomes(cohort.cluster, cohort.events, np.full(len(cohort), score), threshold)
    elif run.plan.task == "coding":
        sets = run.scorer.candidates or [[]] * len(cohort)
        abstentions = [{"codes": [], "probability": 0.0, "status": "review", "scores": [0] * len(s)} for s in sets]
        yield "abstain", run.outcomes_of(system, abstentions)
    else:
        whole = [[{"start": 0, "end": len(text), "type": "", "probability": 1.0}] * bool(text) for text in cohort.texts]
        yield "redact all", run.outcomes_of(system, whole)
        yield "redact none", run.outcomes_of(system, [[] for _ in whole])
