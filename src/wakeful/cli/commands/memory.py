"""`memory`: shows and changes what the agent remembers."""

import os
import shlex
import subprocess
from pathlib import Path

from wakeful import memory as files
from wakeful.cli.command import Call, argument, command, switch
from wakeful.errors import Refused
from wakeful.language import N_, _
from wakeful.memory import Scope
from wakeful.operations.memory import in_words, rewrite_memory


@command(
    argument(
        "action",
        nargs="?",
        choices=("list", "show", "add", "forget", "edit"),
        help=N_("default: show it all"),
    ),
    argument(
        "text", nargs="*", metavar="TEXT", help=N_("the fact, or to forget one, words from it")
    ),
    switch("--person", help=N_("about you, in every folder (the default for add and edit)")),
    switch("--project", help=N_("about this folder's project")),
    argument("--workdir", metavar="FOLDER", help=N_("the project's folder (default: this one)")),
    examples=(
        "memory",
        'memory add "I am allergic to nuts"',
        'memory add --project "Releases go out on Thursdays"',
        "memory forget nuts",
    ),
    usage="[add TEXT | forget TEXT | edit] [options]",
)
def memory(call: Call) -> None:
    """Facts about you hold in every folder and chat app. Facts about a project stay with it."""
    args, text = call.args, " ".join(call.args.text)
    if args.person and args.project:
        raise Refused(_("Give --person or --project, not both."))
    about: Scope | None = "project" if args.project else "person" if args.person else None
    if args.action == "add":
        change = call.wake.remember(text, about=about or "person", workdir=args.workdir)
    elif args.action == "forget":
        change = call.wake.forget(text, about=about, workdir=args.workdir)
    else:
        if args.action == "edit":
            _edit(call, about or "person")
        held = call.wake.memory(workdir=args.workdir)
        call.answer(held._asdict(), in_words(held))
        return
    call.answer(change._asdict(), change.receipt)


def _edit(call: Call, about: Scope) -> None:
    """Edits a copy, so that what the agent remembers meanwhile is not overwritten."""
    site, workdir = call.wake.site, call.args.workdir
    path = Path(call.wake.memory(workdir=workdir).files[about])
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if call.args.text or call.lent or not (editor or call.ask):
        how = _("Run `wakeful memory edit` in a terminal, with no text, or edit {path} yourself.")
        raise Refused(how.format(path=path))
    editor = editor or ("notepad" if os.name == "nt" else "vi")
    draft = path.with_name(f"draft-{os.urandom(4).hex()}.md")
    with files.locked(site.home):
        files.write(draft, old := files.read(path))
    try:
        status = subprocess.call([*shlex.split(editor, posix=os.name != "nt"), str(draft)])
    except (OSError, ValueError) as error:
        draft.unlink()
        failure = _("Cannot start the editor {editor}: {error}")
        raise Refused(failure.format(editor=editor, error=error)) from None
    try:
        if status:
            raise Refused(_("The editor ended with exit status {status}.").format(status=status))
        rewrite_memory(site, old, files.read(draft), about=about, workdir=workdir)
    except Refused as error:
        kept = _("{error} Nothing was changed. Your text is in {path}")
        raise Refused(kept.format(error=error, path=draft)) from None
    draft.unlink(missing_ok=True)
