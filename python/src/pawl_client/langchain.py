"""Pawl's three gates for LangChain's `create_agent`. It needs the extra `langchain`."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse, hook_config
from langchain.agents.middleware.types import ToolCallRequest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel, ValidationError

from ._async import AsyncPawl
from ._calls import Call, shown, threaded
from ._client import Pawl
from ._conversation import Conversation, current
from ._types import PawlError, Reply, ToolError, ToolSpec

__all__ = ["PawlMiddleware"]

Update = dict[str, Any] | None
Answer = ToolMessage | Command[Any]

# The names that providers give to the reason why a reply ended, and the reasons that are no end of the turn.
_REASON_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason", "status")
_UNFINISHED = re.compile(
    "length|max_(output_)?tokens|model_context_window_exceeded|incomplete|pause_turn"
    "|content_filter(ed)?|safety|recitation",
    re.IGNORECASE,
)


class PawlMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Gates the agent's tools and its stops, and adds Pawl's own tools and the procedure's servers.

    List it last, so that it sees each call and each history as the other middleware leaves them. `names` maps a tool's
    name to its name in the procedure. An agent that runs inside a gated tool is a subagent.
    """

    def __init__(self, pawl: Pawl | AsyncPawl, *, names: Mapping[str, str] | None = None) -> None:
        self._root = Conversation(pawl)
        self._names = names or {}
        self.tools = [_proxied(spec) for spec in self._root.pawl.tools()]

    @property
    def _conversation(self) -> Conversation:
        inner = current.get()
        return inner if inner and inner.pawl.url == self._root.pawl.url else self._root

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return {"messages": [HumanMessage(self._conversation.brief())]}

    async def abefore_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return {"messages": [HumanMessage(await threaded(self._conversation.brief))]}

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return _begin_round(self._conversation, state)

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return await threaded(_begin_round, self._conversation, state)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        response = handler(_complete(self._conversation, request))
        _count(self._conversation, response)
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        response = await handler(await threaded(_complete, self._conversation, request))
        await threaded(_count, self._conversation, response)
        return response

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Answer]) -> Answer:
        passage = _Passage(self, request)
        if (settled := passage.begin()) is not None:
            return settled
        try:
            with passage.subagent.speaking():
                answer = handler(request)
        except BaseException as error:
            return passage.raised(error)
        return passage.returned(answer)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Answer]]
    ) -> Answer:
        passage = _Passage(self, request)
        if (settled := await threaded(passage.begin)) is not None:
            return settled
        try:
            with passage.subagent.speaking():
                answer = await handler(request)
        except BaseException as error:
            return await threaded(passage.raised, error)
        return await threaded(passage.returned, answer)

    # Every way out of the loop leads here: plain text, a structured response, and a tool that returns directly.
    @hook_config(can_jump_to=["model"])
    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return _stop(self._conversation, state)

    @hook_config(can_jump_to=["model"])
    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> Update:
        return await threaded(_stop, self._conversation, state)


