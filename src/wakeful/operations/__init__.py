"""Everything that can be done to jobs, written once. Each front end is a view of this."""

from wakeful.operations.applying import Applying
from wakeful.operations.checking import Checking
from wakeful.operations.explaining import Explaining
from wakeful.operations.forecasting import Forecasting
from wakeful.operations.importing import Importing
from wakeful.operations.initiative import Initiative
from wakeful.operations.moving import Moving
from wakeful.operations.reading import Reading
from wakeful.operations.reviewing import Reviewing
from wakeful.operations.surveying import Surveying
from wakeful.operations.waiting import Waiting


class Operations(
    Applying,
    Checking,
    Explaining,
    Forecasting,
    Importing,
    Initiative,
    Moving,
    Reading,
    Reviewing,
    Surveying,
    Waiting,
):
    """`Wakeful` without the engine. Every call is synchronous, and safe from any thread."""
