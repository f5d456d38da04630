"""Everything that can be done to jobs, as plain functions of a `Site`. Each one blocks, and is
safe to call from any thread."""

from typing import TYPE_CHECKING

from wakeful.lazy import modules_of

if not TYPE_CHECKING:
    __getattr__ = modules_of(__name__)
