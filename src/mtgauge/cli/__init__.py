"""The command line. Only this layer prints or exits."""

import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from cyclopts import App, CycloptsError, Parameter

import mtgauge
from mtgauge.cli import terminal
from mtgauge.errors import MtgaugeError

# `cli/<name>.py` defines a function of the same name, and is imported only when that command runs.
_COMMANDS = {
    "score": "Score translations.",
    "compare": "Test whether one system is really better than another.",
    "explain": "Mark the words behind each score, worst segments first.",
    "check": "Find mechanical faults, such as lost placeholders, with no model.",
    "rerank": "Select the best of several candidate translations for each source.",
    "filter": "Clean a parallel corpus: keep the pairs that translate each other.",
    "meta": "Measure how well metrics agree with human scores.",
    "train": "Train or fine-tune a learned metric on human judgements.",
    "pretrain": "Pretrain an encoder contrastively.",
    "synthesize": "Make model-labelled training data from parallel text.",
    "download": "Fetch and prepare the models, for an image or an offline machine.",
    "serve": "Keep models loaded and score over HTTP.",
}

BAD_INPUT = 2
# 128 plus the signal number, as a shell reports them.
INTERRUPTED = 130
BROKEN_PIPE = 141
TERMINATED = 143


class _Terminated(KeyboardInterrupt):
    """SIGTERM, raised as Ctrl-C is, so that context managers remove their staging files."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return the exit status. A command may return its own."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    try:
        with _raise_on_sigterm(), terminal.report_to_stderr():
            return _build_app()(tokens) or 0
    except CycloptsError as error:
        command = f" {tokens[0]}" if tokens and tokens[0] in _COMMANDS else ""
        terminal.print_message(f"error: {' '.join(str(error).split())} See 'mtgauge{command} --help'.")
    except MtgaugeError as error:
        terminal.print_message(f"error: {error}")
    except BrokenPipeError:
        # Python flushes stdout once more on exit, and would report the closed pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except OSError as error:
        location = f"{error.filename}: " if error.filename else ""
        terminal.print_message(f"error: {location}{error.strerror or error}.")
    except MemoryError:
        terminal.print_message("error: out of memory. Give fewer files at once, or give them as plain text.")
    except KeyboardInterrupt as interruption:
        terminal.print_message("interrupted")
        return TERMINATED if isinstance(interruption, _Terminated) else INTERRUPTED
    return BAD_INPUT


@contextmanager
def _raise_on_sigterm() -> Iterator[None]:
    def raise_terminated(*_: object) -> None:
        raise _Terminated

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other thread may set a handler.
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, raise_terminated))
        yield


def _build_app() -> App:
    app = App(
        name="mtgauge",
        help=mtgauge.__doc__,
        help_format="plaintext",
        version=lambda: mtgauge.__version__,
        default_parameter=Parameter(
            negative_iterable=(), show_default=lambda value: str(value) if value else None
        ),
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"mtgauge.cli.{name}:{name}", name=name, help=summary, sort_key=position)
    return app
