"""What the package exports, what importing it costs, and the shapes of its answers."""

import json
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import structural_similarity

import eigenpress
from eigenpress.library import describe
from tests.codec.pictures import fixed_camera, photo, picture, with_alpha


def run(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def test_the_exported_names():
    calls = {"compress", "compress_many", "decompress", "read", "pca", "truncated_svd"}
    types = {"Client", "Limits", "Options", "PCA", "Picture", "Report", "Result", "TruncatedSVD"}
    errors = set(dir(eigenpress)) - calls - types
    assert all(callable(getattr(eigenpress, name)) for name in calls | types)
    assert all(issubclass(getattr(eigenpress, n), eigenpress.EigenpressError) for n in errors)
    assert len(errors) == 9
    assert not hasattr(eigenpress, "compres")


def test_importing_the_package_loads_no_library():
    loaded = run("import sys, eigenpress; print(*sys.modules)")
    assert run("import eigenpress; print(eigenpress.library.describe.__name__)") == ["describe"]
    assert not {"numpy", "PIL", "numba", "httpx"} & set(loaded)


def test_arrays_need_only_what_a_gpu_machine_has():
    absent = ["celery", "fastapi", "pydantic", "imagecodecs", "threadpoolctl", "isal", "httpx"]
    code = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))
import eigenpress, numpy as np
images = [np.arange(3600).reshape(30, 30, 4).astype(kind) for kind in ("u1", "f4")]
for result in eigenpress.compress_many(images):
    print(eigenpress.decompress(result.data).dtype)
"""
    assert run(code, *absent) == ["uint8", "float32"]


@pytest.mark.parametrize(
    "imports",
    [
        "import eigenpress, PIL.Image",
        "import PIL.Image, eigenpress",
        "import eigenpress.pillow_plugin, PIL",
    ],
)
def test_pillow_opens_a_file_whichever_is_imported_first(imports, tmp_path):
    (path := tmp_path / "x.eigp").write_bytes(eigenpress.compress(photo(), method="exact").data)
    assert run(f"import sys; {imports}; print(*PIL.Image.open(sys.argv[1]).size)", path) == [
        "64",
        "48",
    ]


@pytest.mark.parametrize(
    "pixels",
    [photo()[..., 0], photo(), photo(channels=7), fixed_camera(2), fixed_camera(2)[..., :1]],
    ids=lambda pixels: str(pixels.shape),
)
def test_an_array_comes_back_in_its_shape_and_can_be_written_to(pixels):
    for options in ({}, {"method": "exact"}):
        decoded = eigenpress.decompress(eigenpress.compress(pixels, **options).data)
        assert (decoded.shape, decoded.flags.writeable) == (pixels.shape, True)


def test_a_file_is_read_from_a_path_or_any_buffer(tmp_path):
    (path := tmp_path / "x.eigp").write_bytes(
        data := eigenpress.compress(photo(), max_error=0).data
    )
    for source in (path, str(path), bytearray(data), memoryview(data)):
        np.testing.assert_array_equal(eigenpress.decompress(source), photo())
    for wrong in (tmp_path / "gone.eigp", tmp_path, 7):
        with pytest.raises(eigenpress.EigenpressError):
            eigenpress.read(wrong)


def test_a_report_is_of_the_pixels_as_they_were_and_survives_json_and_pickle():
    source = photo(90, 120)
    result = eigenpress.compress(source, psnr=30, name="mine")
    decoded = eigenpress.decompress(result.data)
    expected = structural_similarity(source, decoded, channel_axis=-1)
    band_rmse = np.sqrt(((source - decoded.astype(float)) ** 2).mean((0, 1)))
    source[...] = 0
    report = result.report
    assert (report.name, report.ssim) == ("mine", pytest.approx(expected, abs=1e-4))
    assert report.band_rmse == pytest.approx(band_rmse)
    assert report.ratio == pytest.approx(source.nbytes / len(result.data))
    assert report.bits_per_pixel == pytest.approx(8 * len(result.data) / (90 * 120))
    sizes, errors = zip(*report.curve, strict=True)
    assert np.interp(len(result.data), sizes, errors) == pytest.approx(report.rmse, rel=0.25)
    through_json = eigenpress.Report.from_dict(json.loads(json.dumps(report.to_dict())))
    for copy in (through_json, pickle.loads(pickle.dumps(report))):
        assert (copy, copy.ssim) == (report, report.ssim)


def test_an_exact_reconstruction_is_not_the_callers_array():
    source = photo()
    result = eigenpress.compress(source, method="exact")
    source[...] = 0
    np.testing.assert_array_equal(result.reconstruction.pixels[0], photo())


def test_describe_tells_what_a_file_holds():
    source = picture(with_alpha(photo(90, 120)), "RGBA", profile=b"x", metadata={"copyright": "me"})
    data = eigenpress.compress(source, method="plane").data
    found = json.loads(json.dumps(describe(data), allow_nan=False))
    expected = {"width": 120, "height": 90, "mode": "RGBA", "method": "plane", "has_profile": True}
    assert found | expected | {"metadata": ["copyright"], "compressed_bytes": len(data)} == found
    assert list(found["pages"][0]["sections"]) == ["details", "lossy", "alpha"]


@pytest.mark.parametrize(
    "fields",
    [
        {"mode": "CMYK"},
        {"mode": "HSV"},
        {"bit_depth": 9},
        {"durations": (1.0, 2.0)},
        {"profile": "sRGB"},
        {"metadata": {"when": object()}},
        {"pixels": photo()[None].astype(complex)},
        {"pixels": photo()},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_a_picture_that_could_not_be_read_back_is_refused(fields):
    with pytest.raises(eigenpress.ImageError):
        eigenpress.compress(replace(picture(photo(), "RGB"), **fields))


def test_a_numpy_scalar_serves_as_the_no_data_value():
    source = picture(photo(dtype="f4"), nodata=np.float32(-9999))
    assert eigenpress.read(eigenpress.compress(source, psnr=40).data).nodata == -9999


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/library.md").read_text()
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for name in ("photo.jpg", "photos/a.jpg"):
        Image.fromarray(photo()).save(name)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert names["one"].shape == photo().shape
