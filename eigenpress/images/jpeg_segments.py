"""The metadata segments of a JPEG file, for its reader and its writer."""

APP0, APP1, APP2, APP13, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xFE
XMP = b"http://ns.adobe.com/xap/1.0/\0"
PROFILE = b"ICC_PROFILE\0"
PHOTOSHOP = b"Photoshop 3.0\0"

_IPTC_RESOURCE = b"8BIM\x04\x04"


def iptc_within(resources: bytes) -> bytes | None:
    """The IPTC records among Photoshop's resources."""
    _, _, rest = resources.partition(_IPTC_RESOURCE)
    if not rest:
        return None
    start = (rest[0] + 2) // 2 * 2  # past a name of even length
    return rest[start + 4 : start + 4 + int.from_bytes(rest[start : start + 4])]


def iptc_segment(iptc: bytes) -> bytes:
    body = (
        PHOTOSHOP + _IPTC_RESOURCE + b"\0\0" + len(iptc).to_bytes(4) + iptc + bytes(len(iptc) % 2)
    )
    return bytes([0xFF, APP13]) + (len(body) + 2).to_bytes(2) + body
