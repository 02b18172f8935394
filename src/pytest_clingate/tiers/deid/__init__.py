"""The de-identification assist. `predict`, `status` and `audit` are its entry points for plans."""

from pytest_clingate.tiers.deid.redactor import Redaction, audit, predict, redact, redact_all, status
from pytest_clingate.tiers.deid.spans import Span

__all__ = ["Redaction", "Span", "audit", "predict", "redact", "redact_all", "status"]
