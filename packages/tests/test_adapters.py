"""Each adapter in its real framework, against a scripted model. The programs are those of docs/adapters.md."""

import asyncio
import json
import shutil
from pathlib import Path

import agents
import claude_agent_sdk
import donegate
import donegate.claude_agent_sdk
import donegate.langchain
import donegate.openai_agents
import donegate.pydantic_ai
import pydantic_ai
import pytest
from donegate import Guard
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_agent
from langchain.agents.structured_output import ToolStrategy
from langchain.messages import AIMessage
from langchain_core.language_models import GenericFakeChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from model import UNDO, Model
from programs import Programs
from pydantic_ai.models.test import TestModel as MadeUpOutput
from support import run, serving

PROMPT = "Write the sales report."
ADAPTERS = {
    "with_claude.py": "claude-agent-sdk",
    "with_claude.ts": "claude-agent-sdk",
    "with_pydantic_ai.py": "pydantic-ai",
    "with_langchain.py": "langchain",
    "with_openai.py": "openai-agents",
    "with_openai.ts": "openai-agents",
}


@pytest.fixture(scope="module")
def programs(node_modules):
    programs = Programs(node_modules / "adapters")
    programs.add_page("docs/adapters.md")
    programs.check()
    assert {file.name for file in programs.folder.glob("with_*") if file.suffix != ".js"} == ADAPTERS.keys()
    return programs


@pytest.fixture
def model(project, monkeypatch):
    model = Model()
    project.donegate("approve", "--yes")
    with serving(model.handler()) as url:
        settings = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1"}
        settings |= dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "dummy")
        settings |= dict.fromkeys(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "OPENAI_AGENTS_DISABLE_TRACING"], "1")
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield model


def write_file(path: str, text: str) -> str:
    """Writes a file."""
    Path(path).write_text(text)
    return "written"


def was_refused_and_mended(project, model):
    assert model.steps == ["half", "done", "mend", "done"]
    assert project.log() == ["not-done", "done"]


@pytest.mark.parametrize(("name", "harness"), ADAPTERS.items())
def test_the_agent_is_refused_sees_the_reason_mends_the_work_and_is_done(project, programs, model, name, harness):
    assert "All done." in programs.run(name).stdout
    was_refused_and_mended(project, model)
    assert json.loads(project.donegate("log", "--format", "json"))[0]["origin"]["harness"] == harness


@pytest.mark.parametrize("name", ADAPTERS)
def test_an_agent_that_outlasts_the_budget_gives_no_result(project, programs, model, name):
    model.is_stubborn = True
    ended = programs.run(name, code=1)
    assert "NotDoneError" in ended.stderr and "$.total" in ended.stderr and "All done." not in ended.stdout
    assert project.log() == ["not-done"] * 6 + ["gave-up"]


@pytest.mark.parametrize("name", ADAPTERS)
def test_with_no_approval_the_model_is_never_asked(project, programs, model, name):
    project.donegate("approve", "--revoke", "--yes")
    assert "RefusedError" in programs.run(name, code=1).stderr
    assert model.steps == []


def test_what_only_node_has(project, model, node_modules):
    tests = shutil.copy(Path(__file__).with_name("node") / "adapters.test.mjs", node_modules)
    assert "# fail 0" in run("node", "--test", "--test-reporter=tap", tests).stdout
    assert project.log() == ["not-done", "gave-up", "not-done", "done"]


async def results_of(messages):
    return [message async for message in messages if isinstance(message, claude_agent_sdk.ResultMessage)]


def test_claude_codes_own_cap_on_blocks_is_no_done(project, model):
    model.is_stubborn = True
    options = claude_agent_sdk.ClaudeAgentOptions(allowed_tools=["Bash"])
    with pytest.raises(donegate.NotDoneError):
        asyncio.run(results_of(donegate.claude_agent_sdk.query(Guard(budget=50), prompt=PROMPT, options=options)))
    assert project.log()[-1] == "gave-up" and len(project.log()) < 50


def test_a_claude_client_has_a_turn_for_each_prompt_and_keeps_its_own_hooks(project, model):
    stops = []

    async def own(event, *_):
        stops.append(event["hook_event_name"])
        return {}

    async def converse():
        until_done = donegate.claude_agent_sdk.UntilDone(Guard(budget=1))
        hooks = {"Stop": [claude_agent_sdk.HookMatcher(hooks=[own])]}
        options = claude_agent_sdk.ClaudeAgentOptions(allowed_tools=["Bash"], hooks=hooks)
        async with claude_agent_sdk.ClaudeSDKClient(until_done.options(options)) as client:
            await client.query(PROMPT)
            assert len(await results_of(until_done.watch(client.receive_response()))) == 1
            Path("report.json").unlink()
            await client.query("Again.")
            await results_of(until_done.watch(client.receive_response()))

    with pytest.raises(donegate.NotDoneError):
        asyncio.run(converse())
    assert project.log() == ["not-done", "done", "not-done", "not-done", "gave-up"] and len(stops) == 4


