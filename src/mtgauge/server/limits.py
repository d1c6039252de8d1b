"""Limits on the size of a request, and on the number and total size of open requests."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    request_bytes: int = 32 << 20
    request_segments: int = 50_000
    open_requests: int = 256
    open_bytes: int = 256 << 20
    upload_timeout_seconds: float = 120


class Reservation:
    """One open request's entry in a pool. `open_requests` and `open_bytes` apply to each pool separately."""

    def __init__(self, limits: Limits) -> None:
        self.byte_count = 0
        self._limits = limits
        self._pool: set[Reservation] = set()

    def acquire(self, pool: set[Reservation], byte_count: int) -> None:
        """Move to `pool` with a size of `byte_count`, or raise an HTTP error and change nothing."""
        limits, others = self._limits, pool - {self}
        if byte_count > limits.request_bytes:
            raise HTTPException(413, f"a request holds at most {limits.request_bytes:,} bytes. Split it.")
        total_bytes = byte_count + sum(other.byte_count for other in others)
        if len(others) >= limits.open_requests or total_bytes > limits.open_bytes:
            raise HTTPException(429, "the server is full. Try again shortly.", {"Retry-After": "1"})
        self.release()
        self._pool, self.byte_count = pool, byte_count
        pool.add(self)

    def release(self) -> None:
        self._pool.discard(self)
