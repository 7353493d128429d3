"""Data frames, for those who have pandas."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from ._errors import TuneletError


def frame(rows: list[dict[str, Any]]) -> Any:
    try:
        pandas = importlib.import_module("pandas")
    except ImportError:
        raise TuneletError(f"a data frame needs pandas: {sys.executable} -m pip install pandas") from None
    return pandas.DataFrame(rows)
