"""Runs one metric in a child process, so that it holds neither the server's GIL nor its CPU priority."""

import logging
import multiprocessing
import os
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from types import SimpleNamespace
from typing import Any

from mtgauge import progress
from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import Segments
from mtgauge.errors import ModelError
from mtgauge.metrics.base import Metric

_NICENESS = 10
_POLL_INTERVAL_SECONDS = 0.05
_CANCEL = None


class Worker:
    """The constructor returns once the child has loaded the models. Call it from one thread at a time."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._start_process()

    def compute_statistics(self, block: Segments, is_cancelled: Callable[[], bool]) -> FloatArray:
        """Raise `CancelledError` at the metric's next progress report once `is_cancelled()` is true."""
        if not self._process.is_alive():
            self._start_process()
        with suppress(OSError):  # `_receive_result` reports a dead child.
            self._connection.send(block)
            while not self._connection.poll(_POLL_INTERVAL_SECONDS):
                if is_cancelled():
                    self._connection.send(_CANCEL)
                    break
        return self._receive_result()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def _start_process(self) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would inherit locks without their threads.
        self._connection, child_end = context.Pipe()
        self._process = context.Process(target=_run_child, args=(self._metric, child_end), daemon=True)
        with child_end:
            self._process.start()
        self._receive_result()

    def _receive_result(self) -> Any:
        try:
            while isinstance(message := self._connection.recv(), logging.LogRecord):
                logging.getLogger(message.name).handle(message)
        except (EOFError, OSError) as error:
            self._process.join()
            raise ModelError(
                f"the model's process exited with status {self._process.exitcode}. "
                "If memory ran out, send a smaller request; the next one restarts the process."
            ) from error
        if isinstance(message, Exception):
            raise message
        return message


def _run_child(metric: Metric, connection: Connection) -> None:
    def raise_if_cancelled(amount: int, status: str = "", /) -> None:
        if connection.poll():  # Also true if the server has exited.
            raise CancelledError

    # A signal to the process group must not stop this process while the server drains its open requests.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # While loading, it aborts a download.
    if sys.platform != "win32":
        os.nice(_NICENESS)
    logging.getLogger("mtgauge").addHandler(QueueHandler(SimpleNamespace(put_nowait=connection.send)))
    progress.display.set(lambda description, total: nullcontext(raise_if_cancelled))
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        connection.send(error := _call_or_catch(metric.load_models))
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        while not error:
            if (block := connection.recv()) is not _CANCEL:
                connection.send(_call_or_catch(metric.compute_statistics, block))


def _call_or_catch(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        error.add_note(traceback.format_exc())  # Pickling drops the traceback.
        return error
