"""What `install` or the launcher has set up in this process, for the drop-in to follow."""

settings: str | None = None
"""What was installed, as JSON."""
