"""Progress reporting. The library reports to `display`, which shows nothing unless a caller sets it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Protocol


class Advance(Protocol):
    def __call__(self, amount: int, status: str = "", /) -> None:
        """Count `amount` more units as completed. `status` is shown beside the bar, such as a loss."""


Display = Callable[[str, int | None], AbstractContextManager[Advance]]
display: ContextVar[Display] = ContextVar("display", default=lambda *_: nullcontext(lambda *_: None))


def track_progress(description: str, total: int | None) -> AbstractContextManager[Advance]:
    """Open a bar of `total` units (None if unknown). Bars may nest."""
    return display.get()(description, total)
