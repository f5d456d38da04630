"""A LangGraph agent, which wakeful calls from a background thread whenever a job is due.

pip install langgraph langchain-openai
OPENAI_API_KEY=… OPENAI_MODEL=… python langgraph_agent.py "In a minute, tell me a joke"

OPENAI_BASE_URL chooses another server. Jobs are kept in ./jobs.db, so they survive Ctrl-C.
"""

import os
import sys
import time
from contextlib import suppress

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from wakeful import Turn, Wakeful

model = ChatOpenAI(model=os.environ["OPENAI_MODEL"], use_responses_api=False)


def answer(text, functions):
    tools = [tool(function, parse_docstring="Args:" in function.__doc__) for function in functions]
    equipped = model.bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [equipped.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    state = graph.compile().invoke({"messages": [("user", text)]}, {"recursion_limit": 20})
    return state["messages"][-1].content


def scheduled(turn: Turn) -> str:
    # With `turn` there are no scheduling tools, so a fired prompt makes no new job.
    return answer(turn.message, wake.tools(turn).functions)


wake = Wakeful("jobs.db", agent=scheduled)

with wake, suppress(KeyboardInterrupt):
    if request := " ".join(sys.argv[1:]):
        print(answer(request, wake.tools().functions), flush=True)
    while True:
        messages = wake.inbox(unseen=True)
        for message in reversed(messages):
            print(f"[{message.name}] {message.text}", flush=True)
        wake.mark_seen(messages)
        time.sleep(1)
