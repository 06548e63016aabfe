"""Telling formats apart by their first bytes, with no image library."""

import posixpath
import re

HEAD_BYTES = 64

_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "tiff": rb"II[*+]\x00|MM\x00[*+]",
    "avif": rb"....ftyp(avi[fs]|(mif1|msf1|miaf)(....){1,8}avi[fs])",
    "heic": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
    "jpeg2000": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "npy": rb"\x93NUMPY",
    "fits": rb"SIMPLE  = ",
    "netpbm": rb"P[2356Ff]\s+[\d#]",
    "general": (
        rb"GIF8[79]a|RIFF....WEBP|BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00"
        rb"|qoif|8BPS|DDS \x7c|icns|P[14]\s+[\d#]"
    ),
}
_FORMAT = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_IMAGE_SUFFIX = re.compile(
    r"\.(a?png|avifs?|blp|bmp|bw|cur|dcx|dds|dib|fits?|fl[ci]|ft[cu]|gbr|gif|hei[cf]|hif|ic[bo]"
    r"|icns|j2[ck]|jfif|jp[2cefgx]|jpeg|mpo|msp|npy|p[bfgnp]m|pc[dx]|psd|pxr|qoi|ras|rgba?|sgi"
    r"|tga|tiff?|webp|x[bp]m)",
    re.IGNORECASE,
)


def format_of(head: bytes) -> str | None:
    """The name of the module in `readers` for a file that starts so."""
    match = _FORMAT.match(head)
    return match and match.lastgroup


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def has_image_suffix(name: str) -> bool:
    return _IMAGE_SUFFIX.fullmatch(posixpath.splitext(name)[1]) is not None
