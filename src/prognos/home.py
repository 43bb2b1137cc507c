"""Where things that outlast a study are kept."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("PROGNOS_HOME") or "~/.prognos").expanduser()
