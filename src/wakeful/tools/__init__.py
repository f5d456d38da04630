"""The tools for jobs and memory that a model calls, defined once for every kind of caller."""

from wakeful.site import Site
from wakeful.tools.background import start_background
from wakeful.tools.caller import Caller
from wakeful.tools.calls import Answer, Tool
from wakeful.tools.edit_heartbeat import heartbeat_tool
from wakeful.tools.folders import in_group
from wakeful.tools.list_jobs import list_tool
from wakeful.tools.manage_job import manage_tool
from wakeful.tools.memory import forget_tool, reading_tool, remember_tool
from wakeful.tools.resolve_job import resolve_tool
from wakeful.tools.schedule import schedule_tool
from wakeful.tools.search_history import search_tool
from wakeful.tools.wait_job import wait_tool

__all__ = ["Answer", "Caller", "Tool", "scheduling_tools", "start_background"]


def scheduling_tools(site: Site, caller: Caller) -> list[Tool]:
    """Each tool returns an `Answer` or raises `Refused`. A job's own turn gets none."""
    if caller.run and caller.run.job:
        return []
    makers = (schedule_tool, list_tool, manage_tool, wait_tool, resolve_tool)
    private = [] if in_group(site, caller) else [remember_tool, forget_tool, heartbeat_tool]
    if private and caller.run is None:
        private.append(reading_tool)
    return [make(site, caller) for make in (*makers, search_tool, *private)]
