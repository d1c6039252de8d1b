"""Thread-level parallelism."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from mtgauge.errors import OptionError


def get_thread_count() -> int:
    """Return `MTGAUGE_THREADS`, or else the number of cores that this process may use."""
    if setting := os.environ.get("MTGAUGE_THREADS"):
        if not setting.isdecimal() or not int(setting):
            raise OptionError(f"MTGAUGE_THREADS is {setting!r}. Set it to a number of threads, such as 4.")
        return int(setting)
    return os.process_cpu_count() or 1


def map_in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """`map` with one thread per core. An exception cancels the items that have not started."""
    pool = ThreadPoolExecutor(get_thread_count())
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)
