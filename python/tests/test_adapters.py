"""What test/conformance doesn't reach: Python functions as the procedure's tools, and each library's ways."""

import asyncio
import re
from contextlib import nullcontext

import agents
import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langgraph.types import Command
from libraries import LIBRARIES, langchain_model, openai_agents, openai_model
from model import TOKENS, scripted_model
from pydantic import BaseModel

from pawl_client import Pawl, PawlError, ToolError, Unreachable
from pawl_client.langchain import PawlMiddleware
from pawl_client.openai_agents import PawlAgent, run

PAY = [("pay", {"amount": 5})]
PROCEDURE = {
    "tools": {"pay": {"irreversible": True}},
    "states": {
        "work": {"do": "Pay.", "allow": ["*"], "next": [{"to": "done", "require": [{"called": ["pay"]}]}]},
        "done": {"end": "done"},
    },
}


def turns(*script):
    """A model that gives these messages and then stops for ever, and the list of its requests."""
    requests, left = [], iter(script)

    def reply(request):
        requests.append(request)
        return next(left, "Done.")

    return scripted_model(reply), requests


@pytest.mark.parametrize("library", LIBRARIES[:2])
def test_bad_arguments_cost_nothing_and_a_tool_that_breaks_off_leaves_its_item_to_a_person(box, library):
    def pay(amount: int):
        """Pay."""
        box.served.append("pay")
        raise OSError("the line went dead")

    model, _ = turns([("pay", {"amount": "lots"})], PAY, PAY)
    # LangChain ends the run on a tool's exception, and OpenAI Agents tells the model.
    with model as url, nullcontext() if library is openai_agents else pytest.raises(OSError, match="went dead"):
        library(Pawl(*box.start(PROCEDURE, ["A"])), url, [pay])
    assert (box.served, box.statuses()) == (["pay"], {"A": "waiting"})


@pytest.mark.parametrize("library", LIBRARIES[:2])
def test_a_failed_attempt_gets_a_fresh_context_and_an_agent_that_never_stops_is_ended(box, library):
    def pay(amount: int):
        """Pay."""
        return "paid"

    access = box.start({**PROCEDURE, "limits": {"item": {"stops": 1}}}, ["A"])
    model, requests = turns("Done.", "Done.", *[PAY] * 100)
    with model as url:
        for pawl in Pawl.contexts(*access):
            library(pawl, url, [pay])
    assert "refused to end the turn" in requests[1].latest
    assert "Done." not in requests[2].all
    assert len(requests) < 30
    assert box.statuses() == {"A": "done"}


@pytest.mark.parametrize("library", LIBRARIES)
def test_functions_are_held_to_rounds_in_an_agent_and_its_subagent_and_through_a_cut_history(box, library):
    failures = [None, ToolError("not yet")]

    def look():
        """Look."""
        if failure := failures.pop():
            raise failure
        return {"total": 10}

    def pay(amount: int):
        """Pay."""
        box.served.append("pay")

    def trim(history):
        return history[:1] if len(requests) == 5 else history

    procedure = {**PROCEDURE, "tools": {"pay": {"require": [{"called": ["look"]}]}}}
    look_up, delegate = [("look", {})], [("delegate", {"input": "Look."})]
    model, requests = turns("Done.", look_up, delegate, look_up + PAY, "Looked.", PAY)
    with model as url:
        library(Pawl(*box.start(procedure, ["A"])), url, [look, pay], trim)
    expected = [
        "working under Pawl",
        "refused to end the turn",
        "look failed, so this call is not evidence",
        'Look.*Item A, state "work"',
        "Pawl refused pay",
        r"working under Pawl.*Accepted evidence.*total\W+10",
        "Item A is done",
    ]
    for request, pattern in zip(requests, expected, strict=True):
        assert re.search(pattern, request.latest, re.S)
    assert "look failed" not in requests[5].all
    assert box.served == ["pay"]
    assert box.pawl("status")["spent"]["tokens"] == TOKENS * len(requests)


def test_with_the_daemon_dead_a_run_raises(box):
    def pay(amount: int):
        """Pay."""
        box.served.append("pay")

    def reply(_):
        box.kill_daemon()
        return last

    for library, last in zip(LIBRARIES, [PAY, "Done.", PAY], strict=True):  # noqa: B007
        with scripted_model(reply) as url, pytest.raises(Unreachable):
            library(Pawl(*box.start(PROCEDURE, ["A"]), patience=0), url, [pay])
        assert box.served == []


def test_openai_agents_follows_a_handoff_and_a_session_and_keeps_a_typed_result(box):
    class Receipt(BaseModel):
        paid: int

    @agents.function_tool
    def pay(amount: int) -> Receipt:
        return Receipt(paid=amount)

    model, requests = turns([("transfer_to_payer", {})], "Done.", PAY)
    with model as url:
        payer = PawlAgent(name="payer", model=openai_model(url), tools=[pay])
        first = PawlAgent(name="first", model=openai_model(url), handoffs=[payer])
        result = asyncio.run(run(Pawl(*box.start(PROCEDURE, ["A"])), first, session=agents.SQLiteSession("one")))
    assert result.last_agent is payer
    assert requests[-1].all.count("working under Pawl") == 1
    assert requests[-1].latest.startswith('{"paid": 5}\n\nItem A is done')


def test_openai_agents_refuses_a_setup_that_would_pass_no_gate(box):
    @agents.function_tool
    def pay(amount: int):
        box.served.append("pay")

    pawl = Pawl(*box.start(PROCEDURE, ["A"]))
    delegate = [("delegate", {"input": "Pay."})]
    model, _ = turns([("transfer_to_plain", {})], delegate, [("delegate", {"input": "Again."})], PAY)
    with model as url:
        plain, held = (kind(name="plain", model=openai_model(url), tools=[pay]) for kind in (agents.Agent, PawlAgent))
        for setup, cause in [
            ({"tools": [agents.WebSearchTool()]}, "not a function tool"),
            ({"handoffs": [plain]}, "not a PawlAgent"),
            ({"tools": [plain.as_tool("delegate", "")]}, "not a PawlAgent"),
            ({"tools": [held.as_tool("delegate", "", run_config=agents.RunConfig())]}, "run_config of its own"),
        ]:
            with pytest.raises(PawlError, match=cause):
                asyncio.run(run(pawl, PawlAgent(name="main", model=openai_model(url), **setup)))
        with pytest.raises(PawlError, match="not with Runner"):
            asyncio.run(agents.Runner.run(held, "Pay."))
    assert box.served == []


def test_langchain_gates_a_direct_return_and_a_command_and_refuses_a_hosted_tool(box):
    @tool(return_direct=True)
    def quit():
        """End the run."""
        return "Bye."

    @tool
    def pay(amount: int, runtime: ToolRuntime):
        """Pay."""
        return Command(update={"messages": [ToolMessage("paid", tool_call_id=runtime.tool_call_id)]})

    middleware = [PawlMiddleware(Pawl(*box.start(PROCEDURE, ["A"])))]
    model, requests = turns([("quit", {})], PAY)
    with model as url:
        with pytest.raises(PawlError, match="can't gate it"):
            create_agent(langchain_model(url), [{"type": "web_search"}], middleware=middleware).invoke({"messages": []})
        create_agent(langchain_model(url), [quit, pay], middleware=middleware).invoke({"messages": []})
    assert "refused to end the turn" in requests[1].latest
    assert requests[2].latest.startswith("paid\n\nItem A is done")