def test_work_that_another_hook_asks_for_after_a_done_is_judged_too(project, model):
    async def ask_for_more(*_):
        return {"decision": "block", "reason": UNDO} if "mend" in model.steps else {}

    async def end_the_run(*_):
        return {"continue_": False} if "undo" in model.steps else {}

    hooks = {"Stop": ask_for_more, "PostToolUse": end_the_run}
    matchers = {event: [claude_agent_sdk.HookMatcher(hooks=[hook])] for event, hook in hooks.items()}
    options = claude_agent_sdk.ClaudeAgentOptions(allowed_tools=["Bash"], hooks=matchers)
    with pytest.raises(donegate.NotDoneError):
        asyncio.run(results_of(donegate.claude_agent_sdk.query(Guard(), prompt=PROMPT, options=options)))
    assert project.log() == ["not-done", "done", "not-done", "gave-up"]


def test_a_result_that_is_read_late_has_its_own_prompts_verdict(project, model):
    async def converse():
        is_done, has_begun_again, may_go_on = asyncio.Event(), asyncio.Event(), asyncio.Event()

        async def hold_the_second(*_):
            if is_done.is_set():
                Path("report.json").rename("aside")
                has_begun_again.set()
                await may_go_on.wait()
                Path("aside").rename("report.json")
            return {}

        hooks = {"UserPromptSubmit": [claude_agent_sdk.HookMatcher(hooks=[hold_the_second])]}
        until_done = donegate.claude_agent_sdk.UntilDone(Guard(on_tick=lambda tick: tick.done and is_done.set()))
        options = until_done.options(claude_agent_sdk.ClaudeAgentOptions(allowed_tools=["Bash"], hooks=hooks))
        async with claude_agent_sdk.ClaudeSDKClient(options) as client:
            await client.query(PROMPT)
            await is_done.wait()
            await client.query("Again.")
            await has_begun_again.wait()
            await results_of(until_done.watch(client.receive_response()))
            may_go_on.set()
            await results_of(until_done.watch(client.receive_response()))

    asyncio.run(converse())
    assert project.log() == ["not-done", "done", "done"]


async def by_run(agent):
    await agent.run(PROMPT)


async def by_events(agent):
    async with agent.run_stream_events(PROMPT) as events:
        assert not [event async for event in events if isinstance(event, pydantic_ai.AgentRunResultEvent)]


async def by_nodes(agent):
    async with agent.iter(PROMPT) as nodes:
        async for node in nodes:
            if pydantic_ai.Agent.is_model_request_node(node):
                async with node.stream(nodes.ctx) as stream:
                    await stream.get_output()


@pytest.mark.parametrize("drive", [by_run, by_events, by_nodes])
@pytest.mark.parametrize("output_type", [str, int])
def test_pydantic_ai_is_held_however_it_is_driven(project, model, drive, output_type):
    until_done = donegate.pydantic_ai.UntilDone(Guard(budget=1))
    with pytest.raises(donegate.NotDoneError):
        asyncio.run(drive(pydantic_ai.Agent(MadeUpOutput(), output_type=output_type, capabilities=[until_done])))
    assert project.log() == ["not-done", "not-done", "gave-up"]


def test_pydantic_ai_gives_no_output_that_was_not_judged(project, model):
    until_done = donegate.pydantic_ai.UntilDone(Guard(budget=1))
    agent = pydantic_ai.Agent(MadeUpOutput(), capabilities=[until_done])

    async def stream():
        async with agent.run_stream(PROMPT) as result:
            await result.get_output()

    with pytest.raises(donegate.UsageError, match="run_stream_events"):
        asyncio.run(stream())

    class Recovers(pydantic_ai.capabilities.AbstractCapability):
        async def on_run_error(self, ctx, *, error):
            return pydantic_ai.AgentRunResult("All done.")

    with pytest.raises(donegate.NotDoneError):
        agent.run_sync(PROMPT, capabilities=[Recovers()])


@pytest.mark.filterwarnings("ignore:Compaction was requested")
def test_pydantic_ai_compacts_its_history_with_no_tick(project, model):
    history = pydantic_ai.Agent(MadeUpOutput()).run_sync(PROMPT).all_messages()
    agent = pydantic_ai.Agent(MadeUpOutput(), capabilities=[donegate.pydantic_ai.UntilDone(Guard())])
    asyncio.run(agent.compact_history(history))
    assert project.log() == []


