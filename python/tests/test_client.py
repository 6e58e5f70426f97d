import asyncio
import inspect
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date

import pytest
from conftest import ROOT

from pawl_client import AsyncPawl, Pawl, PawlError, ToolError, Unreachable

PROCEDURE = {
    "tools": {"*": {"bind": {"id": "item.value"}}, "pay": {"irreversible": True}},
    "states": {
        "look": {"allow": ["order"], "next": [{"to": "pay", "require": [{"called": ["order"]}]}]},
        "pay": {"allow": ["pay"], "next": [{"on": "finish", "to": "done", "require": [{"called": ["pay"]}]}]},
        "done": {"end": "done"},
    },
    "output": {"order": "got.order", "args": "last(calls.pay).args"},
}


@dataclass
class Order:
    placed: date
    rate: float


def test_decorated_functions_pass_the_gate(box):
    with Pawl(*box.start(PROCEDURE, ["A", "B", "C"])) as pawl:
        failures = [OSError("the line went dead"), None, ToolError("declined")]

        @pawl.tool
        def order(id):
            return Order(date(2026, 1, 2), float("nan"))

        @pawl.tool
        def pay(id, currency="EUR", **more):
            box.served.append("pay")
            if failure := failures.pop():
                raise failure

        assert pawl.brief().item == "A"
        pawl.new_round()
        assert "Pawl refused order" in order("B")
        assert order("A").startswith('{"placed": "2026-01-02", "rate": "NaN"}\n\nItem A, state "pay"')
        assert "Pawl refused pay" in pay("A")
        pawl.new_round()
        assert pay("A", note="é").startswith("declined\n\npay failed")
        assert "refused" not in pay("A", note="é")
        assert not pawl.stop("Done.").ok
        assert pawl.advance("finish").item == "B"
        order(id="B")
        assert "waits for a person" in pay("B")
    assert box.served == ["pay"] * 3
    results = box.pawl("results")
    assert [result["status"] for result in results] == ["done", "waiting", "pending"]
    assert results[0]["output"] == {
        "order": {"placed": "2026-01-02", "rate": "NaN"},
        "args": {"id": "A", "currency": "EUR", "note": "é"},
    }


def test_the_async_client_works_through_a_batch(box):
    async def order(id):
        return "found"

    async def main():
        async for pawl in AsyncPawl.contexts(*box.start(PROCEDURE, ["A"])):
            helper = pawl.subagent()
            assert (await helper.brief()).item == "A"
            assert 'state "pay"' in await helper.tool(order)("A")
            assert not (await helper.ask("Which?")).ok
            assert (await pawl.note("Careful.")).ok
            assert (await pawl.before("1", "pay", {"id": "A"})).ok
            assert (await pawl.after("1", {"paid": True})).ok
            assert "pawl_advance" in [tool.name for tool in await pawl.tools()]
            assert (await pawl.call("pawl_advance", {"on": "finish"})).ok

    asyncio.run(main())
    assert box.statuses() == {"A": "done"}


def test_it_fails_closed_and_carries_on_when_the_daemon_is_back(box):
    url, token = box.start(PROCEDURE, ["A"])
    with pytest.raises(PawlError, match="does not open this run"):
        Pawl(url, "wrong").brief()
    pawl = Pawl(url, token, patience=0)
    pawl.brief()

    @pawl.tool
    def order(id):
        box.served.append("order")
        box.kill_daemon()
        return "unchecked"

    assert order("A").startswith("order ran, and its result could not be recorded")
    assert order("A").startswith("Pawl refused order")
    assert box.served == ["order"]
    with pytest.raises(Unreachable, match="pawl daemon start"):
        pawl.stop()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(Pawl(url, token, agent=pawl.agent, patience=60).brief)
        box.pawl("daemon", "start")
        assert waiting.result().item == "A"


def test_both_clients_have_every_route_and_field():
    for path, methods in json.loads((ROOT / "openapi.json").read_text())["paths"].items():
        fields = set(methods["post"]["requestBody"]["content"]["application/json"]["schema"]["properties"])
        for client in (Pawl, AsyncPawl):
            taken = set(inspect.signature(getattr(client, path[1:])).parameters)
            assert fields - taken <= {"agent", "parent", "round", "id"}, path


def test_it_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-S", "-B", "-c", "import pawl_client"], cwd=ROOT / "python/src", check=True)
