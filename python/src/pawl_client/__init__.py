"""Holds a Python agent to a Pawl procedure. Every rule lives in the daemon, and this package only asks it."""

from ._async import AsyncPawl
from ._client import Pawl
from ._types import PawlError, Reply, ToolError, ToolResult, ToolSpec, Unreachable

__all__ = ["AsyncPawl", "Pawl", "PawlError", "Reply", "ToolError", "ToolResult", "ToolSpec", "Unreachable"]
