"""Networks, their checkpoints, and the server that runs them."""

import os
import runpy
from pathlib import Path
from typing import TYPE_CHECKING

_package = runpy.run_path(str(Path(__file__).parent.parent / "games" / "package.py"))
_package["require"]("games")

# onnxruntime sends telemetry unless it finds this at its first import. Workers inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from nets.settings import NetworkSettings
else:
    __getattr__ = _package["lazy"](__name__, {"NetworkSettings": "settings"})

__all__ = ["NetworkSettings"]
