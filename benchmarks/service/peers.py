"""What the service is held against. Each writes its files to the folder `output`."""

import io
import json
from pathlib import Path

from PIL import Image

import eigenpress
from benchmarks.webp_script import PLAIN_QUALITY, webp
from eigenpress import images
from eigenpress.viewer.previews import thumbnail

PSNR = 38


def webp_and_png(paths: list[Path], output: Path) -> None:
    for path in paths:
        with Image.open(path) as image:
            data = webp(image, PLAIN_QUALITY)
        (output / f"{path.name}.webp").write_bytes(data)
        # Pillow's default level would take three times as long.
        Image.open(io.BytesIO(data)).save(output / f"{path.name}.png", compress_level=1)


def no_service(paths: list[Path], output: Path, threads: int | None = 1) -> None:
    """All that a worker makes of an image."""
    for result in eigenpress.compress_many(paths, psnr=PSNR, device="cpu", threads=threads):
        name = result.report.name
        (output / f"{name}.eigp").write_bytes(result.data)
        (output / f"{name}.json").write_text(json.dumps(result.report.to_dict()))
        (output / f"{name}.png").write_bytes(images.encode(result.reconstruction)[0])
        (output / f"{name}.jpg").write_bytes(thumbnail(result.reconstruction))
