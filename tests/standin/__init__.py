"""A strict stand-in for CuPy, so that a machine with no GPU catches GPU bugs.

Its arrays keep their values in numpy, but behave as device arrays do: they refuse to mix with
host arrays or to turn into them unasked, reductions give 0-d arrays, and `empty` holds rubbish.
It offers a function, method or keyword only if the real CuPy has it.

`host_buffer(array)` is the numpy array behind a stand-in array, for test support that plays the
part of a GPU kernel. Reaching it counts as no transfer.
"""

from tests.standin.arrays import host_buffer
from tests.standin.lanes import launch_lanes
from tests.standin.ledger import LEDGER
from tests.standin.namespace import build_cupy

__all__ = ["LEDGER", "build_cupy", "host_buffer", "launch_lanes"]
