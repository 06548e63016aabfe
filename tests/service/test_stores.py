"""A folder and S3 behave alike."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from eigenpress.errors import LimitError, OptionError, StoreError
from eigenpress.jobs import layout
from eigenpress.jobs.settings import Settings
from eigenpress.jobs.stores import open_store
from eigenpress.jobs.stores.base import Span


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path, monkeypatch):
    if request.param == "folder":
        return open_store((tmp_path / "a folder").as_uri())
    # SeaweedFS lets racers for one key in singly, with growing pauses: the eighth can wait 40 s.
    monkeypatch.setattr("eigenpress.jobs.stores.s3._READ_TIMEOUT", "2m")
    return open_store(request.getfixturevalue("s3").url(tmp_path.name))


def test_one_of_many_creators_wins(store):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store.create("a/key", b"%d" % n), range(8)))
    assert sum(won) == 1
    assert store.read("a/key") == b"%d" % won.index(True)
    assert store.create("a/key", b"%d" % won.index(True))
    layout.check_create_only(store)


def test_missing_is_not_empty(store):
    store.write("a/empty", [])
    assert (store.read("a/empty"), store.stat("a/empty").size) == (b"", 0)
    assert abs(store.stat("a/empty").modified - store.now()) < 60
    assert store.read("a/b") is store.stat("a/b") is store.read_span(Span("a/b", 0, 1)) is None
    assert not store.create("a/empty", b"full")
    store.delete("a/b")
    store.prune("nowhere")


def test_listing_and_pruning_keep_to_their_folder(store):
    for key in ("a/3", "a/1", "a/2.x", "a/2", "ab/1"):
        store.write(key, [b"x"])
    assert store.names("a") == ["1", "2", "2.x", "3"]
    assert store.names("a", after="1", limit=2) == ["2", "2.x"]
    store.write("a/deep/4", [b"x"])
    store.prune("a", keep=lambda path: path == "3")
    assert (list(store.stats("a")), store.names("ab")) == (["3"], ["1"])


def test_a_large_object_streams_in_and_out(store):
    chunks = [os.urandom(2**20) for _ in range(20)]
    store.write("big", iter(chunks))
    assert b"".join(store.stream(Span("big", 5, 18 * 2**20))) == b"".join(chunks)[5:][: 18 * 2**20]


@pytest.mark.parametrize("megabytes", [1, 20])
def test_a_write_that_breaks_off_leaves_nothing_and_keeps_its_error(store, megabytes):
    def chunks():
        yield from [bytes(2**20)] * megabytes
        raise LimitError("too much")

    with pytest.raises(LimitError):
        store.write("a/broken", chunks())
    assert store.stats("a") == {}


def test_a_later_layout_is_refused(store):
    layout.check_version(store)
    store.write(layout.VERSION_KEY, [b'{"version": 2}'])
    with pytest.raises(StoreError, match="later Eigenpress"):
        layout.check_version(store)


def test_s3_refuses_a_wrong_secret(s3):
    with pytest.raises(StoreError):
        open_store(s3.url("any").replace("test-secret", "wrong")).probe()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("LEASE_SECONDS", "0"),
        ("RETENTION_DAYS", "a week"),
        ("MAX_FILES", "-1"),
        ("API_KEYS", "alice:"),
        ("API_KEYS", " , "),
        ("API_KEYS", "alice:same,bob:same"),
    ],
)
def test_a_bad_setting_names_its_variable(monkeypatch, tmp_path, name, value):
    monkeypatch.setenv(f"EIGENPRESS_{name}", value)
    with pytest.raises(OptionError, match=f"EIGENPRESS_{name}"):
        Settings.from_environment(tmp_path)
