"""What a person does in the page."""

import re

import httpx

from tests.app.server.serving import eventually


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def names(page, grid):
    return page.locator(f"{grid} img").evaluate_all("images => images.map(image => image.alt)")


def stored(served, page):
    return served.get(f"/searches/{re.search(r'search=([0-9a-f]+)', page.url)[1]}")


def expect_photos(page, grid, wanted):
    def matches():
        page.wait_for_timeout(10)
        return names(page, grid) == list(wanted)

    eventually(matches)


def download(page, link):
    with page.expect_download() as started:
        link.click()
    file = started.value.path()
    if page.context.browser.browser_type.name == "firefox":  # whose driver leaves this empty
        file.write_bytes(httpx.get(started.value.url, trust_env=False).raise_for_status().content)
    return file


def double_click(page, target):
    """Firefox's driver would send two single clicks. The second lands on what is there by then."""
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(*point)
    page.evaluate(
        """([x, y]) => document.elementFromPoint(x, y).dispatchEvent(
            new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true}))""",
        point,
    )


def stroke(page, brush, height):
    button(page, brush).click()
    box = page.locator("#canvas").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + height * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 2, box["y"] + height * box["height"], steps=3)
    page.mouse.up()


def click_region(page, served, photo, holder):
    """Clicks the largest region, and returns its number."""
    found = served.get(f"/photos/{photo}/regions")
    number, region = max(enumerate(found["regions"]), key=lambda pair: pair[1]["area"])
    picture = page.locator(f"{holder} .regions")
    scale = picture.bounding_box()["width"] / found["width"]
    picture.click(position={"x": region["middle"][0] * scale, "y": region["middle"][1] * scale})
    return number
