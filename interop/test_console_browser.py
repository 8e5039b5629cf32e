"""The console as a whole, in Chromium. The fixture `tab` fails on errors and outside requests."""

import base64

import pytest
from playwright.sync_api import expect

from interop.console_page import ENDLESS, log_in, open_table, quoted, run, show, start
from interop.secured import SecuredServer

# A name may hold no slash or dot.
NAME = """<img src=x onerror=alert(1)><x-evil a="'`&amp; %41 #"""
TEXT = NAME + "</textarea></svg><script>alert(2)</script> */ ; -- ${alert(3)} \\"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(4)"/>'
HTML = b"<!doctype html><script>alert(5)</script>"
BLOB_OPTIONS = "'row-tracking.enabled' = 'true', 'data-evolution.enabled' = 'true'"


def name(text):
    return '"' + text.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = "--warehouse", tmp_path_factory.mktemp("warehouse"), "--http", "127.0.0.1:0"
    with SecuredServer(tmp_path_factory.mktemp("secrets"), *flags) as server:
        yield server


@pytest.fixture(scope="module")
def sql(server):
    with server.adbc(token=server.users.token("admin")) as admin, admin.cursor() as cursor:
        yield lambda *statements: [cursor.executescript(each) for each in statements]


@pytest.fixture
def visit(tab, server):
    def logged_in(user, password):
        server.users.settle()
        page = tab(server.http_url)
        log_in(page, user, password)
        expect(page.locator(".user")).to_have_text(user)
        return page

    return logged_in


@pytest.fixture
def page(visit, server):
    return visit("admin", server.admin_password)


