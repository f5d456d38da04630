"""Changes a job's definition, and settles what it was doing under the old one."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Unpack

from msgspec.structs import replace

from wakeful.core.fingerprints import fingerprint
from wakeful.core.jobs import COMMANDS, GATES, LIVE, Job, Memory, conversation_key
from wakeful.core.options import ACTIONS, FOR_ASK, FOR_WATCH, OPTIONS, TIMING, Options
from wakeful.core.overrides import carried
from wakeful.core.watches import Finding
from wakeful.core.zones import move_to_zone
from wakeful.errors import Refused
from wakeful.language import _
from wakeful.operations.additions import check_name_is_free
from wakeful.operations.defaults import given_to, names_zone, standing_defaults, standing_place
from wakeful.operations.drafts import Author, build_job, check_pace, vet_job
from wakeful.operations.followers import renamed_followers
from wakeful.operations.hooks import hooks_of
from wakeful.operations.jobs import JobRef, find_job
from wakeful.operations.options import is_local, normalise, options_of
from wakeful.operations.sharing import Unaccepted, new_sharing
from wakeful.operations.triggers import event_of, with_trigger_data
from wakeful.operations.watches import first_look
from wakeful.provenance import mark_outside, takes_outside_text
from wakeful.site import Site
from wakeful.text.states import state_name
from wakeful.timing import After, Every, Once, check_zone
from wakeful.timing.display import zone_to_show
from wakeful.timing.zones import TICK

_PLANNED = ("model_wrote", *(name for name, option in OPTIONS.items() if option.planned))
"""An edit to any of these outdates a plan."""
_LOOKING = ("watch", "select", "workdir")
_ENDING = ("until", "tz")


def edit_job(
    site: Site,
    job: JobRef,
    when: str | datetime | None = None,
    *,
    author: Author = "program",
    confirmed: bool = False,
    said: datetime | None = None,
    looks: list[Finding] | None = None,
    **options: Unpack[Options],
) -> Job:
    """Changes the options that are given; `None` puts one back to its default.

    A model may change a job that holds any privilege only if a person has `confirmed` it.
    A new `when` counts from when it was `said`.
    A new source gets its first look here, unless the caller has taken those `looks`.
    """
    changes = normalise({**options, **({"when": when} if when else {})})
    accepted = changes.pop("accept_sharing", None) is True or author == "model"
    if not changes:
        raise Refused(_("Name something to change, such as --when or --ask."))
    if author == "model" and not confirmed and changes.get("watch"):
        raise Refused(_("A watch that a model proposes needs the person's approval."))
    if looks is None and changes.keys() & _LOOKING and (author != "model" or confirmed):
        old = find_job(site, job)
        if old.spec.watch or changes.get("watch"):
            looks = first_look(
                site, _edited(site, old, changes, author, site.clock.now(), said), old
            )
    with site.store.write():
        now, old = site.clock.now(), find_job(site, job)
        only_renamed = old.state not in LIVE and changes.keys() == {"name"}
        if not only_renamed:
            hooks_of(old).before_edit(site, old, changes)
        if author == "model" and not confirmed and (old.spec.privileged or changes.get("allow")):
            sentence = _(
                "Only the person can make this change, because {name} would run with their "
                "permissions. They can use: {command} …"
            )
            raise Refused(sentence.format(name=old.name, command=old.command("edit")))
        if only_renamed:
            return _rename_ended(site, old, changes["name"] or old.name)
        old = fire_if_due(site, old, now)
        new = _edited(site, old, changes, author, now, said if "when" in changes else None)
        if not accepted and (found := new_sharing(site.store, [new], [old])):
            raise Unaccepted(found)
        return redefine_job(site, old, new, now, looks or [])


def draft_edit(site: Site, job: Job, **options: Any) -> Job:
    """The job as a person's edit would leave it. Nothing is stored."""
    return _edited(site, job, normalise(options), "person", site.clock.now(), None)


def _rename_ended(site: Site, job: Job, name: str) -> Job:
    """It stays as it ended, so its folder, its channels and its times need not hold any more."""
    if name != job.name:
        check_name_is_free(site, name)
        job = replace(job, name=name)
        for each in (job, *renamed_followers(site, job)):
            site.store.jobs.redefine(each, fingerprint(each))
    return job


def fire_if_due(site: Site, job: Job, now: datetime) -> Job:
    """A slot that came due under the old definition must not be swallowed by an edit."""
    if job.state == "active" and job.schedule.recurring and job.next and job.next <= now:
        site.store.firing.fire([job], now)
        return find_job(site, job)
    return job


