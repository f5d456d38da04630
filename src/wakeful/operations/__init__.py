"""Everything that can be done to jobs, written once. Each front end is a view of this."""

from wakeful.operations.checking import Checking
from wakeful.operations.explaining import Explaining
from wakeful.operations.forecasting import Forecasting
from wakeful.operations.initiative import Initiative
from wakeful.operations.reading import Reading
from wakeful.operations.reviewing import Reviewing
from wakeful.operations.waiting import Waiting


class Operations(Checking, Explaining, Forecasting, Initiative, Reading, Reviewing, Waiting):
    """`Wakeful` without the engine. Every call is synchronous, and safe from any thread."""
