"""An hour of slow faults: hung work, a dead channel, a picky channel and a damaged row."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from proof.evidence import Hour

if TYPE_CHECKING:
    from proof.campaign import Campaign


@contextmanager
def slow_faults(campaign: "Campaign", number: int) -> Iterator[None]:
    """Holds work up while the block lasts, and then notes what the owner had heard by its end."""
    wake, hook, spare = campaign.wake, campaign.hook, campaign.spare_hook
    hung, starved, stuck, damaged, refused, behind, unsent = (
        f"{stem}-{number}"
        for stem in ("hung", "starved", "stuck", "damaged", "refused", "behind", "unsent")
    )
    earlier = len(hook.accepted)
    campaign.scene.hanging.value = number
    hook.refuse_text(f"poison-{number}")
    spare.refuse(503)
    with wake.batch():
        for name in (hung, starved):
            wake.add("now", ask="work", name=name, conversation=hung, to="calm", timeout="365d")
        job = wake.add("every 3m", ask=stuck, name=stuck, to="calm", timeout="365d", missed="skip")
        wake.add("now", say=f"poison-{number}", name=refused, to="picky")
        wake.add("now", say=behind, name=behind, to="picky")
        wake.add("now", say=unsent, name=unsent, to="spare")
        wake.add("in 1 minute", say=damaged, name=damaged, to="calm")
    assert job.next is not None
    campaign.recurring[stuck] = job.next.timestamp(), 180
    _set_memory(campaign, damaged, "{")

    yield

    expected = {
        "a run behind hung work": f"{starved} was due",
        "a job that skips behind its own run": f"{stuck} has been skipped",
        "a damaged job": f"{damaged} is damaged",
        "a dead channel": '"spare" did not accept',
        "a refused message": '"picky" did not accept',
        "the message behind a refused one": behind,
    }

    def heard() -> Hour:
        whole = [request for request in hook.accepted[earlier:] if request.body.endswith(b"}")]
        return Hour(expected, [request.json["message"] for request in whole])

    # The hour passed in seconds, and a send takes real time.
    campaign.wait(30, lambda: not heard().unheard, every=0.2)
    campaign.hours.append(heard())
    campaign.scene.hanging.value = 0
    hook.come_up()
    spare.come_up()
    _set_memory(campaign, damaged, None)
    wake.resume(damaged)


def _set_memory(campaign: "Campaign", name: str, memory: str | None) -> None:
    store = campaign.wake.store
    with store.write():
        store.db.execute("UPDATE jobs SET memory = ? WHERE name = ?", memory, name)
