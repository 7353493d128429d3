"""Waiting for a save that goes on in the background, as Orbax's and `torch.distributed.checkpoint.async_save` do."""

from __future__ import annotations

import glob
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Iterator

# The seconds to wait without any change in the folder, by how plain it is that a save is still running.
# Work that has outlasted that once is something else, such as a logger's thread, and is not waited for as long again.
_patience = {"plain": 600.0, "likely": 30.0, "possible": 2.0}
_AFTER_GIVING_UP = {"plain": 2.0, "likely": 2.0, "possible": 0.0}
_POLL_SECONDS = 0.01


class _Program:
    """A process that a save has started, seen as a thread is."""

    daemon = False

    def __init__(self, process: subprocess.Popen[Any]) -> None:
        self._process = process

    def is_alive(self) -> bool:
        return self._process.poll() is None


@contextmanager
def _created(kind: Any) -> Iterator[list[Any]]:
    """The instances of a class that are made inside the block."""
    instances: list[Any] = []
    create = kind.__init__

    def track(instance: Any, *args: Any, **options: Any) -> None:
        create(instance, *args, **options)
        instances.append(instance)

    kind.__init__ = track
    try:
        yield instances
    finally:
        kind.__init__ = create


def run_to_its_end(save: Callable[[], Any], folder: str) -> Any:
    """Call `save`, and wait for the threads, processes and futures that it starts. Raise what one of them raises."""
    failures: list[Any] = []
    before = _running()
    report_failure = threading.excepthook

    def on_failure(failure: Any) -> None:
        if failure.thread not in before and failure.exc_type is not SystemExit:
            failures.append(failure.exc_value)
        report_failure(failure)

    threading.excepthook = on_failure
    try:
        with _created(Future) as futures, _created(subprocess.Popen) as processes:
            returned = save()
        unseen = [future for future in futures if future is returned or not future.done()]
        wait_until_written(folder, unseen, (_running() - before) | set(map(_Program, processes)))
    finally:
        threading.excepthook = report_failure
    failures += [future.exception() for future in unseen if future.done() and not future.cancelled()]
    for error in filter(None, failures):
        raise error
    return returned


def wait_until_written(folder: str, futures: list[Future[Any]], workers: set[Any]) -> None:
    sizes, changed = _sizes(folder), time.monotonic()
    while evidence := _evidence(folder, sizes, futures, workers):
        if time.monotonic() - changed >= _patience[evidence]:
            if evidence != "possible":
                print(f"tunelet: {folder} no longer changes, so it counts as saved, although a thread runs on")
            _patience[evidence] = _AFTER_GIVING_UP[evidence]
            return
        time.sleep(_POLL_SECONDS)
        latest = _sizes(folder)
        if latest != sizes:
            sizes, changed = latest, time.monotonic()


def _evidence(folder: str, sizes: dict[str, int], futures: list[Future[Any]], workers: set[Any]) -> str | None:
    alive = [worker for worker in workers if worker.is_alive()]
    if not all(future.done() for future in futures) or not all(worker.daemon for worker in alive):
        return "likely" if any(sizes.values()) else "plain"
    if threading.active_count() == 1 and not alive:
        return None
    if _has_open_file(folder):
        return "likely"
    is_unfinished = not any(sizes.values()) or any(path.endswith((".tmp", ".part")) for path in sizes)
    return "possible" if alive or is_unfinished else None


def _running() -> set[Any]:
    """The threads and child processes. Those of an executor outlive their work, which its futures stand for."""
    children = sys.modules["multiprocessing"].active_children() if "multiprocessing" in sys.modules else []
    found = {*threading.enumerate(), *children}
    found -= set(getattr(sys.modules.get("concurrent.futures.thread"), "_threads_queues", ()))
    for manager in list(getattr(sys.modules.get("concurrent.futures.process"), "_threads_wakeups", ())):
        found -= {manager, *getattr(manager, "processes", {}).values()}
    return found


def _sizes(folder: str) -> dict[str, int]:
    sizes = {}
    # Orbax writes into a folder beside the one that it was given, and renames that.
    tops = [folder, *glob.glob(f"{glob.escape(folder)}.*")]
    for parent, _, names in (entry for top in tops for entry in os.walk(top)):
        for path in (os.path.join(parent, name) for name in names):
            try:
                sizes[path] = os.lstat(path).st_size
            except FileNotFoundError:
                continue  # The save has renamed it.
    return sizes


def _has_open_file(folder: str) -> bool:
    """Whether this process has a file in the folder open for writing. Only Linux tells."""
    inside = os.path.realpath(folder) + os.sep
    for _, _, names in os.walk("/proc/self/fd"):
        for link in (f"/proc/self/fd/{name}" for name in names):
            try:
                if os.readlink(link).startswith(inside) and os.lstat(link).st_mode & 0o200:
                    return True
            except FileNotFoundError:
                continue  # It has been closed.
    return False
