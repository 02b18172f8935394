"""Outcomes and a rule to a verdict."""
