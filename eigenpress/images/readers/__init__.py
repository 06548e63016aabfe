"""One module for each format, with `read(data, limits) -> Iterable[Page]`.

Each checks the limits from headers before it decodes.
"""
