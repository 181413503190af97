"""One writer at a time. Neither kind of lock outlives a killed run for long."""

import contextlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator

import filelock
from pyarrow import fs

from kingmaker.pipelines.base.errors import KingmakerError

LOCK = "_lock"
LEASE_S = 60.0


@contextlib.contextmanager
def locked(filesystem: fs.FileSystem, root: str) -> Iterator[Callable[[], None]]:
    """Gives a check that raises if the lock has been lost."""
    if isinstance(filesystem, fs.LocalFileSystem):
        try:
            lock = filelock.FileLock(f"{root}/{LOCK}").acquire(timeout=0)
        except filelock.Timeout:
            raise _busy(root) from None
        with lock:
            yield lambda: None
    else:
        with _leased(filesystem, root) as check:
            yield check


@contextlib.contextmanager
def _leased(filesystem: fs.FileSystem, root: str) -> Iterator[Callable[[], None]]:
    """An object store has no locks. Each run writes a lease, then looks for others: of two, at least one sees both."""
    folder = f"{root}/{LOCK}"
    own = f"{folder}/{uuid.uuid4().hex}"
    renewed, done = time.monotonic(), threading.Event()

    def renew() -> None:
        nonlocal renewed
        while not done.wait(LEASE_S / 6):
            with contextlib.suppress(OSError):
                filesystem.open_output_stream(own).close()
                if time.monotonic() - renewed <= LEASE_S / 2:  # else it has lapsed for good
                    renewed = time.monotonic()

    def check() -> None:
        if time.monotonic() - renewed > LEASE_S / 2:
            raise KingmakerError(f"this run could not renew its lease on {root}, and stops; run it again")

    filesystem.create_dir(folder)
    filesystem.open_output_stream(own).close()
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        # Both times are the store's, so the clocks here need not agree with it.
        leases = {info.path: info.mtime.timestamp() for info in filesystem.get_file_info(fs.FileSelector(folder))}
        now = leases.pop(own)
        if any(now - written < LEASE_S for written in leases.values()):
            raise _busy(root, f", or for {LEASE_S:.0f} s if it was killed")
        for stale in leases:
            filesystem.delete_file(stale)
        yield check
    finally:
        done.set()
        renewer.join()
        with contextlib.suppress(OSError):
            filesystem.delete_file(own)


def _busy(root: str, otherwise: str = "") -> KingmakerError:
    return KingmakerError(f"another run is writing to {root}; wait for it to end{otherwise}")
