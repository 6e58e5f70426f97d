"""The program that test/conformance starts: `conformance_host.py LIBRARY URL TOKEN`."""

import asyncio
import os
import subprocess
import sys

from pawl_client import Pawl

MODEL = {"base_url": os.environ["OPENAI_BASE_URL"], "api_key": "dummy"}
# A reply that reports more tokens than this has the history cut down to its first message.
FULL = 100_000


def shell(command: str):
    """Run a command."""
    return subprocess.run(command, shell=True, capture_output=True, text=True).stdout or "(no output)"


def openai_agents(pawl):
    import agents
    from openai import AsyncOpenAI

    from pawl_client.openai_agents import PawlAgent, run

    class Compaction(agents.RunHooks):
        due, start = False, 1

        async def on_llm_end(self, context, agent, response):
            self.due = response.usage.input_tokens > FULL

        def cut(self, data):
            history = data.model_data.input
            if self.due:
                self.due, self.start = False, len(history)
            return agents.run_config.ModelInputData([history[0], *history[self.start :]], None)

    model = agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(**MODEL))
    tools, compaction = [agents.function_tool(shell)], Compaction()
    helper = PawlAgent(name="helper", model=model, tools=tools).as_tool("delegate", "Hand over a task.")
    agent = PawlAgent(name="main", model=model, tools=[*tools, helper])
    config = agents.RunConfig(tracing_disabled=True, call_model_input_filter=compaction.cut)
    asyncio.run(run(pawl, agent, "Begin.", run_config=config, hooks=compaction))


def langchain(pawl):
    from langchain.agents import create_agent
    from langchain.agents.middleware import before_model
    from langchain_core.messages import RemoveMessage
    from langchain_openai import ChatOpenAI

    from pawl_client.langchain import PawlMiddleware

    model = ChatOpenAI(model="scripted", use_responses_api=False, **MODEL)
    gates = PawlMiddleware(pawl, names={"delegate": "agent"})

    def delegate(input: str):
        """Hand over a task."""
        return create_agent(model, [shell], middleware=[gates]).invoke({"messages": input})["messages"][-1].text

    @before_model
    def compaction(state, _):
        usages = [getattr(message, "usage_metadata", None) for message in state["messages"]]
        if any(usage["input_tokens"] > FULL for usage in usages if usage):
            return {"messages": [RemoveMessage(message.id) for message in state["messages"][1:]]}
        return None

    create_agent(model, [shell, delegate], middleware=[compaction, gates]).invoke({"messages": "Begin."})


library, url, token = sys.argv[1:]
with Pawl(url, token, patience=0) as pawl:
    {"openai-agents": openai_agents, "langchain": langchain}[library](pawl)
