"""The notices of consecutive chunks, merged."""

from collections.abc import Iterable
from dataclasses import replace

from mtgauge.data.notices import Notice


class NoticeLog:
    """Merges notices that differ only in `lines`."""

    def __init__(self) -> None:
        self._lines: dict[Notice, set[int]] = {}

    def add_notices(self, notices: Iterable[Notice], line_offset: int = 0) -> None:
        for notice in notices:
            lines = self._lines.setdefault(replace(notice, lines=()), set())
            lines.update(line_offset + line for line in notice.lines)

    def list_notices(self) -> list[Notice]:
        return [replace(notice, lines=tuple(sorted(lines))) for notice, lines in self._lines.items()]
