"""Making a preview that the page asked for."""

from eigenpress import images, library
from eigenpress.errors import EigenpressError
from eigenpress.jobs.cleanup import undo_late_write
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.previews import PreviewRequest
from eigenpress.jobs.stores import Store
from eigenpress.limits import Limits
from eigenpress.viewer.previews import preview


def make_preview(store: Store, keys: JobKeys, request: PreviewRequest, limits: Limits) -> None:
    if store.stat(request.key) or (compressed := store.read_span(request.compressed)) is None:
        return
    source = request.source and store.read_span(request.source)
    try:
        decoded = library.read(compressed, request.member, limits=limits)
        original = images.load(source, limits=limits).picture if source else None
        key, made = request.key, preview(original, decoded, request.frame, request.tile)
    except EigenpressError as error:
        key, made = request.problem_key, str(error).encode()
    store.write(key, [made])
    undo_late_write(store, keys)