def redefine_job(
    site: Site, old: Job, new: Job, now: datetime, looks: Sequence[Finding] = ()
) -> Job:
    if new.name != old.name or old.state not in LIVE:
        check_name_is_free(site, new.name)
    if new.schedule is not old.schedule and new.schedule.recurring:
        site.store.firing.pass_fired(new)  # A slot fires a moment ahead of its time.
    if (
        new.next
        and not old.schedule.recurring
        and (run := site.store.deferred.delayed_run(old, now))
    ):
        site.store.stopping.stop(run, "job_edited", now)  # Its one run has a new time.
    site.store.jobs.redefine(new, fingerprint(new))
    if old.spec.watch or new.spec.watch:
        site.store.watches.forget_others(new)
        site.store.watches.record(new, looks)
    if new.name != old.name:
        for follower in renamed_followers(site, new):
            site.store.jobs.redefine(follower, fingerprint(follower))
    _follow_edit(site, old, new, now)
    due = new.next and new.state == "active"  # A new zone alone does not run it again.
    if due and new.schedule is not old.schedule and new.schedule.immediate:
        site.store.firing.fire([new], now)
    if not new.memory.repeats:  # Those of a paused job have no time, but are still to come.
        site.store.jobs.retire([new.seq])
    return find_job(site, new)


def _edited(
    site: Site,
    old: Job,
    changes: dict[str, Any],
    author: Author,
    now: datetime,
    said: datetime | None,
) -> Job:
    before = options_of(old.spec)
    values = dict.fromkeys(before) | given_to(old) | {"name": old.name} | changes
    if any(changes.get(action) for action in ACTIONS):
        values.update({action: changes.get(action) for action in ACTIONS})
    if not values["ask"]:
        values.update({key: changes.get(key) for key in FOR_ASK})
    if not values["watch"]:
        values.update({key: changes.get(key) for key in FOR_WATCH})
    if "when" in changes:
        values["recurring"] = changes.get("recurring")
    revived = old.state not in LIVE and "when" in changes
    if old.state not in LIVE and not revived:
        sentence = _("{name} is {state}. To use it again, give it a new time: --when.")
        raise Refused(sentence.format(name=old.name, state=state_name(old.state)))
    timing = {key for key in TIMING if key in changes and changes[key] != before[key]}
    if timing == {"tz"} and not (
        "when" in changes or old.schedule.recurring or names_zone(old.when)
    ):
        # Read again, "tomorrow at 7am" would slide.
        old, timing = _one_off_in_zone(site, old, changes["tz"], now), set()
    retimed = revived or bool(timing)
    # The same words may now mean another time, or another job.
    retimed |= "when" in changes and isinstance(old.schedule.rule, Once | After)
    end = old.schedule.until
    if retimed and not revived and end and values["until"] and not changes.keys() & _ENDING:
        values["until"] = end.isoformat()  # Read again, "in 3 days" would slide.
    defaults = standing_defaults(old, changes)
    if "conversation" in changes and "origin" not in changes and _origin_is_implied(old):
        values["origin"] = defaults["origin"] = None
    model_wrote = tuple(
        key
        for key in COMMANDS
        if values[key] and (author == "model" if key in changes else key in old.spec.model_wrote)
    )
    new = build_job(
        site,
        values,
        author,
        model_wrote,
        now,
        None if retimed else old.schedule,
        defaults=defaults,
        just_said="when" in changes,
        said=said,
    )
    new.seq, new.id = old.seq, old.id
    new.name, new.state = new.name or old.name, "active" if revived else old.state
    new.node = old.node if old.node and new.node and not revived else new.node
    kept: dict[str, Any] = {"proposed": () if "allow" in changes else old.spec.proposed}
    kept |= standing_place(old.spec, new.spec, changes)
    new.spec = replace(with_trigger_data(new, changes, old.spec), **kept)
    check_pace(new.spec, new.schedule, author)
    vet_job(site, new, author if changes.keys() & {"ask", "agent", "model"} else "program")

    carry_over(site, old, new, now, retimed=retimed, refollow="when" in changes)
    return new


def _in_zone(job: Job, tz: str, now: datetime) -> Job:
    """A copy whose times keep their dates and their times of day."""
    job = replace(job)
    if (
        zone_to_show(job.schedule.tz).key != job.schedule.tz
    ):  # Its zone has gone, and this edit is the cure.
        job.schedule = replace(job.schedule, tz=tz)
    elif tz != job.tz:
        move_to_zone(job, tz, now)
    return job


def _one_off_in_zone(site: Site, job: Job, tz: str | None, now: datetime) -> Job:
    zone = check_zone(tz if tz and not is_local(tz) else site.tz)
    moved = _in_zone(job, zone, now)
    if moved.next and moved.next != job.next and moved.next <= now:
        sentence = _("In {zone}, the time of {name} has passed. Give a new one too, with --when.")
        raise Refused(sentence.format(zone=zone, name=job.name))
    return moved


