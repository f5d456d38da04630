"""How much a campaign did, so that a clean result can be weighed."""

from collections import Counter

from proof.chat_checks import NOTICE
from proof.evidence import REPEAT, Evidence


def figures(seen: Evidence) -> dict[str, int]:
    cut_off = [start for start in seen.starts if (start.run, start.attempt) not in seen.ends]
    chat, slots = seen.chat, Counter[str]()
    notices = {text[text.index(NOTICE) :] for text in chat.received if NOTICE in text}
    for run in seen.runs:
        slots[run.state] += run.slots
    watches = seen.watches.values()
    handovers = [each for watch in watches for each in watch.handovers]
    failed = sum(not each.passes for each in handovers)
    done = sum(len(watch.results) for watch in watches)
    return {
        "Nodes killed": len(seen.killed),
        "… in the middle of a turn": len({start.node for start in cut_off} & seen.killed.keys()),
        "Turns cut off": len(cut_off),
        "Clients killed": seen.clients_killed,
        "Freezes": seen.dealt["freeze"],
        "Database restarts and crashes": seen.dealt["restart"] + seen.dealt["crash"],
        "Channel outages": seen.dealt["channel outage"],
        "Slow hours": seen.dealt["slow hour"],
        "Clock leaps": seen.dealt["clock leap"],
        "Full disks": seen.dealt["full disk"],
        "Jobs acknowledged": len(seen.acknowledged) + len(seen.recurring),
        "Additions refused with an error": seen.refusals,
        "Slots": slots.total(),
        "… done": slots["done"],
        "… interrupted, and reported": slots["interrupted"],
        "… failed, in a watch": slots["failed"],
        "… skipped or missed by policy": slots["skipped"] + slots["missed"],
        "… cancelled at the end": slots["cancelled"],
        "Runs with a further attempt": sum(run.attempt > 1 for run in seen.runs),
        "Turns in conversations": sum(start.lane != start.name for start in seen.starts),
        "Commands started": seen.commands.total(),
        "Messages received": len(seen.received),
        "… marked as a possible repeat": sum(title.endswith(REPEAT) for title, _ in seen.received),
        "Chat messages to the agent": len(chat.notes),
        "… cut off, with a notice": len(notices),
        "/remind commands": len(chat.errands),
        "Buttons pressed": len(chat.presses),
        "… twice": chat.presses.total() - len(chat.presses),
        "Messages from a stranger": chat.strangers_messages,
        "Times that a node began to listen": chat.connections,
        "Messages received in the chat": len(chat.received),
        "… marked as a repeat": sum(REPEAT.strip() in text for text in chat.received),
        "Kills aimed at a look": seen.dealt["aimed kill"],
        "Items due to the watches": sum(len(watch.due) for watch in watches),
        "Entries gone before any look": sum(watch.unserved for watch in watches),
        "Entries gone after an unstored look": sum(watch.unstored for watch in watches),
        "Hand-overs of items": len(handovers),
        "… failed on purpose": failed,
        "… cut off before a success": len(handovers) - failed - done,
    }
