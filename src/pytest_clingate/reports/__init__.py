"""The result record, and everything that is rendered from it."""
