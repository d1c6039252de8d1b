"""Standard error: messages, log records and progress."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mtgauge import progress
from mtgauge.cli.progress_bars import ProgressBars
from mtgauge.data.notices import Notice
from mtgauge.report.escape import escape_for_terminal

_LOG_INTERVAL_SECONDS = 30.0


def print_message(message: str) -> None:
    print("mtgauge:", "\n".join(map(escape_for_terminal, message.split("\n"))), file=sys.stderr, flush=True)


def print_notices(notices: Iterable[Notice]) -> None:
    for notice in notices:
        print_message(f"notice: {notice}")


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def report_to_stderr() -> Iterator[None]:
    """Show the library's log and progress while the block runs."""
    logger, handler = logging.getLogger("mtgauge"), _LogHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    token = progress.display.set(ProgressBars().track_progress if sys.stderr.isatty() else _log_progress)
    try:
        yield
    finally:
        progress.display.reset(token)
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def _log_progress(description: str, total: int | None) -> Iterator[progress.Advance]:
    """Print a progress line every `_LOG_INTERVAL_SECONDS`, for a stderr that is no terminal."""
    completed_count, last_logged = 0, time.monotonic()

    def advance(amount: int, status: str = "", /) -> None:
        nonlocal completed_count, last_logged
        completed_count += amount
        if time.monotonic() - last_logged >= _LOG_INTERVAL_SECONDS and completed_count != total:
            last_logged = time.monotonic()
            out_of = f" of {total:,}" if total else ""
            print_message(f"{description}: {completed_count:,}{out_of} {status}".rstrip())

    yield advance
