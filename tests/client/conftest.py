import numpy as np
import pytest
from PIL import Image

from tests.support.servers import serving


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as service:
        yield service


@pytest.fixture(scope="package")
def idle_service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("idle")
    with serving(
        folder, workers=0, api_keys="ada:key", max_files=2, max_body_bytes=9000
    ) as service:
        yield service


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("EIGENPRESS_API_KEY", raising=False)


@pytest.fixture
def photos(tmp_path):
    """Three small images in nested folders, and the pixels of each by name."""
    rng, pixels = np.random.default_rng(0), {}
    for name in ("a.png", 'trip/b "é".png', "trip/day 2/c.png"):
        pixels[name] = rng.integers(0, 256, (24, 32, 3), np.uint8)
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels[name]).save(tmp_path / "photos" / name)
    return tmp_path / "photos", pixels
