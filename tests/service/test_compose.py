"""The compose file, as compose itself reads it. No image is built."""

import json
import os
import subprocess
import sys

import pytest

from tests.service.helpers import ROOT
from tests.support.servers import program_path


def make_secrets(file, *flags):
    command = [sys.executable, ROOT / "deploy/make_secrets.py", file, *flags]
    said = subprocess.check_output(command, text=True)
    return dict(line.split("=", 1) for line in file.read_text().splitlines()), said


def compose(file, *flags):
    command = [program_path("docker-compose"), "--env-file", file, *flags]
    command += ["--file", ROOT / "docker-compose.yml", "config", "--format", "json"]
    variables = {"PATH": os.environ["PATH"], "HOME": str(file.parent)}
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def services(file, *flags):
    ended = compose(file, *flags)
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["services"]


def published(found):
    ports = [port for service in found.values() for port in service.get("ports", [])]
    return {(port["host_ip"], port["target"]) for port in ports}


@pytest.fixture
def env(tmp_path):
    return tmp_path / ".env"


def test_secrets_are_random_private_and_kept(env, tmp_path):
    first, said = make_secrets(env)
    assert env.stat().st_mode & 0o077 == 0
    assert not any(secret in said for secret in first.values())
    assert make_secrets(env)[0] == first
    assert not set(make_secrets(tmp_path / "other")[0].values()) & set(first.values())


def test_there_is_no_default_secret(env):
    env.touch()
    ended = compose(env)
    assert ended.returncode != 0
    assert "required variable" in ended.stderr


def test_by_default_only_the_api_is_published_and_only_to_this_machine(env):
    make_secrets(env)
    found = services(env)
    assert set(found) == {"api", "worker", "redis"}
    assert published(found) == {("127.0.0.1", 8000)}


def test_every_profile_is_checked_for_health_and_is_not_root(env):
    make_secrets(env)
    found = services(env, "--profile", "gpu", "--profile", "cluster")
    assert "\nUSER 10001\n" in (ROOT / "Dockerfile").read_text()
    for service in found.values():
        assert service["healthcheck"]["test"]
        assert "build" in service or service["user"] not in ("root", "0")
    assert (
        found["gpu-worker"]["deploy"]["resources"]["reservations"]["devices"][0]["driver"]
        == "nvidia"
    )


def test_the_cluster_profile_offers_redis_and_s3_with_passwords(env):
    values, said = make_secrets(env, "--cluster", "127.0.0.2")
    found = services(env)
    assert published(found) == {("127.0.0.1", 8000), ("127.0.0.2", 6379), ("127.0.0.2", 8333)}
    assert values["REDIS_PASSWORD"] in found["redis"]["command"]
    assert found["s3"]["environment"]["AWS_SECRET_ACCESS_KEY"] == values["S3_SECRET"]
    for name in ("EIGENPRESS_STORE_URL", "EIGENPRESS_BROKER_URL"):
        inside = found["api"]["environment"][name]
        assert inside.replace("//s3:", "//127.0.0.2:").replace("@redis:", "@127.0.0.2:") in said
