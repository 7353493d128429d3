"""Runs one experiment of a pickled trainable through `tunelet drive`. The protocol is in cli/driver/protocol.ts."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Dict, Iterator

from . import _command, _objects, _payload, _sources
from ._errors import TuneletError

Event = Dict[str, Any]

# A trial that fails for one of these would fail with any parameters.
_CANNOT_START = ("LoadError", "InterpreterMissing")
_runs_so_far = itertools.count()


@dataclass
class Search:
    trainable: Any
    # Without `trainable.python` and the interpreter, which are added.
    spec: dict[str, Any]
    name: str
    # The user chose the name.
    named: bool = False
    # Stored with the experiment. Its "tree" builds a config, and with None the config is the parameters as they are.
    space: dict[str, Any] = field(default_factory=lambda: {"tree": None})
    # What else than the program's code and arguments makes this search the same as an interrupted one.
    identity: str = ""
    # Called in the trial with its name and each result. True ends it.
    stoppers: list[Any] = field(default_factory=list)
    # The trainable expects the program's working directory and the state of its modules, as Ray's does not.
    as_in_process: bool = False
    # The rest are fields of the request.
    mode: str = "start"
    retry_failed: bool = False
    needs: dict[str, Any] | None = None
    env: dict[str, str] = field(default_factory=dict)
    steps: str = "end"
    quiet: bool = False


def default_place() -> dict[str, Any]:
    settings = _command.exec_settings()
    return dict(settings["place"]) if settings else {"dir": os.path.abspath("tunelet-runs")}


class _Drive:
    def __init__(self, request: dict[str, Any]) -> None:
        line = json.dumps(request, default=_objects_as_numbers, allow_nan=False)
        self._process = subprocess.Popen(
            [*_command.command(), "drive"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Node would make a shared stream non-blocking, and this program would then lose output.
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=_command.environment(),
        )
        # A slow callback must not hold up the trials, as a full pipe would.
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        self._ended = False
        self.send(line)

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put("")

    def send(self, line: str) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            print(line, file=self._process.stdin, flush=True)

    def events(self, show: Callable[[str], None]) -> Iterator[Event]:
        while not self._ended:
            line = self._lines.get()
            self._ended = not line
            is_event = line.startswith('{"type":') and line.endswith("\n")
            event: Event = _command.parse(line) if is_event else {"type": line and "message", "text": line.rstrip()}
            if event["type"] == "error":
                raise TuneletError(event["text"])
            if event["type"] == "message":
                show(event["text"])
            elif event["type"]:
                yield event

    def close(self, show: Callable[[str], None]) -> None:
        """Wait while local trials save. A second Ctrl-C ends them at once."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()
        began = time.monotonic()
        while not self._ended:
            try:
                list(self.events(show))
            except TuneletError as error:
                show(f"warning: {error}")
            except KeyboardInterrupt:
                # A wrapper such as npm forwards the Ctrl-C that the terminal has already sent.
                if time.monotonic() - began > 0.5:
                    self._process.kill()
        self._process.wait()


def _objects_as_numbers(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TuneletError(f"a setting of the search has a value of type {type(value).__name__}, which is not JSON")
    return value.tolist()


def ask(request: dict[str, Any]) -> Event:
    drive = _Drive(request)
    try:
        answer = next(drive.events(_command.tell), None)
    finally:
        drive.close(_command.tell)
    if answer is None:
        raise TuneletError("the command line ended without an answer")
    return answer


class Session:
    """From `run`'s first event on, `target` and `space` are those of the experiment, which may be an earlier one."""

    def __init__(self, search: Search, place: dict[str, Any] | None = None) -> None:
        self.search = search
        self.place = place or default_place()
        self.on_cluster = "on" in self.place
        self.space = search.space
        self.target = ""
        self.show: Callable[[str], None] = _command.tell
        self._drive: _Drive | None = None

    def run(self, on_event: Callable[[Event], None]) -> Event:
        """Passes on `opened`, and each `trial` and `step`. Returns `ended`."""
        if "TUNELET_TRIAL_ID" in os.environ or "tunelet_host.payload" in sys.modules:
            raise TuneletError('a trial cannot start a search; put that call below `if __name__ == "__main__":`')
        with tempfile.TemporaryDirectory(prefix="tunelet-payload-") as payload:
            self._drive = _Drive(self._request(Path(payload)))
            try:
                return self._follow(self._drive, on_event)
            finally:
                self._drive.close(self.show)

    def stop(self) -> None:
        """End the experiment. The events of its last steps still come."""
        if self._drive is not None:
            self._drive.send("stop")

    def local_copy(self, path: str) -> str:
        """A folder of the experiment on this machine. A cluster's is downloaded, once."""
        if not self.on_cluster:
            return path
        copy = Path(self.place["dir"], "downloads", *Path(path).parts[3:])
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=copy.parent) as draft:
                ask({"type": "fetch", "place": self.place, "name": self.target, "path": path, "into": draft})
                Path(draft, copy.name).rename(copy)
        return str(copy)

    def _request(self, payload: Path) -> dict[str, Any]:
        search = self.search
        if search.mode != "read":
            _payload.write(payload, search, self.on_cluster)
        if search.as_in_process and not self.on_cluster:
            search.env["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
        interpreter = {} if self.on_cluster else {"interpreter": [sys.executable]}
        trainable = {**interpreter, **search.spec.get("trainable", {}), "python": "tunelet_host.payload:trainable"}
        program = [_sources.fingerprint(), sys.argv[1:], next(_runs_so_far), search.identity]
        # A notebook's code is in no file, so nothing shows that it is still the same.
        is_file = os.path.isfile(getattr(sys.modules["__main__"], "__file__", ""))
        return {
            "type": "run",
            "place": self.place,
            "spec": {**search.spec, "trainable": trainable},
            "identity": (hashlib.sha256(json.dumps(program).encode()).digest() if is_file else os.urandom(16))[
                :16
            ].hex(),
            "payload": str(payload),
            "isClass": isinstance(search.trainable, type),
            "retryFailed": search.retry_failed,
            **{name: getattr(search, name) for name in ("name", "named", "mode", "env", "steps", "quiet")},
            **({"needs": search.needs} if search.needs else {}),
        }

    def _follow(self, drive: _Drive, on_event: Callable[[Event], None]) -> Event:
        cannot_start, has_result = None, False
        for event in drive.events(self.show):
            if event["type"] == "ended":
                if cannot_start and not has_result:
                    raise TuneletError(f"{cannot_start['trial']} could not start: {cannot_start.get('message')}")
                return event
            if event["type"] == "opened":
                self._on_opened(event)
            elif event["type"] == "trial":
                has_result = has_result or bool(event["iteration"] or event["metrics"])
                is_new_failure = event["phase"] == "Failed" and self.search.mode == "start"
                if is_new_failure and event.get("reason") in _CANNOT_START and not (cannot_start or has_result):
                    cannot_start = event
                    self.stop()
            on_event(event)
        raise TuneletError("the run was interrupted; run the same command again to continue it")

    def _on_opened(self, event: Event) -> None:
        self.target = event["target"]
        if "namespace" in event:
            self.place = {**self.place, "namespace": event["namespace"]}
        if "space" not in event:
            return
        _objects.folders.append(os.path.join(os.path.dirname(event["space"]), "objects"))
        self.space = _objects.load(event["space"])
        if self.search.mode == "start":
            _command.note(f"continuing {self.target}, which this program began, with the data that it had then")
