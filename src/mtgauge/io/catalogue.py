"""Named test sets, from sacreBLEU's catalogue and cache."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.error import URLError

from mtgauge.errors import InputError, OptionError, require_extra
from mtgauge.io.pair_files import PairFiles, select_pairs
from mtgauge.io.text import read_lines

# sacreBLEU's field for each label. Before WMT21 the domain is called genre.
_LABEL_FIELDS = {"docid": "doc", "genre": "domain", "domain": "domain", "origlang": "origlang"}


class NamedTestSet:
    """sacreBLEU downloads a test set on first use, into $SACREBLEU or ~/.sacrebleu."""

    def __init__(self, name: str) -> None:
        with require_extra("test-sets", "--test-set"):
            from sacrebleu.dataset import DATASETS
            from sacrebleu.utils import SACREBLEU_DIR
        self._name = next((key for key in DATASETS if key.lower() == name.lower()), name)
        if self._name not in DATASETS:
            raise OptionError(
                f"--test-set {name}: sacreBLEU has no such test set. Choose from {', '.join(DATASETS)}."
            )
        self._dataset: Any = DATASETS[self._name]
        self._directory = Path(SACREBLEU_DIR, self._name)

    def find_pair(self, lang: str) -> str:
        """Return the catalogue's spelling of the pair that `lang` names."""
        first, *others = select_pairs(self._name, list(self._dataset.langpairs), [lang])
        if others:
            raise OptionError(
                f"in {self._name}, {lang} could be {first} or {others[0]}. Give the whole pair with -l."
            )
        return first

    def complete_pair(self, files: PairFiles, lp: str) -> PairFiles:
        """Return `files` with the test set's source, labels and default references for `lp`."""
        try:
            paths, references = self._dataset.get_files(lp), self._dataset.get_reference_files(lp)
        except URLError as error:
            raise InputError(
                f"{self._name} is not in sacreBLEU's cache, {self._directory}, and cannot be downloaded from "
                f"{self._dataset.data[0]}: {error.reason}. Connect to the network, or copy that directory "
                "from a machine that has it. The variable SACREBLEU sets the cache's location."
            ) from None
        # sacreBLEU raises bare Exceptions and failed assertions, and exits after logging a wrong checksum.
        except (Exception, SystemExit) as error:
            cause = "the download is not valid" if isinstance(error, SystemExit) else str(error).rstrip(".")
            raise InputError(
                f"sacreBLEU cannot prepare {self._name} {lp}: {cause}. If its cache is incomplete, delete "
                f"{self._directory} and try again."
            ) from None
        if not references:
            raise InputError(
                f"sacreBLEU names no default reference for {self._name} {lp}. Give its files with -r and -s."
            )
        fields = {path.rpartition(f".{lp}.")[2]: path for path in paths}
        labels = {
            label: list(read_lines(fields[name])) for name, label in _LABEL_FIELDS.items() if name in fields
        }
        return replace(files, references=references, source=fields["src"], labels=labels)
