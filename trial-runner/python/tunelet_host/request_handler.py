"""The host's side of the conversation with the runner."""

from __future__ import annotations

import io
import os
import signal
import sys
from time import perf_counter

from . import checkpoints, errors, results, wandb_runs
from .channel import Channel, ignore_termination
from .loader import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message
    from .classes import ClassDriver
    from .functions import FunctionDriver

PROTOCOL_VERSION = 1
RESCUE_FILE = ".tunelet-rescue.json"
# A thread that the trainable left running must not keep the process, and so the GPU, for ever.
EXIT_SECONDS = 30
# The host starts no step ahead later than this after the request, so a halt is never delayed for longer.
BURST_SECONDS = 0.002


class RequestHandler:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.driver: ClassDriver | FunctionDriver | None = None
        self._deferred: Message | None = None
        self._rescue_dir: str | None = None
        self._iteration = 0
        # The latest result, until it is saved in a checkpoint.
        self._unsaved: bytes | None = None

    def run(self, target: str) -> None:
        driver = self.driver = self._driver_for(target)
        self._channel.send({"type": "loaded", **driver.capabilities})
        while True:
            request, self._deferred = self._deferred or self._receive(), None
            if request["type"] == "step":
                reply = self._steps(driver, request.get("ahead", 0))
            elif request["type"] == "exit":
                return
            else:
                reply = self._answer(request)
            if reply is not None:
                self._send(reply)
                if reply["type"] == "declined":
                    return

    def _steps(self, driver: ClassDriver | FunctionDriver, ahead: int) -> Message | None:
        """Keep stepping while the runner allows it and steps are short. Return the last reply, not yet sent."""
        deadline = perf_counter() + BURST_SECONDS
        reply = driver.step()
        while ahead > 0 and reply is not None and perf_counter() < deadline and _is_routine(reply):
            line = results.encode({**reply, "more": True})
            if b'"$float"' in line:
                break
            self._send_result(line)
            ahead -= 1
            reply = driver.step()
        return reply

    def _driver_for(self, target: str) -> ClassDriver | FunctionDriver:
        if os.environ.pop("TUNELET_STYLE", None) == "optuna":
            from .optuna_driver import OptunaDriver

            return OptunaDriver(target, self._exchange)
        trainable = load(target)
        wandb_runs.on_imported()
        if isinstance(trainable, type):
            from .classes import ClassDriver

            return ClassDriver(trainable)
        from .functions import FunctionDriver

        return FunctionDriver(trainable, self._deliver)

    def _deliver(self, result: Message) -> bool:
        return self._exchange(result) is not None

    def _exchange(self, reply: Message) -> Message | None:
        """Serve the runner from inside a function, up to its next `step`. A request that ends the trial is deferred."""
        self._send(reply)
        while True:
            request = self._receive()
            if request["type"] == "step":
                return request
            if request["type"] not in ("save", "export"):
                self._deferred = request
                return None
            self._send(self._answer(request))

    def _answer(self, request: Message) -> Message:
        assert self.driver is not None
        if request["type"] == "start":
            self._rescue_dir, self._unsaved = request.get("rescueDir"), None
            self._iteration = request["restore"]["iteration"] if request.get("restore") else 0
            return {"type": "ok" if self.driver.start(request) else "declined"}
        if request["type"] == "save":
            return {"type": "saved", "empty": not self._save(request["dir"])}
        if request["type"] == "export":
            self.driver.export(request["dir"])
            checkpoints.open_permissions(request["dir"])
        elif request["type"] == "end":
            self._unsaved = None
            self.driver.end()
            _flush_output()
        else:
            raise ValueError(f"the runner sent an unknown request, {request['type']}")
        return {"type": "ok"}

    def _save(self, folder: str) -> bool:
        assert self.driver is not None
        try:
            self.driver.save(folder)
        finally:
            checkpoints.open_permissions(folder)
        self._unsaved = None
        return not checkpoints.is_empty(folder)

    def _send(self, reply: Message) -> None:
        if reply["type"] == "result":
            self._send_result(results.encode(reply))
        else:
            self._channel.send(reply)

    def _send_result(self, line: bytes) -> None:
        self._unsaved = line
        self._iteration += 1
        self._channel.send_line(line)

    def _receive(self) -> Message:
        request = self._channel.receive()
        if request is not None:
            return request
        if self._unsaved and self._rescue_dir and self.driver is not None and self.driver.capabilities["canSave"]:
            self._rescue(self._rescue_dir, self._unsaved)
        return {"type": "exit"}

    def _rescue(self, folder: str, result: bytes) -> None:
        os.makedirs(folder, exist_ok=True)
        if self._save(folder):
            with open(os.path.join(folder, RESCUE_FILE), "wb") as file:
                file.write(b'{"iteration":%d,"result":%s}' % (self._iteration, result))
            checkpoints.open_permissions(folder)


def _is_routine(result: Message) -> bool:
    return result["metrics"].get("done") is False and "done" not in result and "wantsSave" not in result


def main(target: str) -> int:
    ignore_termination()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    channel = Channel(os.environ.pop("TUNELET_SOCKET"))
    channel.send({"type": "hello", "version": PROTOCOL_VERSION, "id": os.environ.pop("TUNELET_HOST_ID")})
    handler = RequestHandler(channel)
    status = 0
    try:
        handler.run(target)
    except BaseException as error:
        if channel.forked:
            raise
        _flush_output()
        channel.send(errors.describe(error, loading=handler.driver is None))
        status = 1
    try:
        if handler.driver is not None:
            handler.driver.close()
    except Exception as error:
        errors.print_ignored(error, "cleanup")
    _flush_output()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(EXIT_SECONDS)
    return status


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()
        except (OSError, ValueError, AttributeError):
            pass  # The trainable closed or replaced it, or its reader has gone.
