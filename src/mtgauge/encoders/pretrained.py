"""Loads through Transformers, with errors that name the cause."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import transformers

from mtgauge.encoders.hub import is_hub_name
from mtgauge.errors import ModelError


def load_pretrained(load: Callable[..., Any], name: str, **options: Any) -> Any:
    """Call `load`, such as a `from_pretrained`, with `name`: a directory or a hub name."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    path = Path(name).expanduser()
    # Transformers also accepts hub names without an owner, such as t5-small.
    if not (path.exists() or is_hub_name(name) or path.name == name):
        raise ModelError(
            f"{name}: there is no such directory. Check the path, or run the step that writes it."
        )
    try:
        return load(str(path) if path.exists() else name, **options)
    except (OSError, ValueError) as error:
        prefix = "" if path.exists() else "there is no such directory. As a hub name: "
        raise ModelError(
            f"cannot load {name}: {prefix}{error}\nCheck the name and the connection."
        ) from error


def load_pretrained_tokenizer(name: str) -> Any:
    tokenizer = load_pretrained(transformers.AutoTokenizer.from_pretrained, name)
    # Given only a model's config, Transformers makes a tokeniser that reads every word as unknown.
    if len(tokenizer.get_vocab().keys() - set(tokenizer.all_special_tokens)) <= 1:
        raise ModelError(f"{name} has no tokeniser. Add its files to the directory, or check the connection.")
    return tokenizer
