import base64
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import eigenpress
from tests.support.servers import serving

HTML_NAME = "album/<img src=x onerror=alert(1)>.png"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("page"), api_keys="ada:key-one,bo:key-two") as service:
        yield service


@pytest.fixture(scope="module")
def idle_service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("idle"), workers=0, max_files=200) as service:
        yield service


@pytest.fixture(scope="module")
def job(service, album):
    with eigenpress.Client(service.url, "key-one") as client:
        yield client.submit(album, rank=8).wait()


@pytest.fixture
def job_page(open_page, job):
    return lambda **device: signed_in(open_page(job.page, **device), "key-one")


def signed_in(page, key):
    page.get_by_role("dialog").get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def inspect(page, name):
    press(page, name)
    expect(page.get_by_role("button", name="1:1")).to_be_enabled()


def canvas_pixels(page):
    """The part of the canvas that the image covers."""
    url = page.locator("canvas").evaluate("canvas => canvas.toDataURL()")
    image = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
    return np.asarray(image.crop(image.getbbox()))[..., :3]


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return download.value


def test_a_folder_goes_from_the_form_to_a_download(open_page, service, album):
    page = signed_in(open_page(service.url), "key-two")
    page.locator("[name=folder]").set_input_files(album)
    page.get_by_label("Target").select_option("Quality")
    page.get_by_label("Amount").fill("33")
    press(page, "Compress")

    expect(page.get_by_role("heading", level=1, name="album")).to_contain_text("done")
    expect(page.locator("tbody tr")).to_have_count(7)
    expect(page.get_by_role("row", name="album/trip/cat.png")).to_contain_text(
        re.compile(r"33\.\d\d dB")
    )
    expect(page.get_by_role("row", name=HTML_NAME).locator("img")).to_have_js_property(
        "naturalWidth", 50
    )
    expect(page.locator("img[src=x]")).to_have_count(0)
    press(page, "Problems only")
    expect(page.locator("tbody tr")).to_have_text(
        [re.compile("failed.*empty"), re.compile("skipped")]
    )

    with zipfile.ZipFile(downloaded(page, "Download all").path()) as archive:
        assert eigenpress.decompress(archive.read("compressed/album/trip/cat.png.eigp")).shape == (
            300,
            451,
            3,
        )


def test_a_key_shows_only_its_owners_jobs(open_page, job):
    page = signed_in(open_page(job.page), "wrong")
    expect(page.get_by_role("alert")).to_have_text("The service does not know that key.")
    signed_in(page, "key-one")
    expect(page.get_by_role("row", name="wide.png")).to_be_visible()
    press(page, "API key")
    signed_in(page, "key-two")
    expect(page.locator("#job").get_by_role("status")).to_contain_text("no such job")
    expect(page.get_by_role("row")).to_have_count(0)
    press(page, "API key")
    signed_in(page, "")
    expect(page.get_by_role("alert")).to_have_text("This service needs a key.")
    assert page.context.cookies() == []


def test_worst_first_follows_the_reports(job_page, job):
    page = job_page()
    press(page, "Worst first")
    by_error = sorted(job.reports("ok"), key=lambda report: report.psnr or np.inf)
    expect(page.locator("button.name")).to_have_text([report.name for report in by_error])


def test_the_slider_shows_the_true_pixels_of_both_sides(job_page, album):
    page = job_page()
    inspect(page, "trip/cat.png")
    file = downloaded(page, "Download .eigp")
    assert file.suggested_filename == "cat.png.eigp"
    before = np.asarray(Image.open(album / "trip" / "cat.png"))
    after = eigenpress.decompress(file.path().read_bytes())

    press(page, "1:1")
    shown = canvas_pixels(page)
    assert np.array_equal(shown[:, :220], before[:, :220])
    assert np.array_equal(shown[:, 230:], after[:, 230:])
    page.get_by_role("slider").hover()
    page.mouse.down()
    page.mouse.move(0, 400)
    page.mouse.up()
    assert np.array_equal(canvas_pixels(page), after)

    press(page, "Error map")
    errors = np.abs(before.astype(int) - after).max(axis=-1)
    brightness = canvas_pixels(page).sum(axis=-1)
    assert np.corrcoef(errors.ravel(), brightness.ravel())[0, 1] > 0.85
    expect(page.locator(".legend span").last).to_have_text(str(errors.max()))
    expect(page.get_by_role("img", name="Singular values")).to_contain_text("cut at 8")


