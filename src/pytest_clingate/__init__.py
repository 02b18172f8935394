"""Locked, cluster-aware quality gates for clinical machine learning."""

__version__ = "0.1.0"
