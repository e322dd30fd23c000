"""What `install` or the launcher has set up in this process, for the drop-in to follow."""

from typing import Any

settings: str | None = None
"""What was installed, as JSON."""
outlets: dict[str, Any] = {}
"""Where the launcher wants to hear of sessions: its "report", "metrics" and "journal"."""