def test_a_user_sees_and_does_only_what_is_granted(tab, page, server, sql):
    sql(
        "CREATE DATABASE shop",
        "CREATE TABLE shop.orders AS SELECT 'visible' AS word",
        "CREATE TABLE shop.salaries AS SELECT 'classified' AS word",
    )
    password = server.users.add("ada", "read:shop.orders")
    server.users.settle()
    ada = tab(server.http_url, "/#/table/paimon/shop/orders/preview")
    log_in(ada, "ada", "wrong")
    expect(ada.get_by_role("alert")).to_be_visible()
    log_in(ada, "ada", password)
    expect(ada.get_by_role("gridcell")).to_have_text(["visible"])
    expect(ada.locator(".node:has(.table-icon)")).to_have_text(["orders"])

    for part in "schema", "preview", "history", "files":
        ada.goto(f"/#/table/paimon/shop/salaries/{part}")
        expect(ada.get_by_role("alert")).to_contain_text("not found")
    run(ada, "INSERT INTO shop.orders VALUES ('x')")
    expect(ada.get_by_role("alert")).to_contain_text("write")

    start(page, ENDLESS)
    page.get_by_role("link", name="Running").click()
    expect(page.locator(".statement pre")).to_have_text(ENDLESS)
    ada.get_by_role("link", name="Running").click()
    expect(ada.get_by_text("Nothing is running.")).to_be_visible()
    page.get_by_role("button", name="Cancel statement").click()
    page.get_by_role("link", name="Query", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cancel")

    ada.get_by_role("button", name="Log out").click()
    expect(ada.get_by_label("User name")).to_be_visible()
    assert "shop" not in ada.evaluate("JSON.stringify(localStorage)")


def test_hostile_text_stays_text_on_every_page(page, sql):
    table, column, text = f"{name(NAME)}.{name(NAME)}", name(TEXT), quoted(TEXT)
    sql(
        f"CREATE DATABASE {name(NAME)}",
        f"""CREATE TABLE {table} ({column} STRING COMMENT {text}, p STRING, n INT,
            PRIMARY KEY (p, {column})) COMMENT {text} PARTITIONED BY (p)
            WITH ('bucket' = '1', {quoted("note." + TEXT)} = {text})""",
        f"INSERT INTO {table} VALUES ({text}, {quoted(NAME)}, 1)",
        f"CALL sys.create_tag({quoted(table)}, {quoted(NAME)})",
    )

    def shows(selector, wanted=TEXT):
        expect(page.locator(selector).filter(has_text=wanted).first).to_be_visible()
        expect(page.locator("x-evil, body script, img[onerror]")).to_have_count(0)

    page.get_by_role("button", name="Refresh the catalog").click()
    page.get_by_role("treeitem", name=NAME).nth(1).click()
    shows("h1", f"{NAME}.{NAME}")
    shows("header .remark")
    expect(page.get_by_role("cell", name=TEXT)).to_have_count(4)
    page.get_by_role("link", name="History").click()
    page.get_by_role("row", name=NAME).get_by_role("link", name="Files").click()
    shows(".bucket h3", NAME)
    page.locator(".level rect").hover()
    shows(".tooltip", TEXT[:100])
    page.get_by_label("Find partitions").fill(TEXT)
    page.keyboard.press("Enter")
    shows(".empty", "There are no files.")
    page.get_by_role("link", name="Preview").click()
    shows("[role=gridcell]")

    page.get_by_role("button", name=f"Show rows of {NAME}").dispatch_event("click")
    shows(".results [role=columnheader]")
    page.get_by_role("gridcell", name=TEXT).dblclick()
    shows("dialog h2")
    shows("dialog .value")
    page.keyboard.press("Escape")
    run(page, f"SELECT * FROM {table} WHERE {column} = {text}")
    shows(".code", "<script>alert(2)</script>")
    show(page, "Chart")
    page.locator(".series rect").hover()
    shows(".tooltip", TEXT[:100])
    shows(".plot text", NAME)
    show(page, "Plan")
    shows(".plan .facts", "<script>alert(2)</script>")
    run(page, f"SELECT CAST({text} AS INT)")
    shows("[role=alert]", "<img src=x onerror=alert(1)>")
    page.get_by_role("button", name="History").click()
    shows("dialog code", "<script>alert(2)</script>")
    page.keyboard.press("Escape")

    start(page, f"{ENDLESS} -- {TEXT}".replace(";", ""))
    page.get_by_role("link", name="Running").click()
    shows(".statement pre", NAME.replace(";", ""))
    page.get_by_role("button", name="Cancel statement").click()
    shows(".empty", "Nothing is running.")


def test_pictures_show_and_markup_in_blobs_does_not(page, sql):
    rows = ", ".join(f"({i}, x'{blob.hex()}')" for i, blob in enumerate([PNG, SVG, HTML]))
    sql(
        "CREATE DATABASE media",
        f"CREATE TABLE media.files (id INT, content BLOB) WITH ({BLOB_OPTIONS})",
        f"INSERT INTO media.files VALUES {rows}",
    )
    open_table(page, "media", "files", "preview")
    expect(page.locator(".thumb img")).to_have_js_property("naturalWidth", 1)
    for row, content in (1, SVG), (2, HTML):
        page.locator(".thumb").nth(row).click()
        expect(page.locator("dialog")).to_contain_text("no image, video or sound")
        # Even opened by its address, it is only saved.
        address = page.get_by_role("link", name="Save").get_attribute("href")
        with page.expect_download() as download:
            page.evaluate("(address) => { location.href = address }", address)
        assert download.value.path().read_bytes() == content
        page.keyboard.press("Escape")
    expect(page.locator(".thumb img")).to_have_count(1)


def test_a_large_result_is_capped_and_drawn_in_part(page):
    run(page, "SELECT i, 9007199254740993 + i AS big FROM range(150000) r(i) ORDER BY i")
    expect(page.locator(".status")).to_contain_text("the console stops at 100,000 rows")
    page.get_by_role("gridcell").first.click()
    page.keyboard.press("Control+End")
    expect(page.get_by_role("gridcell").last).to_have_text(str(9007199254740993 + 99999))
    assert page.get_by_role("row").count() < 100


def test_no_page_is_wider_than_a_phone(page, sql):
    long = "long_" * 20
    sql(f"CREATE TABLE {long} PARTITIONED BY (p) AS SELECT '{long}' AS p, 1 AS {long}")
    page.set_viewport_size({"width": 360, "height": 700})
    overflows = "[...document.querySelectorAll('html, main')].some((e) => e.scrollWidth > 360)"
    for part, content in ("schema", "pre"), ("history", "td"), ("files", ".bucket"):
        open_table(page, "default", long, part)
        page.locator(f".table-page {content}").first.wait_for()
        assert not page.evaluate(overflows), part
    run(page, f"SELECT * FROM {long}")
    for part, content in ("Rows", ".grid"), ("Chart", ".series"), ("Plan", ".meter"):
        show(page, part)
        page.locator(content).first.wait_for()
        assert not page.evaluate(overflows), part
