"""Runs a driver's function as a command, so that each pod of `workers.podsPerTrial` calls it.

This file is started as a script, from the copy of the package that travels with the function.
"""

from __future__ import annotations

import importlib
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main() -> None:
    # In place of this file's folder, whose modules would hide Lightning and Transformers.
    sys.path[0] = os.path.join(os.environ["TUNELET_HOSTS_DIR"], "python")
    from tunelet_host import functions, ray_modules

    ray_modules.install()
    function = importlib.import_module("tunelet_host.payload").trainable
    from tunelet import _protocol, _reporting

    def deliver(result: dict[str, Any]) -> bool:
        if _reporting.leads():
            _protocol.send({**result["metrics"], **({"done": True} if result.get("done") else {})})
        if result["wantsSave"] or result.get("offersSave"):
            _protocol.ready(driver.save, _reporting.leads())
        return True

    folder, iteration = _protocol.resume_folder(), int(os.environ["TUNELET_ITERATION"])
    driver = functions.FunctionDriver(function, deliver)
    with open(os.environ["TUNELET_CONFIG"], encoding="utf-8") as config:
        start = {"config": config.read(), "env": {}, "defaults": {}}
    context = {"trialId": os.environ["TUNELET_TRIAL_ID"], "logDir": os.environ["TUNELET_LOG_DIR"]}
    restore = folder and {"dir": folder, "iteration": iteration, "totalSeconds": 0}
    driver.start({**start, "context": context, "restore": restore})
    returned = driver.step()
    if returned and returned["type"] == "result":
        deliver(returned)
    driver.end()


if __name__ == "__main__":
    main()
