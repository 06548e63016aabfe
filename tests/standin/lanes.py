"""Lanes on the stand-in: the CPU's loops, run on the arrays' buffers."""

from eigenpress.kernels.lanes import cpu
from tests.standin.arrays import from_device
from tests.standin.ledger import LEDGER


def launch_lanes(function, count, arguments):
    LEDGER.launches += 1
    cpu.launch(function, count, from_device(tuple(arguments)), grain=count)
