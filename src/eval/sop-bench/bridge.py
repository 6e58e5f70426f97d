"""Runs a SOP-Bench task's own tools: bridge.py FOLDER. Each line in is a call, and each line out is its outcome."""

import importlib.util
import json
import math
import os
import sys
from pathlib import Path
from typing import Any

# The tools print as they work.
outcomes = os.fdopen(os.dup(1), "w", encoding="utf-8")
os.dup2(2, 1)


def plain(value: Any) -> Any:
    """The tools return NumPy's numbers, and NaN for an empty cell."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain(part) for key, part in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(part) for part in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def say(said: Any, failed: bool = False) -> None:
    print(json.dumps({"said": plain(said), "failed": failed}, default=str), file=outcomes, flush=True)


def load(folder: Path) -> Any:
    spec = importlib.util.spec_from_file_location("tools", folder / "tools.py")
    module = sys.modules["tools"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for value in vars(module).values():
        if isinstance(value, type) and hasattr(value, "process_tool_call"):
            return value()
    raise LookupError("it has no class with a process_tool_call")


try:
    manager = load(Path(sys.argv[1]))
except Exception as error:
    say(f"{type(error).__name__}: {error}", True)
    sys.exit(1)
say("ready")
for line in sys.stdin.buffer:
    call = json.loads(line)
    try:
        say(manager.process_tool_call(call["tool"], call["args"]))
    except Exception as error:
        say(f"{type(error).__name__}: {error}", True)
