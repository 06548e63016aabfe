"""Eigenpress, Redis and an S3 server, each on loopback. A test skips if its program is missing."""

import os
import re
import shutil
import sys
from contextlib import contextmanager, suppress

import httpx
import pytest
import redis

from eigenpress.errors import StoreError
from eigenpress.jobs.stores import open_store
from tests.support.programs import PATIENCE, Program, free_ports

EIGENPRESS = [sys.executable, "-m", "eigenpress"]


def program_path(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def environment(extra=None, **settings):
    """This process's variables, with `settings` in place of any that point at a real service."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("EIGENPRESS_", "AWS_"))}
    ours = {f"EIGENPRESS_{name.upper()}": str(value) for name, value in settings.items()}
    return kept | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"} | ours | (extra or {})


class Service(Program):
    """`eigenpress serve`, with `url`, an httpx client `http`, and its folder `data`."""

    def __init__(self, folder, workers=1, *, launcher=(), variables=None, **settings):
        self.data = folder / "data"
        command = [*launcher, *EIGENPRESS, "serve", "--data", self.data, "--workers", workers]
        self.http = httpx.Client(timeout=PATIENCE, trust_env=False)
        super().__init__(command, folder / "serve.log", environment(variables, port=0, **settings))

    def start(self):
        super().start()
        try:
            said = self.wait_until(lambda: re.search(r"is at (http://\S+:(\d+))\n", self.output))
        except BaseException:
            self.kill()
            raise
        # After a restart it is found at the same address.
        self.url, self._environment["EIGENPRESS_PORT"] = said.groups()
        self.http.base_url = self.url

    def __exit__(self, *details):
        self.http.close()
        super().__exit__(*details)


@contextmanager
def serving(folder, workers=1, **settings):
    """A service whose workers are ready. `settings` are `EIGENPRESS_*` names in lower case."""
    with Service(folder, workers, **settings) as service:
        if workers:
            service.wait_to_say("is ready")
        yield service


def worker(folder, processes=1, *, launcher=(), variables=None, **settings):
    """`eigenpress worker`, which may not be ready yet. Give it `data`, or the two URLs."""
    command = [*launcher, *EIGENPRESS, "worker", "--processes", processes]
    return Program(command, folder / "worker.log", environment(variables, **settings))


class RedisServer(Program):
    """It saves nothing, so a restart wipes it."""

    def __init__(self, folder):
        (port,) = free_ports(1)
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [
            program_path("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            port,
            "--save",
            "",
        ]
        super().__init__(command, folder / "redis.log")

    def start(self):
        super().start()
        self.wait_to_say("Ready to accept connections")

    def client(self):
        return redis.Redis.from_url(self.url)


class S3Server(Program):
    """SeaweedFS. Its URLs hold the endpoint and the credentials, so clients look nowhere else."""

    def __init__(self, folder):
        weed = program_path("weed")
        servers = ("s3", "master", "volume", "filer")
        flags = [f"-{server}.port{kind}" for server in servers for kind in ("", ".grpc")]
        ports = free_ports(len(flags))
        self._endpoint = f"http://127.0.0.1:{ports[0]}"
        command = [
            *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=100"),
            *("-volume.minFreeSpace=1MiB", "-s3", "-s3.port.iceberg=0"),
            *("-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
            *(f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)),
        ]
        keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "test-secret"}
        super().__init__(command, folder / "weed.log", environment(keys))

    def url(self, prefix):
        return f"s3://tester:test-secret@eigenpress/{prefix}?endpoint={self._endpoint}"

    def start(self):
        super().start()
        try:
            self.wait_until(self._takes_writes)
        except BaseException:
            self.kill()
            raise

    def _takes_writes(self):
        with suppress(StoreError):
            # A new server takes one write, and only then warms up for some 20 seconds.
            for number in range(2):
                open_store(self.url("probe")).create(f"{self.process.pid}.{number}", b"ready")
            return True
