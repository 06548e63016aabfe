import json
import re
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from skimage import data

import eigenpress
from eigenpress.options import Options
from eigenpress.report import Report
from eigenpress.viewer.html_report import HtmlReport


@pytest.fixture(scope="module")
def report_file(album, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    command = ["compress", album, "-o", folder, "--rank", "9", "--report", folder / "report.html"]
    subprocess.run([sys.executable, "-m", "eigenpress", *command], capture_output=True, check=False)
    return folder / "report.html"


def saved(report, tmp_path):
    (tmp_path / "report.html").write_bytes(report.render())
    return (tmp_path / "report.html").as_uri()


def test_the_report_needs_no_other_file(report_file, open_page, tmp_path):
    alone = tmp_path / "moved.html"
    alone.write_bytes(report_file.read_bytes())
    page = open_page(alone.as_uri())
    expect(page.locator("#about")).to_have_text("7 files · rank 9")
    expect(page.get_by_role("row", name="broken.jpg")).to_contain_text("empty")
    page.get_by_role("button", name="trip/cat.png").click()
    expect(page.get_by_role("img", name="Singular values")).to_contain_text("cut at 9")
    expect(page.get_by_role("img", name="Size against error")).to_be_visible()
    expect(page.get_by_role("slider")).to_be_visible()


def test_a_large_image_has_real_pixels_at_its_largest_error(report_file):
    run = json.loads(re.search(r'id="run">(.*)</script>', report_file.read_text("utf-8"))[1])
    views = next(image["views"] for image in run["images"] if image["name"] == "wide.png")
    whole, tile = views.values()
    assert (whole["shrink"], tile["shrink"]) == (4, 1)
    assert tile["box"][0] <= whole["worst_place"][0] < tile["box"][2]


def test_a_name_stays_text(open_page, tmp_path):
    name = "<!--<script></script><h1>$run ${nonce}</h1>\u2028"
    report = HtmlReport(Options())
    report.add(Report.of_error(name, eigenpress.EigenpressError(name)), None, bytes)
    page = open_page(saved(report, tmp_path))
    assert page.locator("tbody bdi").text_content() == name
    expect(page.locator("h1")).to_have_count(1)


def test_pictures_go_to_the_worst_images_that_fit(open_page, tmp_path):
    pixels = np.ascontiguousarray(data.camera()[100:228, 200:328])
    report, reread = HtmlReport(Options(), comparison_bytes=50_000), []
    for rank in (20, 2, 30, 40):
        result = eigenpress.compress(pixels, rank=rank, name=f"rank {rank}")
        report.add(result.report, result.reconstruction, lambda r=rank: reread.append(r) or pixels)
    assert reread == [20, 2]
    page = open_page(saved(report, tmp_path))
    page.get_by_role("button", name="rank 2", exact=True).click()
    expect(page.get_by_role("slider")).to_be_visible()
    page.get_by_role("button", name="Next image").click()
    expect(page.get_by_role("dialog")).to_contain_text("only of the images with the most error")
    expect(page.get_by_role("img", name="Singular values")).to_contain_text("cut at 30")


def test_ten_thousand_images_sort_and_page_in_a_small_document(open_page, tmp_path):
    report = HtmlReport(Options())
    for n, psnr in enumerate(np.random.default_rng(0).permutation(10_000) / 100):
        figures = {"psnr": float(psnr), "source_bytes": 1000, "compressed_bytes": 100}
        report.add(Report(name=f"{n}.png", **figures), None, bytes)
    page = open_page(saved(report, tmp_path))
    rows = page.locator("tbody tr")
    page.get_by_role("button", name="Worst first").click()
    page.get_by_role("button", name="Next").click()
    expect(rows.first).to_contain_text(re.compile(r"%0\.50 dB"))
    expect(page.get_by_role("navigation")).to_contain_text("51–100 of 10,000")
    expect(rows).to_have_count(50)
    page.get_by_role("button", name="PSNR").click()
    expect(rows.first).to_contain_text("99.99 dB")
    page.get_by_role("searchbox").fill("9999.")
    expect(rows).to_have_count(1)
