"""Drift without labels: a current batch, which is not locked, against a reference, which is."""
