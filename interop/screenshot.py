"""Remakes docs/console.png from the demo: `make screenshot`."""

from playwright.sync_api import expect

from interop import browser, processes, toolchain

QUERY = """\
SELECT o.id, i.image, o.customer, o.status, o.amount, o.ordered_at
FROM demo.orders o JOIN demo.images i ON i.id = o.id % 5 + 4
WHERE o.country = 'JP' ORDER BY o.amount DESC;"""


def main() -> None:
    with processes.flightd("--demo") as server, browser.chromium() as chromium:
        page = browser.Tab(chromium, server.http_url, viewport={"width": 1100, "height": 600}).page
        page.goto("/")
        page.get_by_role("treeitem", name="orders").locator(".twist").click()
        page.get_by_role("treeitem", name="default").click()
        page.get_by_label("SQL", exact=True).fill(QUERY)
        page.get_by_role("button", name="Run").click()
        expect(page.locator(".thumb img").nth(5)).to_be_attached(timeout=30_000)
        page.mouse.move(0, 0)
        page.screenshot(path=toolchain.ROOT / "docs" / "console.png")


if __name__ == "__main__":
    main()
