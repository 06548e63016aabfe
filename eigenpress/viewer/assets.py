"""The page's files, which the service sends and the HTML report holds."""

from functools import cache
from importlib.resources import files

MEDIA_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}

# Trusted Types turn any attempt to parse a string as markup into an error.
BASE_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)


@cache
def assets() -> dict[str, str]:
    """Each file's text, by name."""
    found = (files("eigenpress.viewer") / "static").iterdir()
    return {
        file.name: file.read_text("utf-8")
        for file in found
        if file.name.rpartition(".")[2] in MEDIA_TYPES
    }


def media_type_of(name: str) -> str:
    return MEDIA_TYPES[name.rpartition(".")[2]]
