"""Keeps a machine's processes running, vouches for their claims, and says how each one ended."""

import logging
import os
import secrets
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event, Thread

from eigenpress.errors import DeviceError, EigenpressError, ServiceError, StoreError
from eigenpress.jobs.broker import Broker
from eigenpress.jobs.claims import Ending, record_ending
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.log import job_exists
from eigenpress.jobs.presence import Presence, presence_key
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import open_store
from eigenpress.options import DeviceChoice
from eigenpress.worker.child import Child
from eigenpress.worker.sweep import Sweep
from eigenpress.worker.watch import Hold, Orders

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_FIRST_RESTART_DELAY, _LONGEST_RESTART_DELAY = 0.5, 20
# By then three starts in a row have failed.
_DOUBTFUL_DELAY = 2


class Supervisor:
    def __init__(self, settings: Settings, device: DeviceChoice, processes: int | None) -> None:
        self.name = f"{socket.gethostname()}.{os.getpid()}.{secrets.token_hex(2)}"
        self._settings, self._orders = settings, Orders(settings, device, processes)
        self._store, self._broker = open_store(settings.store_url), Broker(settings.broker_url)
        self._gpus: list[str] = []
        # One process starts alone: it compiles for all, and finds out what the machine has.
        self._children: list[Child | None] = [None]
        self._planned = False
        self._start_after, self._restart_delay = 0.0, _FIRST_RESTART_DELAY
        self._counts = defaultdict[tuple[str, str, str], float](float)
        self._errands = ThreadPoolExecutor(1)
        self._news, self._ended = Event(), Event()
        self._kill_at: float | None = None

    def stop(self) -> None:
        """Finish or hand back the work in hand. A second call does not wait. Safe in a handler."""
        patience = self._settings.stop_seconds if self._kill_at is None else 0
        self._kill_at = time.monotonic() + patience

    def run(self) -> None:
        sweep = Sweep(self._store, self._broker, self._settings, self.name)
        heart = Thread(target=self._repeat, args=(self._beat, self._news), daemon=True)
        heart.start()
        Thread(target=self._repeat, args=(sweep.run, self._ended), daemon=True).start()
        try:
            while self._kill_at is None:
                self._start_missing()
                self._tick()
        finally:
            self._stop_children()
            self._ended.set()
            self._news.set()
            self._errands.shutdown()
            heart.join(self._settings.beat_seconds)
            with suppress(StoreError):
                self._store.delete(presence_key(self.name))

    @property
    def _living(self) -> list[Child]:
        return [child for child in self._children if child]

    def _start_missing(self) -> None:
        for slot, child in enumerate(self._children):
            if child is None and time.monotonic() >= self._start_after:
                gpu = self._gpus[slot % len(self._gpus)] if self._gpus else None
                self._children[slot] = Child(
                    self._orders, gpu, self._restart_delay > _DOUBTFUL_DELAY
                )
                self._news.set()

    def _tick(self) -> None:
        started = time.monotonic()
        # Waking for each message would cost more than most of them are worth.
        time.sleep(_TICK_SECONDS)
        # If the whole worker was paused, that time does not count.
        passed = min(time.monotonic() - started, 5 * _TICK_SECONDS)
        for child in self._living:
            watch, was_ready = child.watch, child.watch.state.ready
            alive = child.listen()
            while watch.counts:
                for (metric, label), amount in watch.counts.pop().items():
                    self._counts[metric, watch.state.device, label] += amount
            while watch.returned:
                self._errands.submit(self._hand_back, watch.returned.pop(), "returned")
            if not alive:
                self._bury(child)
            elif watch.state.ready and not was_ready:
                self._welcome(child)
            elif not child.is_paused and watch.is_overdue(passed):
                child.hung = True
                child.process.kill()

    def _welcome(self, child: Child) -> None:
        watch = child.watch
        self._restart_delay = _FIRST_RESTART_DELAY
        self._news.set()
        if self._planned:
            return
        if self._orders.device == "gpu" and not watch.gpus:
            raise DeviceError(f"--device gpu was asked for, but {watch.state.note}")
        self._planned = True
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        self._gpus = (visible.split(",") if visible else list(map(str, range(watch.gpus))))[
            : watch.gpus
        ]
        self._orders = self._orders._replace(processes=watch.processes)
        self._children += [None] * (watch.processes - 1)
        log.info("worker %s is ready: %d × %s", self.name, watch.processes, watch.state.device)

    def _bury(self, child: Child) -> None:
        self._children[self._children.index(child)] = None
        holds, stopping = list(child.watch.seconds_left), self._kill_at is not None
        ending: Ending = "hung" if child.hung else "crashed"
        if not stopping:
            how = "hung" if child.hung else f"ended with status {child.process.returncode}"
            log.warning("process %d %s, and is replaced", child.process.pid, how)
        for hold in holds:
            # Only work that had the process to itself can be blamed. It has that on its next try.
            blamed = child.watch.suspects == [hold] and not stopping
            self._errands.submit(self._hand_back, hold, ending if blamed else "returned")
        if not child.watch.state.ready:
            if not self._planned and child.process.returncode > 0:
                raise ServiceError("the worker process cannot start; the log above says why")
            self._start_after = time.monotonic() + self._restart_delay
            self._restart_delay = min(2 * self._restart_delay, _LONGEST_RESTART_DELAY)

    def _hand_back(self, hold: Hold, ending: Ending) -> None:
        if (ticket := hold.ticket) is None:
            return
        log.warning("job %s batch %s: attempt %d %s", *ticket, ending)
        with suppress(StoreError):  # Then the claim lapses, and the sweep finds it.
            if job_exists(self._store, JobKeys(ticket.job)) and self._store.stat(ticket.claim):
                record_ending(self._store, ticket, ending)
                self._broker.offer(ticket.next_attempt(), hold.queue)

    def _stop_children(self) -> None:
        if self._kill_at is None:
            self.stop()
        self._planned = True
        for child in self._living:
            child.process.terminate()
        while self._living:
            if self._kill_at is not None and time.monotonic() >= self._kill_at:
                for child in self._living:
                    child.process.kill()
            self._tick()

    def _beat(self) -> None:
        active = [child.watch for child in self._living if not child.is_paused]
        holds = [hold for watch in active for hold in list(watch.seconds_left)]
        presence = Presence(
            name=self.name,
            processes=[watch.state for watch in active],
            claims=[hold.ticket.claim for hold in holds if hold.ticket],
            counts=[(*key, amount) for key, amount in list(self._counts.items())],
        )
        self._store.write(presence_key(self.name), [presence.dump()], durable=False)

    def _repeat(self, chore: Callable[[], None], wake: Event) -> None:
        complaint = None
        while not self._ended.is_set():
            try:
                chore()
                complaint = None
            except EigenpressError as error:
                if complaint != (complaint := str(error)):
                    log.warning("%s; the worker keeps trying", error)
            except Exception:
                log.exception("the worker keeps trying after an unexpected error")
            if wake.wait(self._settings.beat_seconds) and wake is not self._ended:
                wake.clear()
