"""Owners, workers and the sweep act in random orders on a real store, and nothing is lost."""

import io
import random
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from eigenpress.errors import JobStateError
from eigenpress.images.sources import Source
from eigenpress.jobs import changes, claims, intake
from eigenpress.jobs.broker import ANY_QUEUE, Broker, ticket_from
from eigenpress.jobs.catalog import Catalog
from eigenpress.jobs.creation import JobRequest, create_job
from eigenpress.jobs.log import JobLog
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import open_store
from eigenpress.options import Options
from eigenpress.report import Report
from eigenpress.worker.batch import Batch, Output
from eigenpress.worker.sweep import Sweep


class World:
    """Its images hold their own names, and compress to themselves."""

    def __init__(self, folder, rng):
        urls = {"store_url": str(folder / "store"), "broker_url": f"filesystem://{folder}/broker"}
        self.rng, self.store = rng, open_store(urls["store_url"])
        self.broker = Broker(urls["broker_url"])
        # With no lease to speak of, every claim in hand is also given to another.
        self.sweep = Sweep(self.store, self.broker, Settings(**urls, lease_seconds=1e-9), "w").run
        request = JobRequest(owner="me", options=Options(), open=True)
        self.job = Catalog(self.store, create_job(self.store, request, 1))
        self.names, self.in_hand = set(), []

    def offer(self, ticket):
        if ticket:
            self.broker.offer(ticket, ANY_QUEUE)

    def add_part(self):
        number = self.rng.randrange(5)
        names = [f"{number}-{n}.png" for n in range(number + 1)]
        sources = [Source(name, len(name), partial(io.BytesIO, name.encode())) for name in names]
        self.offer(changes.add_part(self.job, intake.Part(number, sources, "same")))
        self.names.update(names)

    def seal(self):
        changes.seal(self.job)

    def cancel(self):
        changes.cancel(self.job)

    def retry(self):
        self.offer(changes.retry(self.job))

    def lose_message(self):
        self.broker.take(ANY_QUEUE)

    def take(self):
        if message := self.broker.take(ANY_QUEUE):
            ticket = ticket_from(*message[1])
            batch = Batch(JobLog(self.store, ticket.job), ticket, self.broker)
            if batch.claim() and batch.prepare():
                batch.fetch()
                self.in_hand.append(batch)

    def commit(self):
        if batch := self._any_in_hand():
            report = partial(Report, source_bytes=2, compressed_bytes=1)
            outputs = [(i.name, {"compressed": batch.take_source(i)}) for i in batch.items]
            batch.commit([Output(report(name=name), files) for name, files in outputs])

    def hang(self):
        if batch := self._any_in_hand():
            claims.record_ending(self.store, batch.ticket, "hung")

    def _any_in_hand(self):
        return self.in_hand and self.in_hand.pop(self.rng.randrange(len(self.in_hand)))

    def check_totals(self):
        progress = self.job.progress()
        assert progress == Catalog(self.store, self.job.header.id).progress()
        found = Counter(image.report["status"] for image in self.job.page(0, 99))
        counts = progress.succeeded, progress.failed, progress.cancelled
        assert (found["ok"], found["failed"], found["cancelled"]) == counts
        assert sum(counts) + progress.pending == len(self.names)


@pytest.mark.parametrize("seed", range(25))
def test_every_image_ends_with_one_result(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(intake, "_BATCH_IMAGES", 2)
    world = World(tmp_path, rng := random.Random(seed))
    weights = {"add_part": 4, "take": 12, "commit": 4, "hang": 4, "sweep": 4, "retry": 3}
    weights |= {"lose_message": 1, "seal": 0.5, "cancel": 0.7}
    for action in ["add_part"] * 2 + rng.choices(list(weights), weights.values(), k=80):
        with suppress(JobStateError):
            getattr(world, action)()
        world.check_totals()

    world.seal()
    for _ in range(100):
        with suppress(JobStateError):
            world.retry()
        while world.in_hand or world.broker.length(ANY_QUEUE):
            world.take()
            world.commit()
        world.sweep()
        if world.job.progress().succeeded >= len(world.names) and not world.store.names("open"):
            break
    world.check_totals()
    stored = {
        image.report["name"]: world.store.read_span(image.files["compressed"]).decode()
        for image in world.job.page(0, 99)
    }
    assert stored == {name: name for name in world.names}
    assert world.store.names("open") == []