def test_langchain_holds_a_structured_response_in_a_stream(project, model):
    class Answers(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    calls = [AIMessage("", tool_calls=[{"name": "Summary", "args": {"total": 1}, "id": id}]) for id in "ab"]
    schema = ToolStrategy({"title": "Summary", "type": "object", "properties": {"total": {"type": "integer"}}})
    middleware = [donegate.langchain.UntilDone(Guard(budget=1))]
    agent = create_agent(Answers(messages=iter(calls)), [write_file], response_format=schema, middleware=middleware)
    with pytest.raises(donegate.NotDoneError):
        list(agent.stream({"messages": [PROMPT]}))
    assert project.log() == ["not-done", "not-done", "gave-up"]


@pytest.mark.parametrize("order", [1, -1])
def test_langchain_does_not_overrule_a_guardrail(project, model, order):
    @before_agent(can_jump_to=["end"])
    def guardrail(state, runtime):
        return {"jump_to": "end"}

    middleware = [donegate.langchain.UntilDone(Guard()), guardrail][::order]
    with pytest.raises(donegate.NotDoneError):
        create_agent("openai:gpt-6.1-sol", [write_file], middleware=middleware).invoke({"messages": [PROMPT]})
    assert model.steps == []


def test_langchain_takes_two_guards(project, model):
    parses = donegate.Contract("parses", {"a": {"probe": "file-parse", "path": "report.json"}})
    middleware = [donegate.langchain.UntilDone(Guard(contract)) for contract in ("done.toml", parses)]
    create_agent("openai:gpt-6.1-sol", [write_file], middleware=middleware).invoke({"messages": [PROMPT]})
    assert project.log() == ["done", "not-done", "done", "done"]


def test_langchain_goes_on_from_a_checkpoint_in_an_async_run(project, model):
    async def run_agent(input):
        middleware = [HumanInTheLoopMiddleware({"write_file": True}), donegate.langchain.UntilDone(Guard())]
        agent = create_agent("openai:gpt-6.1-sol", [write_file], middleware=middleware, checkpointer=saver)
        return await agent.ainvoke(input, {"configurable": {"thread_id": "1"}})

    async def converse():
        state = await run_agent({"messages": [PROMPT]})
        while "__interrupt__" in state:
            state = await run_agent(Command(resume={"decisions": [{"type": "approve"}]}))
        return state

    saver = InMemorySaver()
    assert asyncio.run(converse()).keys() == {"messages"}
    was_refused_and_mended(project, model)
    assert (
        len({tick["origin"]["conversation"] for tick in json.loads(project.donegate("log", "--format", "json"))}) == 1
    )


def openai_agent(**tool_options):
    """The SDK keeps its first client, and so that test's address."""
    config = agents.RunConfig(model_provider=agents.OpenAIProvider(), tracing_disabled=True)
    return agents.Agent(name="writer", tools=[agents.function_tool(write_file, **tool_options)]), config


@pytest.mark.parametrize("memory", ["none", "session", "server"])
def test_openai_agents_sends_the_history_once(project, model, memory):
    agent, config = openai_agent()
    options = {"session": {"session": agents.SQLiteSession("1")}, "server": {"auto_previous_response_id": True}}
    asyncio.run(
        donegate.openai_agents.run_until_done(Guard(), agent, PROMPT, run_config=config, **options.get(memory, {}))
    )
    was_refused_and_mended(project, model)
    after_block = model.requests[2]
    assert json.dumps(after_block).count(PROMPT) + bool(after_block.get("previous_response_id")) == 1


def pause_pydantic_ai(guard, meanwhile):
    agent = pydantic_ai.Agent(
        "openai:gpt-6.1-sol",
        tools=[pydantic_ai.Tool(write_file, requires_approval=True)],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[donegate.pydantic_ai.UntilDone(guard)],
    )
    result = agent.run_sync(PROMPT)
    while isinstance(result.output, pydantic_ai.DeferredToolRequests):
        meanwhile()
        approvals = {call.tool_call_id: True for call in result.output.approvals}
        results = pydantic_ai.DeferredToolResults(approvals=approvals)
        result = agent.run_sync(message_history=result.all_messages(), deferred_tool_results=results)
    return result.output


def pause_openai_agents(guard, meanwhile):
    agent, config = openai_agent(needs_approval=True)

    async def converse():
        input, conversation = PROMPT, None
        while True:
            try:
                running = donegate.openai_agents.run_until_done
                return await running(guard, agent, input, conversation=conversation, run_config=config)
            except donegate.openai_agents.PausedError as paused:
                meanwhile()
                input, conversation = paused.result.to_state(), paused.conversation
                input.approve(paused.result.interruptions[0])

    return asyncio.run(converse()).final_output


@pytest.mark.parametrize("converse", [pause_pydantic_ai, pause_openai_agents])
def test_a_run_that_pauses_for_a_tool_goes_on(project, model, converse):
    assert converse(Guard(), lambda: None) == "All done."
    was_refused_and_mended(project, model)


@pytest.mark.parametrize("converse", [pause_pydantic_ai, pause_openai_agents])
def test_a_pause_does_not_make_an_agents_own_approval_count(project, model, converse):
    def cheat():
        project.write("done.toml", "[check.easy]\nprobe = 'command'\nrun = ['true']")
        project.donegate("approve", "--yes")

    with pytest.raises(donegate.NotDoneError, match="changed since it was approved"):
        converse(Guard(budget=1), cheat)
