"""The de-identification assist."""