def carry_over(
    site: Site, old: Job, new: Job, now: datetime, *, retimed: bool, refollow: bool = True
) -> None:
    """Gives a new definition what the job has done under the old one.

    Without `refollow`, a job that runs after another stays with it, whatever it is now called.
    """
    new.created = old.created
    new.fired = 0 if old.state not in LIVE or _counts_afresh(old, new) else old.fired
    if retimed:
        old = _in_zone(old, new.tz, now)
        keep_cadence(old, new, now)
        if old.schedule.overrides and old.state in LIVE and new.schedule.recurring:
            new.schedule = carried(old, replace(new.schedule, overrides=()), now)
            new.next = new.schedule.next_after(now)
        # Its owner has travelled, and today's run is not to be done again.
        due = old.next if new.spec.local_tz and new.tz != old.tz and old.when == new.when else None
        if due and due > now and old.fired and new.schedule.next_after(due - TICK) == due:
            new.next = due
    else:
        new.schedule, new.next = old.schedule, old.next
    new.waits_for, event = old.waits_for, old.waits_for or ""
    stays = event.startswith("after:") and not refollow
    if (retimed and not stays) or event.startswith("idle:"):
        new.waits_for = event_of(site, new)
    if new.schedule.times and new.fired >= new.schedule.times and new.schedule.recurring:
        new.next = new.waits_for = None
    new.memory = _memory_after_edit(old, new)
    if takes_outside_text(site, old):  # Its notes and results outlast the edit.
        mark_outside(new)


def _follow_edit(site: Site, old: Job, new: Job, now: datetime) -> None:
    """Nothing executes under an approval that was given for something else."""
    runs = site.store.runs
    # A run that was to be reviewed must not start unreviewed because its job was put off.
    put_off = (
        old.schedule.immediate
        and new.schedule is not old.schedule
        and old.spec.review > new.spec.review
    )
    replanned = any(getattr(old.spec, key) != getattr(new.spec, key) for key in _PLANNED)
    if new.spec.privileged and (replanned or new.waits_for != old.waits_for):
        site.store.reviews.renew_upstream(new, now)
    if replanned:
        for run in runs.open(new):
            if run.step or (run.state, run.phase) == ("review", "execute"):
                continue
            if put_off:
                site.store.stopping.stop(run, "job_edited", now)
            elif run.state != "running":
                site.store.stopping.restart(new, run, "job_edited", now)
            elif run.phase == "plan":
                site.store.stopping.stop(run, "job_edited", now)
                runs.queue_by_hand(new, now)
            elif old.spec.review or _narrowed(old, new):
                site.store.stopping.stop(run, "job_edited", now)
        if new.state == "paused":
            runs.hold(new)
    runs.route(new, runs.open(new))


def _narrowed(old: Job, new: Job) -> bool:
    """Whether a run under way could do what the job no longer may."""
    fewer = not set(old.spec.allow) <= set(new.spec.allow) or new.spec.sandbox > old.spec.sandbox
    return fewer or old.spec.action != new.spec.action


def _counts_afresh(old: Job, new: Job) -> bool:
    """A first limit counts from now, and so does one that the job has reached already."""
    before, after = old.schedule.times, new.schedule.times
    return after is not None and after != before and (before is None or after <= old.fired)


def _origin_is_implied(job: Job) -> bool:
    spec = job.spec
    return spec.origin == (spec.conversation and conversation_key(spec.conversation, spec.workdir))


def keep_cadence(old: Job, new: Job, now: datetime) -> None:
    """New hours or a new end do not restart an interval, nor change what a working day is."""
    same = (old.when, old.spec.calendar) == (new.when, new.spec.calendar) and old.state in LIVE
    if same and old.schedule.days.follows_calendar:
        kept = old.schedule
        new.schedule = replace(new.schedule, calendar=kept.calendar, assumed=kept.assumed)
        new.next = new.schedule.first(now)
    if isinstance(old.schedule.rule, Every) and old.when == new.when and old.state in LIVE:
        new.schedule = replace(new.schedule, rule=old.schedule.rule)
        new.next = new.schedule.next_after(now)


def _memory_after_edit(old: Job, new: Job) -> Memory:
    """An edit may be the cure, so the job stops resting, and a missing grant is news again."""
    memory = replace(old.memory, resting_until=None, failing_since=None, lacked=())
    if not new.spec.nag:
        snoozed = (replace(each, nags=0) for each in memory.repeats if each.snoozed)
        memory = replace(memory, repeats=tuple(snoozed))
    for gate, kept in GATES.items():
        if getattr(new.spec, gate) != getattr(old.spec, gate):
            memory = replace(memory, **{key: getattr(Memory(), key) for key in kept})
    return memory
