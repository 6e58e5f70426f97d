"""Pawl's three gates for the OpenAI Agents SDK. It needs the extra `openai-agents`."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import json
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    Runner,
    RunResult,
    RunState,
    Tool,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    TResponseInputItem,
    Usage,
    UserError,
)
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
from agents.run_context import TContext
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function
from agents.tool_context import ToolContext

from ._async import AsyncPawl
from ._calls import Call, shown, threaded
from ._client import Pawl
from ._conversation import Conversation, current
from ._types import PawlError, Reply, ToolSpec
from ._wire import as_text, exact_float

__all__ = ["PawlAgent", "run"]

_NOT_AN_OBJECT = "The arguments are not a JSON object."


@dataclasses.dataclass
class _Run:
    names: Mapping[str, str]
    specs: list[ToolSpec]
    counted: dict[int, tuple[Usage, int]] = dataclasses.field(default_factory=dict)

    async def count(self, pawl: Pawl, usage: Usage) -> None:
        """Reports what has been added to one of the SDK's running totals."""
        tokens = usage.total_tokens - self.counted.get(id(usage), (usage, 0))[1]
        self.counted[id(usage)] = (usage, usage.total_tokens)
        if tokens > 0:
            await threaded(pawl.usage, tokens=tokens)


class _Halted(PawlError):
    """Pawl has asked for this context to end."""


_run: ContextVar[_Run] = ContextVar("pawl_run")


class PawlAgent(Agent[TContext]):
    """An `Agent` whose tools pass Pawl's gate, and which also has Pawl's own tools and the procedure's servers."""

    async def get_all_tools(self, run_context: RunContextWrapper[TContext]) -> list[Tool]:
        conversation = current.get()
        if conversation is None:
            raise PawlError("a PawlAgent is run with pawl_client.openai_agents.run, not with Runner")
        if self.mcp_servers:
            raise PawlError(
                "the SDK hides an MCP tool's errors from Pawl. List the server in the procedure's `servers`."
            )
        state = _run.get()
        await state.count(conversation.pawl, run_context.usage)
        own = [_gated(tool, conversation, state.names) for tool in await super().get_all_tools(run_context)]
        taken = {tool.name for tool in self.tools}
        return [*own, *(_proxied(spec, conversation) for spec in state.specs if spec.name not in taken)]


async def run(
    pawl: Pawl | AsyncPawl,
    agent: Agent[Any],
    input: str | list[TResponseInputItem] | RunState[Any] | None = None,
    *,
    names: Mapping[str, str] | None = None,
    run_config: RunConfig | None = None,
    **options: Any,
) -> RunResult | None:
    """Runs the agent until Pawl lets it stop. Returns None if Pawl ended the context in the middle of a turn.

    `names` maps a tool's name to its name in the procedure. `options` go to `Runner.run`, where `max_turns` has no
    default here, since the procedure's limits bound the run.
    """
    conversation = Conversation(pawl)
    config = run_config or RunConfig(tool_not_found_behavior="return_error_to_model")
    chained = bool(options.get("previous_response_id") or options.get("auto_previous_response_id"))
    remote = chained or bool(options.get("conversation_id"))
    config = dataclasses.replace(config, call_model_input_filter=_before_model(config.call_model_input_filter, remote))
    options.setdefault("max_turns", None)

    briefing = _user(await threaded(conversation.brief))
    if not isinstance(input, RunState):
        input = [*([_user(input)] if isinstance(input, str) else input or []), briefing]
    state = _Run(names or {}, await threaded(conversation.pawl.tools))
    token = _run.set(state)
    try:
        while True:
            with conversation.speaking():
                result = await Runner.run(agent, input, run_config=config, **options)
            await state.count(conversation.pawl, result.context_wrapper.usage)
            if result.interruptions:
                return result
            reply = await threaded(conversation.stop, as_text(result.final_output))
            if reply.ok:
                if reply.item is None:
                    await threaded(conversation.close)
                return result
            history = [] if remote or options.get("session") is not None else result.to_input_list()
            agent, input = result.last_agent, [*history, _user(reply.message)]
            if chained:
                options["previous_response_id"] = result.last_response_id
    except _Halted:
        await threaded(conversation.close)
        return None
    except UserError as error:
        if cause := _ours(error):
            raise cause from None
        raise
    finally:
        _run.reset(token)


