"""Completed blocks of a neural run, stored until the run ends so that a rerun can skip them."""

import json
import logging
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import compress
from operator import not_
from pathlib import Path
from typing import Any

from mtgauge.data.segments import Segments
from mtgauge.metrics.registry import MetricSpec
from mtgauge.progress import track_progress

logger = logging.getLogger(__name__)

_MINIMUM_SAVED_ROWS = 200
_EXPIRY_SECONDS = 30 * 24 * 3600


class Checkpoints:
    """A block is named by a hash of its texts and the metric's signature. No text is stored."""

    def __init__(self, enabled: bool) -> None:
        self._is_enabled = enabled
        self._paths: list[Path] = []
        self._has_resumed = False

    def compute_blocks[T](
        self,
        metric_spec: MetricSpec,
        blocks: Sequence[Segments],
        compute_results: Callable[[MetricSpec, Sequence[Segments]], Iterator[T]],
        decode_json: Callable[[Any], T],
    ) -> list[T]:
        """Return each block's result: decoded from its checkpoint, or else computed and saved."""
        paths = [self._get_path(metric_spec, block, decode_json.__name__) for block in blocks]
        saved = [self._read_block(path) if path else None for path in paths]
        computed = compute_results(metric_spec, list(compress(blocks, map(not_, saved))))
        results = []
        with track_progress(metric_spec.name, sum(map(len, blocks))) as advance:
            for block, path, content in zip(blocks, paths, saved, strict=True):
                results.append(decode_json(json.loads(content)) if content else next(computed))
                if path and not content and self._is_enabled:
                    self._write_block(path, results[-1])
                advance(len(block))
        return results

    def delete_blocks(self) -> None:
        """Delete the checkpoints of this run, which has completed, and the expired ones of other runs."""
        with suppress(OSError):
            for path in self._paths:
                path.unlink(missing_ok=True)
            for path in self._paths[0].parent.glob("*.json") if self._paths else ():
                if path.stat().st_mtime < time.time() - _EXPIRY_SECONDS:
                    path.unlink()

    def _get_path(self, metric_spec: MetricSpec, block: Segments, result_type: str) -> Path | None:
        """Return the path of `block`'s result, or None if recomputing it is cheap."""
        if not (self._is_enabled and metric_spec.metric.is_neural and len(block) >= _MINIMUM_SAVED_ROWS):
            return None
        import hashlib

        from mtgauge.storage import get_cache_directory

        texts = [*block.hypotheses, *block.references, *block.sources, *block.inline_codes]
        # The order in a set's repr differs between processes.
        units = [unit and (unit.plural_form, sorted(unit.flags)) for unit in block.units]
        identity = ascii([result_type, metric_spec.build_signature(block.config), block.config, texts, units])
        digest = hashlib.sha256(identity.encode()).hexdigest()
        self._paths.append(get_cache_directory() / "resume" / f"{digest}.json")
        return self._paths[-1]

    def _read_block(self, path: Path) -> bytes | None:
        try:
            checksum, _, content = path.read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != b"%d" % zlib.crc32(content):
            logger.warning("%s is damaged, so its segments are scored again.", path)
            return None
        if not self._has_resumed:
            logger.info("Resuming an interrupted run: its finished segments are not scored again.")
            self._has_resumed = True
        return content

    def _write_block(self, path: Path, result: object) -> None:
        from mtgauge.storage import write_atomically

        content = json.dumps(result, default=_encode_json).encode()
        try:
            with write_atomically(path) as staged:
                staged.write_bytes(b"%d\n%s" % (zlib.crc32(content), content))
        except OSError as error:
            # A read-only cache is normal in a container image, and the scores do not depend on it.
            logger.warning("This run cannot be resumed if it is interrupted: %s", error)
            self._is_enabled = False


def _encode_json(value: Any) -> Any:
    """Convert a dataclass, or a NumPy array or scalar."""
    return value.tolist() if hasattr(value, "tolist") else astuple(value)
