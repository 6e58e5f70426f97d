"""Each real library, set up as its user would. `trim(history)` gives what is left of a history."""

import asyncio

import agents
from langchain.agents import create_agent
from langchain.agents.middleware import before_model, wrap_model_call
from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from openai import AsyncOpenAI

from pawl_client.langchain import PawlMiddleware
from pawl_client.openai_agents import PawlAgent, run

agents.set_tracing_disabled(True)


def openai_model(url):
    return agents.OpenAIChatCompletionsModel("scripted", AsyncOpenAI(base_url=url, api_key="dummy", max_retries=0))


def langchain_model(url):
    return ChatOpenAI(model="scripted", base_url=url, api_key="dummy", max_retries=0, use_responses_api=False)


def openai_agents(pawl, url, functions, trim=list):
    model, tools = openai_model(url), [agents.function_tool(function) for function in functions]
    helper = PawlAgent(name="helper", model=model, tools=tools).as_tool("delegate", "Hand over a task.")
    config = agents.RunConfig(
        call_model_input_filter=lambda data: agents.run_config.ModelInputData(trim(data.model_data.input), None)
    )
    asyncio.run(run(pawl, PawlAgent(name="main", model=model, tools=[*tools, helper]), "Begin.", run_config=config))


def langchain(pawl, url, functions, trim=list):
    """It cuts the history for good."""
    model, middleware = langchain_model(url), PawlMiddleware(pawl, names={"delegate": "agent"})

    def delegate(input: str):
        """Hand over a task."""
        return create_agent(model, functions, middleware=[middleware]).invoke({"messages": input})["messages"][-1].text

    @before_model
    def cut(state, _):
        kept = {message.id for message in trim(state["messages"])}
        return {"messages": [RemoveMessage(message.id) for message in state["messages"] if message.id not in kept]}

    create_agent(model, [*functions, delegate], middleware=[cut, middleware]).invoke({"messages": "Begin."})


def langchain_async(pawl, url, functions, trim=list):
    """It cuts the history for each request."""
    model, middleware = langchain_model(url), PawlMiddleware(pawl, names={"delegate": "agent"})

    async def delegate(input: str):
        """Hand over a task."""
        state = await create_agent(model, functions, middleware=[middleware]).ainvoke({"messages": input})
        return state["messages"][-1].text

    @wrap_model_call
    async def cut(request, handler):
        return await handler(request.override(messages=trim(request.messages)))

    agent = create_agent(model, [*functions, delegate], middleware=[cut, middleware])
    asyncio.run(agent.ainvoke({"messages": "Begin."}))


LIBRARIES = [openai_agents, langchain, langchain_async]
