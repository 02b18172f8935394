"""Holds a change to an earlier commit: to the plans locked there, and to the predictions of its system."""
