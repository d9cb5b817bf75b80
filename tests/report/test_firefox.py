"""What browsers do differently: the history, the clipboard and storage of a page that is a file."""

import shutil
import socket

import pytest

from oracle.support import shell
from tests.report.samples import comparison, finding, render, report

pytestmark = [
    pytest.mark.integration,
    # Marionette imports telnetlib, and leaves a socket open for each time that it finds Firefox still starting.
    pytest.mark.filterwarnings("ignore:.telnetlib. is deprecated", "ignore:unclosed <socket:ResourceWarning"),
]
COMMAND = shell.command(["printf", "%s", "10\u202fkm"])
FIRST, SECOND = (finding(number)["id"] for number in range(2))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not installed")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    with pytest.MonkeyPatch.context() as patch:
        # Marionette's own preferences turn off updates and telemetry. This makes any connection that is left fatal.
        patch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
        prefs = {"dom.events.testing.asyncClipboard": True, "network.manage-offline-status": False}
        browser = Marionette(
            bin=program, port=port, headless=True, workspace=str(folder), gecko_log=str(folder), prefs=prefs
        )
    try:
        browser.start_session()
        yield browser
    finally:
        browser.cleanup()


@pytest.fixture
def page(firefox, tmp_path):
    path = tmp_path / "it's a report.html"
    run = report(comparison(finding(), rerun=COMMAND), comparison(finding(1, cases=["needle"]), name="second"))
    path.write_text(render(run, "html"), "utf-8")
    firefox.navigate(path.as_uri())
    return firefox


def find(page, selector):
    return page.find_element("css selector", selector)


def shown(page):
    return [each.get_attribute("id") for each in page.find_elements("css selector", ".finding") if each.is_displayed()]


@pytest.mark.parametrize("reloaded", [False, True])
def test_back_shows_the_filter_and_applies_it(page, reloaded):
    find(page, "#search").send_keys("needle")
    page.navigate("about:blank")
    page.go_back()
    if reloaded:
        page.refresh()
    assert (find(page, "#search").get_property("value"), shown(page)) == ("needle", [SECOND])


def test_commands_are_copied_as_they_run(page, tmp_path):
    def copied(button):
        find(page, button).click()
        return page.execute_async_script("navigator.clipboard.readText().then(arguments[0])", sandbox=None)

    assert copied(".comparison .copy") == COMMAND
    assert copied(".finding .copy") == f"oracle replay {FIRST} --report '{tmp_path}/it'\\''s a report.html'"


def test_the_theme_outlasts_a_reload(page):
    find(page, "#theme").click()
    page.refresh()
    assert find(page, "html").get_attribute("data-theme") == "dark"
