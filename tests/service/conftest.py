import pytest

from eigenpress.jobs.stores import open_store
from tests.service.helpers import Traps
from tests.support.servers import RedisServer, S3Server, Service, serving


@pytest.fixture(scope="module", params=["embedded", "redis"])
def broker_url(request, tmp_path_factory):
    if request.param == "embedded":
        yield f"filesystem://{tmp_path_factory.mktemp('broker')}"
    else:
        with RedisServer(tmp_path_factory.mktemp("redis")) as server:
            yield server.url


@pytest.fixture(scope="module")
def service(tmp_path_factory, broker_url):
    """The API with one worker process, shared by a module's tests."""
    with serving(tmp_path_factory.mktemp("service"), broker_url=broker_url, lease_seconds=4) as it:
        it.store = open_store(str(it.data / "store"))
        yield it


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """The API with no worker, shared by a module's tests."""
    with Service(tmp_path_factory.mktemp("api"), workers=0) as it:
        it.store = open_store(str(it.data / "store"))
        yield it


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def traps(tmp_path):
    return Traps(tmp_path / "traps")