class _Passage:
    """One tool call, on its way through the gate."""

    def __init__(self, middleware: PawlMiddleware, request: ToolCallRequest) -> None:
        self._request, self._tool = request.tool_call, request.tool
        self._conversation = middleware._conversation
        self._proxied = any(request.tool is tool for tool in middleware.tools)
        name = self._request["name"]
        self._call = Call(self._conversation.pawl, middleware._names.get(name, name), self._request["args"])
        self.subagent = self._conversation.subagent()

    def begin(self) -> ToolMessage | None:
        """The answer, unless the tool is to run here."""
        self._conversation.cuts = 0
        if self._proxied:
            result = self._conversation.call(self._request["name"], self._request["args"])
            return self._message(result.text, result.ok)
        admission = self._call.admit()
        return None if admission.ok else self._message(admission.message)

    def raised(self, error: BaseException) -> ToolMessage:
        self.subagent.close()
        if isinstance(error, ToolError | ToolException):
            return self._message(shown(str(error), self._call.raised(error, vouched=True)))
        if isinstance(error, GraphBubbleUp):
            # LangGraph runs an interrupted tool again from its start, so it must not have acted yet.
            self._call.report(error="it was interrupted, and runs again on resuming", outcome="not_run")
        else:
            self._call.raised(error)
        self._conversation.stale = True
        raise error

    def returned(self, answer: Answer) -> Answer:
        self.subagent.close()
        message = next((one for one in _messages_in(answer) if one.tool_call_id == self._request["id"]), None)
        if message is None:
            self._conversation.stale = True
            reply = self._call.report()
        elif message.status == "error":
            reply = self._failed(message.text)
        else:
            blocks = [] if isinstance(message.content, str) else message.content_blocks
            reply = self._call.report(blocks if any(block["type"] != "text" for block in blocks) else message.text)
        if reply.withhold:
            return self._message(reply.message)
        if message and reply.message:
            content = message.content
            note = {"type": "text", "text": reply.message}
            message.content = shown(content, reply) if isinstance(content, str) else [*content, note]
        return answer

    def _failed(self, text: str) -> Reply:
        if not text.startswith("Error invoking tool"):
            return self._call.report(error=text, vouched=False)
        # LangGraph words every ValidationError as bad arguments, even one that the tool's own code raises.
        schema = self._tool and self._tool.tool_call_schema
        try:
            if isinstance(schema, type) and issubclass(schema, BaseModel):
                schema.model_validate(self._request["args"])
        except ValidationError:
            return self._call.report(error=text, outcome="not_run")
        return self._call.report(error=text, detail="its arguments were valid, so it may have acted", vouched=False)

    def _message(self, text: str, ok: bool = False) -> ToolMessage:
        status = "success" if ok else "error"
        return ToolMessage(text, name=self._request["name"], tool_call_id=self._request["id"], status=status)


def _messages_in(answer: object) -> list[ToolMessage]:
    if isinstance(answer, Command):
        return _messages_in(answer.update.get("messages") if isinstance(answer.update, dict) else answer.update)
    if isinstance(answer, list):
        return [message for part in answer for message in _messages_in(part)]
    return [answer] if isinstance(answer, ToolMessage) else []


def _proxied(spec: ToolSpec) -> BaseTool:
    def unreachable(**_: object) -> str:
        raise PawlError(f"{spec.name} runs only through PawlMiddleware")

    return StructuredTool(name=spec.name, description=spec.description, args_schema=spec.input_schema, func=unreachable)


def _begin_round(conversation: Conversation, state: AgentState[Any]) -> Update:
    reply = conversation.new_round()
    if reply.halt:
        conversation.close()
        return {"jump_to": "end"}
    lost = conversation.lost([message.text for message in state["messages"]])
    news = [HumanMessage(text) for text in (reply.message, conversation.brief() if lost else "") if text]
    conversation.sent(len(state["messages"]) + len(news))
    return {"messages": news}


def _complete(conversation: Conversation, request: ModelRequest[Any]) -> ModelRequest[Any]:
    """Other middleware may cut the history for this request alone."""
    if hosted := [tool for tool in request.tools if isinstance(tool, dict)]:
        raise PawlError(f"the provider runs {hosted[0]} itself, so Pawl can't gate it")
    cut = len(request.messages) < len(request.state["messages"])
    if not (cut and conversation.holding):
        return request
    return request.override(messages=[*request.messages, HumanMessage(conversation.pawl.brief().message)])


def _count(conversation: Conversation, response: ModelResponse[Any]) -> None:
    for message in response.result:
        if isinstance(message, AIMessage) and message.usage_metadata:
            tokens = message.usage_metadata["total_tokens"]
            conversation.pawl.usage(tokens=tokens, context=tokens)


def _cut_reason(metadata: Mapping[str, object]) -> str | None:
    reasons = (str(metadata.get(field)) for field in _REASON_FIELDS)
    return next((reason for reason in reasons if _UNFINISHED.fullmatch(reason)), None)


def _stop(conversation: Conversation, state: AgentState[Any]) -> Update:
    # A subagent leaves when its tool returns, and a context that Pawl has halted has left already.
    if conversation.pawl.parent is not None or conversation.briefing is None:
        return None
    said = next((message.text for message in reversed(state["messages"]) if isinstance(message, AIMessage)), "")
    reply = conversation.stop(said, _cut_reason(state["messages"][-1].response_metadata))
    if not reply.ok:
        return {"messages": [HumanMessage(reply.message)], "jump_to": "model"}
    if reply.item is None:
        conversation.close()
    return None
