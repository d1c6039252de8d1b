"""Progress bars for a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from mtgauge import progress
from mtgauge.report.escape import escape_for_terminal

_BAR_DELAY_SECONDS = 1.0


@dataclass(eq=False)
class _Bar:
    description: str
    total: int | None
    completed_count: int = 0
    status: str = ""
    start_time: float = field(default_factory=time.monotonic)
    task: Any = None


class ProgressBars:
    """Rich's bars, drawn by a thread for work that has lasted a second, so quick runs never import Rich."""

    def __init__(self) -> None:
        self._open_bars: list[_Bar] = []
        self._finished = threading.Event()
        self._render_thread: threading.Thread | None = None

    @contextmanager
    def track_progress(self, description: str, total: int | None) -> Iterator[progress.Advance]:
        bar = _Bar(description, total)

        def advance(amount: int, status: str = "", /) -> None:
            bar.completed_count += amount
            bar.status = status or bar.status

        self._open_bars.append(bar)
        if self._render_thread is None:
            self._finished.clear()
            self._render_thread = threading.Thread(target=self._render_bars, daemon=True)
            self._render_thread.start()
        try:
            yield advance
        finally:
            self._open_bars.remove(bar)
            if not self._open_bars and self._render_thread:
                self._finished.set()
                self._render_thread.join()
                self._render_thread = None

    def _render_bars(self) -> None:
        if self._finished.wait(_BAR_DELAY_SECONDS):
            return
        from rich import progress as rich
        from rich.console import Console

        with rich.Progress(
            rich.TextColumn("{task.description}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeRemainingColumn(),
            rich.TextColumn("{task.fields[status]}", markup=False),
            console=Console(file=sys.stderr),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as display:
            while not self._finished.wait(0.1):
                self._update_bars(display)

    def _update_bars(self, display: Any) -> None:
        latest_start_time = time.monotonic() - _BAR_DELAY_SECONDS
        bars = [bar for bar in list(self._open_bars) if bar.start_time <= latest_start_time]
        for task in set(display.task_ids) - {bar.task for bar in bars}:
            display.remove_task(task)
        for bar in bars:
            if bar.task is None:
                bar.task = display.add_task(escape_for_terminal(bar.description), total=bar.total, status="")
            # An outer bar at zero adds no information to the inner one.
            visible = bar.completed_count > 0 or bar is bars[-1]
            status = escape_for_terminal(bar.status)
            display.update(bar.task, completed=bar.completed_count, status=status, visible=visible)
        display.refresh()