def test_zooming_a_large_image_fetches_its_real_pixels(job_page, album):
    page = job_page()
    inspect(page, "wide.png")
    page.get_by_role("slider").press("End")
    with page.expect_response(lambda answer: "column=1" in answer.url and answer.status == 200):
        press(page, "1:1")
    expect(page.locator(".stage-message")).to_be_hidden()
    shown = canvas_pixels(page)[..., 0]
    middle = shown.shape[1] // 2 + shown.shape[1] % 2
    source = np.asarray(Image.open(album / "wide.png"))
    assert np.array_equal(shown[:, middle - 200 : middle + 200], source[:, 1080:1480])


def test_bands_and_frames_are_explained(job_page):
    page = job_page()
    inspect(page, "bands.npy")
    expect(page.get_by_role("dialog")).to_contain_text("Bands 11, 7 and 3 of 12")
    expect(page.get_by_role("img", name="Error of each band")).to_be_visible()
    first = canvas_pixels(page)
    with page.expect_response(lambda answer: "frame=1" in answer.url and answer.status == 200):
        page.get_by_label("Frame").press("ArrowUp")
    expect(page.locator(".stage-message")).to_be_hidden()
    assert not np.array_equal(canvas_pixels(page), first)


def test_the_keyboard_reaches_an_image_and_comes_back(job_page):
    page = job_page()
    name = page.get_by_role("button", name="trip/cat.png")
    expect(name).to_be_visible()
    for _ in range(50):
        if not name.evaluate("button => button === document.activeElement"):
            page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("slider")).to_be_visible()
    for key in ["Tab"] * 8 + ["1", "+"]:
        page.keyboard.press(key)
    expect(page.get_by_label("Zoom", exact=True)).to_have_text("200%")
    page.keyboard.press("Escape")
    expect(name).to_be_focused()


def test_a_dark_phone_needs_no_sideways_scrolling(job_page):
    page = job_page(color_scheme="dark", **PHONE)
    expect(page.get_by_role("row", name="wide.png")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 23)")
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360)
    inspect(page, HTML_NAME.removeprefix("album/"))
    expect(page.locator(".inspection")).to_have_js_property("scrollWidth", 360)


def test_a_dropped_job_without_a_worker_says_so_and_can_be_stopped(
    open_page, idle_service, tmp_path
):
    (tmp_path / "inner").mkdir()
    for n in range(1100):
        (tmp_path / "inner" / f"{n}.png").write_text("pixels")
    page = open_page(idle_service.url)
    dragged = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    mouse = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        mouse.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 300, "data": dragged})
    expect(page.locator(".staged")).to_have_text("1,100 files, 6.6 kB")
    press(page, "Compress")
    expect(page.locator("#job")).to_contain_text(re.compile("queued.*0 of 1,100 files.*No worker"))

    press(page, "Cancel")
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text("1–50 of 1,100")
    expect(page.locator("tbody bdi").nth(10)).to_have_text(f"{tmp_path.name}/inner/10.png")
    expect(page.get_by_role("navigation", name="Jobs")).to_contain_text("cancelled")
    page.once("dialog", lambda question: question.accept())
    press(page, "Delete")
    expect(page.get_by_role("navigation", name="Jobs")).to_contain_text("None yet.")
    assert idle_service.http.get("/v1/jobs").json()["items"] == []


def test_a_broken_upload_resumes_where_it_stopped(open_page, service, album):
    page = signed_in(open_page(service.url), "key-two")
    page.route("**/seal", lambda route: route.fulfill(status=500), times=1)
    page.route("**/parts/0", lambda route: route.abort(), times=1)
    page.locator("[name=files]").set_input_files(album / "flat.tif")
    press(page, "Compress")
    expect(page.get_by_role("alert")).to_have_text("The service answered 500.")
    press(page, "Resume the upload")
    expect(page.get_by_role("heading", level=1, name="flat.tif")).to_contain_text("done")
    expect(page.locator("tbody tr")).to_have_count(1)


def test_the_services_refusal_is_shown_beside_the_form(open_page, idle_service, album):
    page = open_page(idle_service.url)
    page.locator("[name=files]").set_input_files(album / "wide.png")
    page.get_by_label("Target").select_option("Energy")
    page.get_by_label("Amount").fill("150")
    press(page, "Compress")
    expect(page.get_by_role("alert")).to_contain_text("energy must be")
    expect(page.get_by_role("button", name="Compress")).to_be_enabled()


def test_only_the_pages_own_files_are_served(idle_service):
    policy = idle_service.http.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    for name in ("missing.js", "..%2Fassets.py"):
        assert idle_service.http.get(f"/static/{name}").status_code == 404
