"""The socket to the runner, and keeping it and the signal handlers out of forked children."""

from __future__ import annotations

import json
import os
import signal
import socket

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict

    Message = Dict[str, Any]

_LEFT_TO_THE_RUNNER = (signal.SIGINT, signal.SIGTERM)


class Channel:
    def __init__(self, path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        self._descriptor = connection.detach()
        self._lines = open(self._descriptor, "rb", closefd=False)  # noqa: SIM115
        self.forked = False
        os.register_at_fork(after_in_child=self._close_in_child)

    def _close_in_child(self) -> None:
        # A child that kept the socket open would hide the host's death from the runner.
        if not self.forked:
            self.forked = True
            os.close(self._descriptor)

    def receive(self) -> Message | None:
        """The next request, or None once the runner has gone."""
        try:
            line = self._lines.readline()
        except ConnectionError:
            return None
        request: Message | None = json.loads(line.decode()) if line.endswith(b"\n") else None
        return request

    def send(self, message: Message) -> None:
        self.send_line(json.dumps(message).encode())

    def send_line(self, line: bytes) -> None:
        if self.forked:
            # A forked child has continued past the end of the trainable's method. The parent answers.
            raise SystemExit(0)
        rest = line + b"\n"
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except ConnectionError:
            pass  # The next `receive` finds it closed.


def ignore_termination() -> None:
    """Ignore SIGINT and SIGTERM in this process only: a pool of workers ends its children with them."""

    def ignore(_number: int, _frame: object) -> None:
        """Unlike SIG_IGN, a handler is not inherited by programs that the trainable starts."""

    def block() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, _LEFT_TO_THE_RUNNER)

    def unblock() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _LEFT_TO_THE_RUNNER)

    def restore() -> None:
        for number in _LEFT_TO_THE_RUNNER:
            if signal.getsignal(number) is ignore:
                signal.signal(number, signal.SIG_DFL)
        unblock()

    for number in _LEFT_TO_THE_RUNNER:
        signal.signal(number, ignore)
    # Blocked during the fork, so that a signal sent to a new child is not lost to `ignore`.
    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=restore)
