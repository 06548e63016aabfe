from pathlib import Path

import pytest
from PIL import Image
from skimage import data


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[2]


@pytest.fixture
def home(tmp_path):
    """A new user's folder: photo.jpg, and photos/ with three more."""
    (tmp_path / "photos" / "trip").mkdir(parents=True)
    photos = {
        "photo.jpg": data.chelsea(),
        "photos/a.jpg": data.coffee(),
        "photos/b.png": data.astronaut(),
        "photos/trip/c.jpg": data.rocket(),
    }
    for name, pixels in photos.items():
        Image.fromarray(pixels).save(tmp_path / name, quality=95)
    return tmp_path
