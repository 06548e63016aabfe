"""Files of every released version open whole, with the pixels that they had."""

import numpy as np
import pytest

from tests.samples.make import FOLDER, contents_of, sources


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.npz")), ids=lambda path: path.stem)
def test_a_stored_file_decodes_as_it_did(path):
    found = contents_of(path.with_suffix(".eigp").read_bytes())
    with np.load(path) as expected:
        assert sorted(found) == sorted(expected)
        for name, array in found.items():
            np.testing.assert_array_equal(array, expected[name], strict=True)


def test_no_sample_is_missing():
    assert sources().keys() <= {path.stem for path in FOLDER.glob("*.npz")}
