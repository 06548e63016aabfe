"""Telling formats apart by their first bytes, with no image library."""

import posixpath
import re

from eigenpress.container_names import MAGIC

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
    "gif": rb"GIF8[79]a",
    "psd": rb"8BPS\x00",
    "webp": rb"RIFF....WEBP",
    "general": (
        rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00\x00\x00"
        rb"|qoif|DDS \x7c|icns|P[14]\s+[\d#]"
    ),
}
_FORMAT = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_OTHERS = {
    rb"PK\x03\x04": "a ZIP",
    rb"%PDF": "a PDF",
    rb"%!PS|\xc5\xd0\xd3\xc6": "PostScript",
    rb"\xff\x0a|....JXL ": "JPEG XL",
    rb"....ftypcrx |FUJIFILMCCD|IIRO|IIU\x00": "a camera's raw file",
    rb"....ftyp": "a video",
    rb"(\xef\xbb\xbf)?\s*<[!?hHs]": "a web page or a vector drawing",
    rb"version https://git-lfs": "a Git LFS pointer",
    MAGIC: "already compressed by Eigenpress",
}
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


def describe_other(head: bytes) -> str:
    """Why a file that starts so is not read."""
    for start, kind in _OTHERS.items():
        if re.match(start, head, re.DOTALL):
            return f"not an image that Eigenpress reads: it is {kind}"
    return "not an image in any known format"


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def has_image_suffix(name: str) -> bool:
    return _IMAGE_SUFFIX.fullmatch(posixpath.splitext(name)[1]) is not None
