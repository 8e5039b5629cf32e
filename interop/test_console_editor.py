"""The console's editor, tree and grid, in Chromium."""

import csv
import io
import re
import wave

import pytest
from playwright.sync_api import expect

from interop import processes
from interop.console_page import ENDLESS, run, start


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    warehouse = tmp_path_factory.mktemp("console")
    with processes.flightd("--warehouse", warehouse, "--http", "127.0.0.1:0") as server:
        server.warehouse = warehouse
        yield server


@pytest.fixture
def page(tab, server):
    return tab(server.http_url, permissions=["clipboard-read", "clipboard-write"])


def test_a_first_visit_then_completion_errors_and_history(page):
    cells, editor = page.get_by_role("gridcell"), page.get_by_label("SQL", exact=True)
    page.get_by_text("Make a table").click()
    expect(cells).to_have_text(["1", "hello", "2", "world"])
    expect(page.get_by_role("treeitem", name="notes")).to_be_visible()

    editor.fill("SELECT 'a;b';\nSELECT 1 FROM notes n ORDER BY n")
    page.keyboard.type(".no")
    expect(page.get_by_role("option")).to_have_text(["noteSTRING"])
    page.keyboard.press("Tab")
    expect(editor).to_have_value(re.compile(r"n\.note$"))
    editor.evaluate("e => e.setSelectionRange(0, 12)")
    page.keyboard.press("Control+Enter")
    expect(cells).to_have_text(["a;b"])

    run(page, "SELECT 1; -- nope\n  SELECT '😀', nope FROM notes")
    expect(page.get_by_role("alert")).to_contain_text("line 2, column 15")
    expect(page.locator(".wrong")).to_have_text("nope")

    page.get_by_role("button", name="History").click()
    page.get_by_role("button", name="a;b").click()
    expect(editor).to_have_value("SELECT 'a;b'")


def test_csv_and_copies(page):
    texts = ["=1+1", "007", 'a,"b"\nc', ""]
    values = ", ".join(f"'{text}'" for text in texts)
    run(page, f'SELECT -9223372036854775807 AS "@n", NULL, {values}')
    with page.expect_download() as download:
        page.get_by_label("Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file, quoting=csv.QUOTE_ALL)
    assert (header[0], row) == ("'@n", ["-9223372036854775807", "", "'=1+1", *texts[1:]])
    page.get_by_role("gridcell").nth(4).click()
    page.keyboard.press("Control+c")
    expect(page.locator(".toast")).to_have_text("Copied the value")
    assert page.evaluate("navigator.clipboard.readText()") == texts[2]


def test_the_far_corner_of_a_wide_result(page):
    run(page, f"SELECT {', '.join(f'i * 1000 + {n}' for n in range(300))} FROM range(500) r(i)")
    page.get_by_role("gridcell").first.click()
    page.keyboard.press("Control+End")
    expect(page.locator(".cell.focus")).to_be_in_viewport()
    assert page.get_by_role("gridcell").count() < 500
    page.keyboard.press("Enter")
    expect(page.locator("dialog .value")).to_have_text("499299")


def test_following_and_cancelling(tab, page, server):
    run(page, "CREATE TABLE live (id INT)")
    start(page, "SELECT id FROM paimon_follow('live', 0)")
    expect(page.locator(".live")).to_be_visible()
    other = tab(server.http_url)
    run(other, "INSERT INTO live SELECT * FROM range(1, 501)")
    expect(page.get_by_role("gridcell", name="500")).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page.locator(".status")).to_contain_text("Stopped")

    start(page, f"INSERT INTO live {ENDLESS}")
    expect(page.locator(".writing .toolbar")).to_contain_text(re.compile(r"\d m?s"))
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("cancelled on request")
    run(other, "SELECT count(*) FROM live")
    expect(other.get_by_role("gridcell")).to_have_text(["500"])


def test_a_sound_plays(page):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as out:
        out.setparams((1, 1, 8000, 0, "NONE", ""))
        out.writeframes(bytes(4000))
    value = f"CAST(X'{sound.getvalue().hex()}' AS BLOB)"
    run(page, f"CREATE TABLE sounds AS SELECT 1 AS id, {value} AS b; SELECT b, {value} FROM sounds")
    for stored_then_computed in range(2):
        page.get_by_text("WAV", exact=True).nth(stored_then_computed).click()
        expect(page.locator("dialog audio")).to_have_js_property("duration", 0.5)
        page.keyboard.press("Escape")


def test_a_tree_of_a_thousand_tables(page, server):
    run(page, "CREATE DATABASE many; CREATE TABLE many.first (id INT)")
    folder = server.warehouse / "many.db"
    schema = (folder / "first/schema/schema-0").read_bytes()
    for n in range(1000):
        (folder / f"t{n}/schema").mkdir(parents=True)
        (folder / f"t{n}/schema/schema-0").write_bytes(schema)
    page.get_by_label("Refresh the catalog").click()
    expect(page.get_by_role("treeitem", name="many")).to_contain_text("1,001")
    assert page.get_by_role("treeitem").count() < 50
    page.get_by_label("Filter tables").fill("T987")
    expect(page.locator(".node .name")).to_have_text(["many", "t987"])
    for key in "ArrowDown", "End", "Space":
        page.keyboard.press(key)
    expect(page.get_by_label("SQL", exact=True)).to_have_value(re.compile("FROM many.t987"))
