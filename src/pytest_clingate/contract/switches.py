"""The settings that keep model runtimes offline and silent."""

import os

SWITCHES = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TRANSFORMERS_OFFLINE": "1",
}


def go_offline() -> None:
    """Set the switches. Runtimes read them when they are imported, so call this first."""
    os.environ.update(SWITCHES)
