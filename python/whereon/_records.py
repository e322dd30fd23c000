"""The JSON objects that the core gives, with their fields as attributes."""

import json
from typing import Any

from . import _core


class Fields(dict[str, Any]):
    """An object inside a record: a dict whose keys are attributes too."""

    def __getattr__(self, field: str) -> Any:
        if field not in self:
            raise AttributeError(field)
        return self[field]


class Record:
    """A plan, a model's header, or what a tool found."""

    def __init__(self, text: str) -> None:
        self._text = text

    def to_json(self) -> str:
        return self._text

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(self._text)
        return fields

    def __getitem__(self, field: str) -> Any:
        return self.to_dict()[field]

    def __getattr__(self, field: str) -> Any:
        if field.startswith("_") or field not in (
            fields := json.loads(self._text, object_hook=Fields)
        ):
            raise AttributeError(field)
        return fields[field]

    def __repr__(self) -> str:
        return f"<whereon.Record {self._text}>"


class Report(Record):
    """What happened; the manual's reference describes each field."""

    def summary(self) -> str:
        return _core.summary_line(self._text)

    def __str__(self) -> str:
        """What the command prints."""
        return _core.summary(self._text).rstrip()

    def __repr__(self) -> str:
        return f"<whereon.Report {self.summary()}>"
