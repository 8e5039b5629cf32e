"""What a user does in the console."""

from urllib.parse import quote

from playwright.sync_api import Page, expect

# Runs for minutes, unless it is cancelled or times out.
ENDLESS = "SELECT sum(i % 7) FROM range(20000000000) r(i)"

expect.set_options(timeout=20_000)


def quoted(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def start(page: Page, sql: str) -> None:
    page.get_by_role("link", name="Query", exact=True).click()
    page.get_by_label("SQL", exact=True).fill(sql)
    page.keyboard.press("Control+Enter")


def run(page: Page, sql: str) -> None:
    start(page, sql)
    expect(page.locator("button.run")).to_contain_text("Run")


def show(page: Page, tab: str) -> None:
    page.get_by_role("tab", name=tab).click()


def open_table(page: Page, database: str, *parts: str) -> None:
    """Goes to a table's page. The parts are its name, a tab and a version."""
    page.goto("/#/" + "/".join(quote(p, safe="") for p in ("table", "paimon", database, *parts)))
    expect(page.locator(".table-page h1")).to_have_text(f"{database}.{parts[0]}")


def log_in(page: Page, name: str, password: str) -> None:
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password or token").fill(password)
    page.keyboard.press("Enter")
