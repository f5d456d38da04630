"""The limits that only a mission has, which it keeps in `Spec.routine_data`."""

from typing import Self

import msgspec

from wakeful.core.jobs import Job
from wakeful.core.options import refused
from wakeful.language import _

DEFAULT_ITERATIONS = 20
MOST_ITERATIONS = 1000


class Limits(msgspec.Struct, frozen=True):
    max_iterations: int = DEFAULT_ITERATIONS

    def __post_init__(self) -> None:
        if type(self.max_iterations) is not int or not 1 <= self.max_iterations <= MOST_ITERATIONS:
            sentence = _("{key} must be a whole number from 1 to {most:,}.")
            raise refused("max_iterations", sentence, most=MOST_ITERATIONS)

    @classmethod
    def of(cls, job: Job) -> Self:
        return msgspec.json.decode(job.spec.routine_data or "{}", type=cls)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()
