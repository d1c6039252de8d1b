"""An adapter for the sacreBLEU tokenisers that need a dictionary or a model: MeCab and spBLEU."""

import threading
from collections.abc import Sequence

from mtgauge.errors import MissingExtraError, ModelError, require_extra
from mtgauge.metrics.lexical.packing import PackedArray
from mtgauge.metrics.lexical.tokenisers import tokenise_whitespace


class SacrebleuTokeniser:
    def __init__(self, name: str) -> None:
        purpose = f"the {name} tokeniser"
        with require_extra("tokenizers", purpose):
            from sacrebleu import BLEU
        try:
            self._tokenise = BLEU(tokenize=name).tokenizer
        except (ImportError, RuntimeError) as error:
            raise MissingExtraError(
                f"{purpose} could not start ({' '.join(str(error).split())}). "
                "In mtgauge's source directory, run: pip install '.[tokenizers]'"
            ) from error
        # sacreBLEU exits on a certificate error.
        except (OSError, SystemExit) as error:
            raise ModelError(
                f"sacreBLEU could not fetch or read the model of {purpose}: {error}. Check the network, or "
                "copy the model into ~/.sacrebleu/models (or $SACREBLEU/models)."
            ) from error
        self.version: str = self._tokenise.signature()
        # A MeCab tagger is not thread-safe.
        self._lock = threading.Lock()

    def __call__(self, texts: Sequence[str]) -> PackedArray:
        with self._lock:
            return tokenise_whitespace([self._tokenise(text.rstrip()) for text in texts])
