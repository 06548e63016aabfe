import json
import re
import signal
import subprocess

from tests.support.programs import Program
from tests.support.servers import EIGENPRESS, environment


def submit(service, *arguments):
    command = [*EIGENPRESS, "submit", *map(str, arguments)]
    return subprocess.run(command, env=environment(url=service.url), capture_output=True, text=True)


def test_a_job_is_sent_and_can_be_fetched_again(service, photos, tmp_path):
    folder, pixels = photos
    (folder / "empty.jpg").touch()
    first = submit(service, folder, "-o", tmp_path / "first", "--psnr", 30)
    assert first.returncode == 1
    assert "Compressed 3 images" in first.stdout
    assert "empty.jpg: failed" in first.stderr
    job_id = re.search(r"Job (\w+)", first.stderr)[1]

    again = submit(
        service, "--job", job_id, "-o", tmp_path / "again", "--json", "--no-reconstructions"
    )
    assert {json.loads(line)["name"] for line in again.stdout.splitlines()} == {
        *pixels,
        "empty.jpg",
    }
    assert not list((tmp_path / "again").rglob("*.png"))
    for name in (f"{name}.eigp" for name in pixels):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "first" / name).read_bytes()

    changed = submit(service, "--job", job_id, "-o", tmp_path / "changed", "--psnr", 40)
    assert (changed.returncode, changed.stderr.count("\n")) == (2, 1)
    assert "keeps its options" in changed.stderr


def test_an_interrupted_wait_says_how_to_go_on(idle_service, photos, tmp_path):
    command = [*EIGENPRESS, "submit", photos[0], "-o", tmp_path / "out", "--url", idle_service.url]
    with Program(command, tmp_path / "submit.log", environment(api_key="key")) as program:
        program.wait_to_say("No worker is running")
        program.signal_all(signal.SIGINT)
        assert program.process.wait() == 130
    assert re.search(r"again with --job \w+\n$", program.output)
