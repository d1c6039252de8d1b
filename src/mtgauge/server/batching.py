"""Queues each metric's blocks, and scores those of concurrent requests in one batch."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from mtgauge.data.arrays import FloatArray
from mtgauge.data.segments import Segments
from mtgauge.metrics.registry import MetricSpec
from mtgauge.scoring.rows import NEURAL_BLOCK_ROWS
from mtgauge.server.worker import Worker


@dataclass(frozen=True, slots=True)
class _Job:
    block: Segments
    future: Future[FloatArray] = field(default_factory=Future)


class Batcher:
    """One metric's queue and thread. A batch consists of the blocks that arrived during the previous one."""

    def __init__(self, metric_spec: MetricSpec) -> None:
        """Load the metric's models: in a `Worker` if it runs an encoder, or else in this process."""
        self.metric_spec = metric_spec
        self._worker = Worker(metric_spec.metric) if metric_spec.metric.uses_encoder else None
        if not self._worker:
            metric_spec.metric.load_models()
        self._queue: list[_Job] = []
        self._lock = threading.Lock()
        self._thread = ThreadPoolExecutor(1, "batcher")

    def submit_block(self, block: Segments) -> Future[FloatArray]:
        """Cancelling the future drops the block. A worker stops a batch whose blocks are all cancelled."""
        job = _Job(block)
        with self._lock:
            self._queue = [queued for queued in self._queue if not queued.future.cancelled()]
            self._queue.append(job)
        self._thread.submit(lambda: self._score_batch(self._pop_batch()))
        return job.future

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._worker:
            self._worker.close()

    def _pop_batch(self) -> list[_Job]:
        """Return the oldest job, and later ones with the same config up to `NEURAL_BLOCK_ROWS` rows."""
        batch: list[_Job] = []
        row_count = 0
        with self._lock:
            jobs, self._queue = self._queue, []
            for job in jobs:
                is_too_large = row_count + len(job.block) > NEURAL_BLOCK_ROWS
                if batch and (is_too_large or job.block.config != batch[0].block.config):
                    self._queue.append(job)
                elif not job.future.cancelled():
                    batch.append(job)
                    row_count += len(job.block)
        return batch

    def _score_batch(self, batch: Sequence[_Job]) -> None:
        def is_cancelled() -> bool:
            return all(job.future.cancelled() for job in batch)

        if is_cancelled():
            return
        try:
            block = _concatenate_blocks([job.block for job in batch])
            if self._worker:
                rows = self._worker.compute_statistics(block, is_cancelled)
            else:
                rows = self.metric_spec.metric.compute_statistics(block)
        except Exception as error:
            if len(batch) == 1:
                with suppress(InvalidStateError):  # The job was cancelled.
                    batch[0].future.set_exception(error)
            else:
                # One client's text must neither fail another's request nor be quoted in its error.
                for job in batch:
                    self._score_batch([job])
        else:
            boundaries = np.cumsum([len(job.block) for job in batch])[:-1]
            for job, job_rows in zip(batch, np.split(rows, boundaries), strict=True):
                with suppress(InvalidStateError):
                    job.future.set_result(job_rows)


@contextmanager
def open_batchers(metric_specs: Sequence[MetricSpec]) -> Iterator[dict[str, Batcher]]:
    """Yield a batcher for each metric, by its key."""
    with ExitStack() as stack:
        yield {spec.key: stack.enter_context(closing(Batcher(spec))) for spec in metric_specs}


def _concatenate_blocks(blocks: Sequence[Segments]) -> Segments:
    return Segments(
        [text for block in blocks for text in block.hypotheses],
        [texts for block in blocks for texts in block.references],
        [text for block in blocks for text in block.sources],
        blocks[0].config,
    )
