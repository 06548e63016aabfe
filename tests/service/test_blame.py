"""Whose clock runs, and what follows from how attempts ended."""

from types import SimpleNamespace

import pytest

from eigenpress.jobs.claims import Ticket, verdict
from eigenpress.jobs.layout import Unit
from eigenpress.jobs.presence import ProcessState
from eigenpress.jobs.settings import Settings
from eigenpress.worker.batch import Batch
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


def test_a_finished_image_starts_the_clock_again_and_never_shortens_it(watch):
    for _ in range(5):
        assert not watch.is_overdue(9)
        watch.renew(FIRST, 10)
    watch.renew(FIRST, 1)
    assert not watch.is_overdue(9)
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


@pytest.mark.parametrize(
    ("images", "together", "seconds"), [(9, False, 25), (9, True, 150), (1, False, 150)]
)
def test_only_a_batch_that_can_be_split_has_its_time_cut_short(images, together, seconds):
    job = SimpleNamespace(header=SimpleNamespace(options={"together": together}))
    batch = Batch(job, FIRST.ticket, None, items=[None] * images)
    for _ in range(18):
        batch.earn(0.5)
    assert (1 + batch.allowances) * Settings.hang_seconds == pytest.approx(seconds)
