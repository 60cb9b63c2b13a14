import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from cbir import Index
from cbir.datasets.demo import write_demo
from tests.app.server.serving import PATIENCE, Served
from tests.photos import write_classes

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
LOCAL = ("http://127.0.0.1:", "file:")


@pytest.fixture
def serve():
    running = []

    def start(root, folder):
        running.append(Served(root, folder))
        return running[-1]

    yield start
    for served in running:
        served.stop()


@pytest.fixture(scope="session")
def scene_index(tmp_path_factory):
    root = tmp_path_factory.mktemp("scenes")
    write_demo(root, 40)
    folder = tmp_path_factory.mktemp("index")
    return Index.build(root, "color_layout,semantic", folder, weights="classic")


@pytest.fixture(scope="session")
def scenes(scene_index, tmp_path_factory):
    """A shared server of 40 demo scenes with regions."""
    folder = shutil.copytree(scene_index.folder, tmp_path_factory.mktemp("shared") / "index")
    served = Served(scene_index.root, folder)
    yield served
    served.stop()


@pytest.fixture
def own_scenes(scene_index, serve, tmp_path):
    """The same, with an index that may be changed."""
    return serve(scene_index.root, shutil.copytree(scene_index.folder, tmp_path / "index"))


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """A shared server of 20 photos each in red/, green/ and blue/, with no regions."""
    root, folder = tmp_path_factory.mktemp("colours"), tmp_path_factory.mktemp("index")
    Index.build(write_classes(root, 20), "color_layout,edge_histogram", folder)
    served = Served(root, folder)
    yield served
    served.stop()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    is_firefox = os.environ.get("CBIR_BROWSER") == "firefox"
    names = ("firefox", "firefox-esr") if is_firefox else BROWSERS
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing = pytest.fail if os.environ.get("CBIR_REQUIRE_BROWSER") else pytest.skip
        missing(f"the browser tests need one of {', '.join(names)} on the PATH")
    expect.set_options(timeout=1000 * PATIENCE / 4)
    with sync_playwright() as playwright:
        if is_firefox:  # as its makers build it, and not as Playwright patches it
            settings = {
                "browser.download.folderList": 2,
                "browser.download.dir": str(tmp_path_factory.mktemp("downloads")),
                "ui.primaryPointerCapabilities": 6,  # a mouse, which it lacks without a screen
            }
            yield playwright.firefox.launch(
                executable_path=program, channel="moz-firefox", firefox_user_prefs=settings
            )
        else:
            yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(serve, browser):
    """Opens a tab. A console error fails the test, and so does a request to anywhere else."""
    context, errors = browser.new_context(viewport={"width": 1280, "height": 800}), []
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("weberror", lambda error: errors.append(error.error.stack))
    context.on("request", lambda r: r.url.startswith(LOCAL) or errors.append(r.url))

    def open_tab(address):
        page = context.new_page()
        page.goto(address)
        page.locator("body.ready").wait_for()
        return page

    def expect_refusals(status):
        errors[:] = [error for error in errors if str(status) not in error]

    open_tab.expect_refusals = expect_refusals
    yield open_tab
    context.close()
    assert errors == []
