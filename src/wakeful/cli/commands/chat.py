"""`chat`, which is also what `wakeful` does with no command."""

from wakeful.cli.command import Call, argument, command
from wakeful.core.messages import MAIN
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.operations.options import normalise


@command(
    argument("text", nargs="*", metavar="TEXT", help=N_("send this, print the answer, and exit")),
    argument("--conversation", metavar="NAME", help=N_("which of this folder's (default: main)")),
    examples=("chat", '"every weekday at 18:00, write my daily report"', "--conversation ops"),
    usage="[TEXT] [--conversation NAME]",
)
def chat(call: Call) -> int:
    if call.args.json:
        raise Refused(_("A chat has no JSON form. Use `add now --ask …`, then `wait --json`."))
    name = normalise({"conversation": call.args.conversation})["conversation"] or MAIN

    from wakeful.cli.chat.modes import run_chat

    return run_chat(" ".join(call.args.text) if call.args.text else None, name)
