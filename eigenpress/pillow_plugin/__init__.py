"""Lets Pillow open and save `.eigp`. The work is imported when a file first needs it."""

from typing import IO, Any

from PIL import Image

from eigenpress.container_names import MAGIC, SUFFIX

FORMAT = "EIGP"


def _open(file: IO[bytes], filename: Any = None) -> Any:
    from eigenpress.pillow_plugin.opening import EigenpressImageFile

    return EigenpressImageFile(file, filename)


def _save(image: Image.Image, file: IO[bytes], _filename: Any, every_frame: bool = False) -> None:
    from eigenpress.pillow_plugin.saving import compressed

    file.write(compressed(image, every_frame))


def _save_all(image: Image.Image, file: IO[bytes], filename: Any) -> None:
    _save(image, file, filename, every_frame=True)


Image.register_open(FORMAT, _open, lambda head: head.startswith(MAGIC))
Image.register_save(FORMAT, _save)
Image.register_save_all(FORMAT, _save_all)
Image.register_extension(FORMAT, SUFFIX)
Image.register_mime(FORMAT, "image/x-eigenpress")