def _before_model(theirs: CallModelInputFilter | None, remote: bool) -> CallModelInputFilter:
    """`remote`: the provider keeps the history, so a request shows only what is new."""

    async def prepare(data: CallModelData[Any]) -> ModelInputData:
        conversation = current.get()
        if conversation is None or not isinstance(data.agent, PawlAgent):
            raise PawlError(f'agent "{data.agent.name}" is not a PawlAgent, so its tools would pass no gate')
        filtered = theirs(data) if theirs else data.model_data
        request = await filtered if inspect.isawaitable(filtered) else filtered
        reply = await threaded(conversation.new_round)
        if reply.halt:
            raise _Halted(reply.message or "Pawl has ended this context")
        texts = [str(item.get("content", "")) for item in request.input]
        lost = conversation.briefing is None if remote else conversation.lost(texts)
        conversation.sent(len(texts))
        news = [reply.message, await threaded(conversation.brief) if lost else ""]
        return ModelInputData([*request.input, *map(_user, filter(None, news))], request.instructions)

    return prepare


def _gated(tool: Tool, conversation: Conversation, names: Mapping[str, str]) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        raise PawlError(f"{tool.name} is not a function tool, so Pawl can't gate it")
    name = names.get(tool.name, "agent" if getattr(tool, "_is_agent_tool", False) else tool.name)
    # As it is, the tool would turn an exception into text, which would pass for a result.
    raising = set_function_tool_failure_error_function(copy.copy(tool), None)

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        if (args := _parse(arguments, conversation)) is None:
            return _NOT_AN_OBJECT
        call = Call(conversation.pawl, name, args)
        if not (admission := await threaded(call.admit)).ok:
            return admission.message
        subagent = conversation.subagent()
        try:
            try:
                with subagent.speaking():
                    output = await raising.on_invoke_tool(context, arguments)
            finally:
                await threaded(subagent.close)
        except BaseException as error:
            # This is how the SDK rejects arguments that don't fit the tool's schema.
            if isinstance(error, ModelBehaviorError) and name != "agent":
                reply = await threaded(call.report, error=str(error), outcome="not_run")
            else:
                reply = await threaded(call.raised, error)
            cause = _ours(error)
            if (cause and not isinstance(cause, _Halted)) or not isinstance(error, Exception):
                conversation.stale = True
                raise
            text = await maybe_invoke_function_tool_failure_error_function(
                function_tool=tool, context=context, error=error
            )
            if text is None:
                raise
            return shown(text, reply)
        return _noted(output, await threaded(call.report, output))

    wrapped = copy.copy(tool)
    # A refusal is text, whatever the tool returns.
    wrapped.on_invoke_tool, wrapped.output_json_schema, wrapped._output_type_adapter = invoke, None, None
    return wrapped


def _ours(error: BaseException | None) -> PawlError | None:
    """The SDK wraps whatever a tool raises, once for each agent on the way out."""
    while isinstance(error, UserError):
        error = error.__cause__
    return error if isinstance(error, PawlError) else None


def _proxied(spec: ToolSpec, conversation: Conversation) -> FunctionTool:
    async def invoke(_: ToolContext[Any], arguments: str) -> str:
        args = _parse(arguments, conversation, exact_float)
        return _NOT_AN_OBJECT if args is None else (await threaded(conversation.call, spec.name, args)).text

    return FunctionTool(spec.name, spec.description, spec.input_schema, invoke, strict_json_schema=False)


def _parse(
    arguments: str, conversation: Conversation, parse_float: Callable[[str], object] = float
) -> dict[str, Any] | None:
    if conversation.briefing is None:
        raise PawlError("a subagent can't have a run_config of its own: Pawl would not see where its messages begin")
    try:
        args = json.loads(arguments or "{}", parse_float=parse_float)
    except ValueError:
        return None
    return args if isinstance(args, dict) else None


def _noted(output: Any, reply: Reply) -> Any:
    if not reply.message:
        return output
    parts = list(output) if isinstance(output, list | tuple) else [output]
    if parts and all(map(_is_content, parts)) and not reply.withhold:
        return [*parts, ToolOutputText(text=reply.message)]
    return shown(as_text(output), reply)


def _is_content(part: object) -> bool:
    if isinstance(part, dict):
        return (
            part.get("type") in ("text", "image", "file") and len(part.keys() & {"text", "image_url", "file_data"}) > 0
        )
    return isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent)


def _user(text: str) -> TResponseInputItem:
    return {"role": "user", "content": text}
