from dataclasses import dataclass
from typing import Any, Literal

Outcome = Literal["unknown", "not_run", "cut"]


class PawlError(Exception):
    """The daemon turned a request away, or the agent is set up in a way that Pawl can't hold."""


class Unreachable(PawlError):
    """The daemon gave no answer. The request may or may not have arrived."""


class ToolError(Exception):
    """Raise this from a tool that failed and did nothing, so that an irreversible call may be made again."""


@dataclass(frozen=True)
class Reply:
    """The daemon's answer. What `ok` means depends on the route."""

    ok: bool
    message: str
    """For the model. Empty when there is nothing new to say."""
    item: str | None = None
    state: str | None = None
    workspace: str | None = None
    """The folder to work in, when the item has one of its own."""
    withhold: bool = False
    """Show the model `message` in place of the result."""
    halt: bool = False
    """End this context."""
    recorded: dict[str, Any] | None = None
    """`once` has kept the call from running again. Its `result` is the earlier one, which is now evidence."""
    agent: str | None = None
    """The `agent` that the item's state names. Choose the model by it."""
    steering: dict[str, Any] | None = None
    """Which of the `tools` that `position` named can be called now, and whether a stop would be refused."""


@dataclass(frozen=True)
class ToolSpec:
    """One of Pawl's own tools, or a tool of the procedure's servers."""

    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    """What such a tool gave, with Pawl's message at the end of `text`."""

    ok: bool
    text: str
