"""Whose clock runs, and what follows from how attempts ended."""

import pytest

from eigenpress.jobs.claims import Ticket, verdict
from eigenpress.jobs.layout import Unit
from eigenpress.jobs.presence import ProcessState
from eigenpress.worker.watch import Hold, Watch

FIRST, SECOND = (Hold(Ticket("job", Unit(0, batch)), "queue") for batch in range(2))


@pytest.fixture
def watch():
    made = Watch(ProcessState(device="cpu", queues=[], ready=True))
    made.hold(FIRST, 10)
    return made


def test_an_earlier_batch_at_the_store_does_not_hide_a_hang(watch):
    watch.at_store(FIRST, True)
    assert not watch.is_overdue(60)
    watch.hold(SECOND, 10)
    assert watch.is_overdue(11)


def test_a_batch_is_not_timed_while_it_waits_behind_another(watch):
    watch.hold(SECOND, 1)
    assert not watch.is_overdue(9)
    watch.release(FIRST, {})
    assert watch.is_overdue(2)


def test_compiling_may_take_long_but_not_for_ever(watch):
    watch.compiling(1)
    assert not watch.is_overdue(600)
    assert watch.is_overdue(3600)


@pytest.mark.parametrize(
    ("images", "endings", "expected"),
    [
        (1, ["crashed", "hung"], "run"),
        (1, ["crashed", None, "hung", "crashed"], "fail"),
        (1, [None, "returned"] * 20, "run"),
        (9, ["crashed", *["returned"] * 20], "run"),
        (9, ["crashed", "crashed"], "split"),
        (9, ["hung"], "split"),
        (9, [None] * 5, "split"),
    ],
)
def test_only_crashes_and_hangs_of_its_own_fail_an_image(images, endings, expected):
    assert verdict(images, endings) == expected
