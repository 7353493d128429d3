"""What a driver program changes in the host. Without one, these stay as they are."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

# The config of an attempt, from the runner's JSON.
read_config: Callable[[str], Any] = json.loads
# Whether a result ends its trial.
should_stop: Callable[[dict[Any, Any]], bool] | None = None
# A name of Ray's driver interface, by its module and its name, or None.
driver_name: Callable[[str, str], Any] | None = None
