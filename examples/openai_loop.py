"""A hand-written loop on the openai client, which pulls its scheduled turns with `take`.

OPENAI_API_KEY=… OPENAI_MODEL=… python openai_loop.py "In a minute, tell me a joke"

OPENAI_BASE_URL chooses another server. Jobs are kept in ./jobs.db, so they survive Ctrl-C.
"""

import os
import sys
from contextlib import closing, suppress

from openai import OpenAI, OpenAIError

from wakeful import Wakeful

MAX_STEPS = 10

client, model = OpenAI(), os.environ["OPENAI_MODEL"]
history = []


def answer(text, tools):
    history.append({"role": "user", "content": text})
    for _ in range(MAX_STEPS):
        response = client.chat.completions.create(model=model, messages=history, tools=tools.openai)
        reply = response.choices[0].message
        history.append(reply)
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = tools.call(call.function.name, call.function.arguments)
            history.append({"role": "tool", "tool_call_id": call.id, "content": result})
    raise OpenAIError(f"No answer in {MAX_STEPS} steps.")


def confirm(question):
    return sys.stdin.isatty() and input(f"{question}\n[y/N] ") == "y"


def catch_up(wake, timeout):
    while turn := wake.take("main", timeout=timeout):
        try:
            # With `turn` there are no scheduling tools, so a fired prompt makes no new job.
            turn.done(answer(turn.message, wake.tools(turn)))
        except OpenAIError as error:
            turn.fail(str(error))
    messages = wake.inbox(unseen=True)
    for message in reversed(messages):
        print(f"[{message.name}] {message.text}", flush=True)
    wake.mark_seen(messages)


with closing(Wakeful("jobs.db")) as wake, suppress(KeyboardInterrupt):
    catch_up(wake, timeout=0)  # The first `take` also tells wakeful that this program answers.
    if request := " ".join(sys.argv[1:]):
        print(answer(request, wake.tools(conversation="main", confirm=confirm)), flush=True)
    while True:
        catch_up(wake, timeout=1)
