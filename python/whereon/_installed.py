"""What `install` or the launcher has set up in this process, for the drop-in to follow."""

import os
import time
from typing import Any

from ._records import Report

settings: str | None = None
"""What was installed, as JSON."""
reports_folder: str | None = None


def note(session: Any, report: Report) -> None:
    """Leaves a session's latest report for the launcher, which may be another process."""
    if reports_folder is None:
        return
    names = vars(session).setdefault("_whereon_notes", {})  # a child keeps its parent's report
    name = names.setdefault(os.getpid(), f"{time.time_ns():020}-{os.getpid()}")
    path = os.path.join(reports_folder, name)
    try:
        with open(path + ".tmp", "w", encoding="utf-8") as file:
            file.write(report.to_json())
        os.replace(path + ".tmp", path + ".json")
    except FileNotFoundError:
        pass  # this worker has outlived the launcher
