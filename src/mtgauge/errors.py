"""The exception classes. Every message names the cause and the remedy, so it can be shown unchanged."""

from collections.abc import Iterator
from contextlib import contextmanager


class MtgaugeError(Exception):
    """The base class of errors caused by the input or the environment, rather than by a bug."""


class InputError(MtgaugeError, ValueError):
    """Text, a file or a table cannot be used as given."""


class OptionError(MtgaugeError, ValueError):
    """An unknown metric, a bad option or language code, or a signature that cannot be reproduced."""


class UnsupportedTextError(InputError):
    """One metric cannot read this text. Other metrics still can."""


class ModelError(MtgaugeError):
    """A model cannot be fetched, prepared or loaded."""


class MissingExtraError(MtgaugeError, ImportError):
    """A feature needs an optional dependency that is not installed."""


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Wrap the imports of an optional dependency, so that its absence names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {error.name}, which is not installed. "
            f"In mtgauge's source directory, run: pip install '.[{extra}]'"
        ) from error
