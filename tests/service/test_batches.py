import io

import pytest

from eigenpress.images.sources import Source
from eigenpress.jobs import intake
from eigenpress.jobs.layout import JobKeys
from eigenpress.jobs.stores import open_store

PHOTO = b"\x89PNG\r\n\x1a\n".ljust(700_000)


@pytest.mark.parametrize("processes", [0, 2, 16])
def test_batches_shrink_so_that_every_process_gets_a_share(processes, tmp_path):
    sources = [Source(f"{n}.png", len(PHOTO), lambda: io.BytesIO(PHOTO)) for n in range(48)]
    part = intake.Part(0, sources, "", processes)
    sizes = intake.store_part(open_store(str(tmp_path)), JobKeys("0" * 32), part, False).batch_sizes
    assert sum(sizes) == 48
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-1] == 1
    assert sizes[0] == (2 if processes == 16 else 11)
