"""A colour profile for formats that cannot name a colour space in PNG's ways."""

import struct

import numpy as np

from eigenpress.picture import Picture

_PQ, _HLG, _LINEAR = 16, 18, 8
_D65 = (0.3127, 0.3290)
_PRIMARIES = {
    1: (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
"""White, red, green and blue as (x, y), by their code in ITU-T H.273."""


def is_high_dynamic_range(picture: Picture) -> bool:
    codes = picture.metadata.get("cICP")
    return isinstance(codes, bytes) and codes[1:2] in (bytes([_PQ]), bytes([_HLG]))


def profile_of(picture: Picture) -> bytes | None:
    """The picture's ICC profile, or one made from its code points or gamma if it is not sRGB."""
    metadata = picture.metadata
    if picture.profile or picture.mode not in ("RGB", "RGBA"):
        return picture.profile
    points, gamma = _PRIMARIES[1], None
    if len(codes := metadata.get("cICP", b"")) == 4:
        points, gamma = _PRIMARIES.get(codes[0], points), 1.0 if codes[1] == _LINEAR else None
    elif "sRGB" not in metadata:
        if len(stored := metadata.get("cHRM", b"")) == 32:
            points = tuple(value / 1e5 for value in struct.unpack(">8I", stored))
        if (inverse := int.from_bytes(metadata.get("gAMA", b""))) and abs(inverse - 45455) > 500:
            gamma = 1e5 / inverse
    if gamma is None and np.allclose(points, _PRIMARIES[1], atol=0.002):
        return None
    return _profile(points, gamma)


def adobe_rgb() -> bytes | None:
    return _profile((*_D65, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)


def _profile(points: tuple[float, ...], gamma: float | None) -> bytes | None:
    import imagecodecs

    ramp = np.linspace(0, 1, 256, dtype=np.float32)
    srgb = np.where(ramp <= 0.04045, ramp / 12.92, ((ramp + 0.055) / 1.055) ** 2.4)
    curve = {"gamma": gamma} if gamma else {"transferfunction": np.uint16(srgb * 65535 + 0.5)}
    try:
        profile = imagecodecs.cms_profile(
            "rgb", whitepoint=points[:2], primaries=points[2:], **curve
        )
    except imagecodecs.CmsError:  # The file named impossible primaries, which viewers ignore too.
        return None
    # A fixed creation time, so that the same picture always gives the same file.
    return bytes(profile[:24] + struct.pack(">6H", 2000, 1, 1, 0, 0, 0) + profile[36:])
