import io
import shutil
from base64 import b64encode

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.report.samples import (
    HOSTILE,
    NOT_GREEN,
    PARTLY_SKIPPED,
    comparison,
    example,
    finding,
    full,
    render,
    report,
    returned,
)

pytestmark = pytest.mark.integration

CRASH, WRONG, OTHER, KNOWN = (finding(number)["id"] for number in range(4))
MIXED = report(
    comparison(
        finding(2, severity="other"),
        finding(1, cases=["big.json", "Needle.json"]),
        known=[finding(3, severity="crash")],
    ),
    comparison(finding(0, severity="crash"), name="second"),
)


@pytest.fixture(scope="module")
def tab():
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield page


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a report, and fails the test if the page logs, throws, alerts or fetches anything."""
    path, trouble = tmp_path / "report.html", []

    def note(event):
        if not getattr(event, "url", "").startswith((path.as_uri(), "data:")):
            trouble.append(event)

    def visit(run, fragment="", width=1280):
        path.write_text(render(run, "html"), "utf-8")
        tab.set_viewport_size({"width": width, "height": 720})
        tab.goto(path.as_uri() + fragment)
        return tab

    events = ("console", "pageerror", "dialog", "request")
    for event in events:
        tab.on(event, note)
    yield visit
    for event in events:
        tab.remove_listener(event, note)
    assert trouble == []


def shown(page):
    return page.locator(".finding:visible").evaluate_all("all => all.map(each => each.id)")


def differing(subject, reference, **extra):
    return report(comparison(finding(example=example(returned("", **subject), returned("", **reference), **extra))))


def test_findings_come_by_severity_with_known_ones_last(visit):
    assert shown(visit(MIXED)) == [CRASH, WRONG, OTHER, KNOWN]


def test_search_finds_a_finding_by_a_folded_case(visit):
    page = visit(MIXED)
    page.keyboard.type("/needle FLOAT")
    assert shown(page) == [WRONG]
    expect(page.get_by_role("status")).to_have_text("Showing 1 of 4 findings.")


def test_filters_by_severity_and_comparison_combine(visit):
    page = visit(MIXED)
    page.get_by_role("button", name="Crashes").click()
    page.get_by_role("button", name="Known").click()
    assert shown(page) == [CRASH, KNOWN]
    page.get_by_label("Comparison").select_option(label="second")
    assert shown(page) == [CRASH]


def test_the_counts_follow_the_search_and_the_comparison(visit):
    page = visit(MIXED)
    page.get_by_label("Comparison").select_option(label="second")
    assert page.locator(".filter").all_inner_texts() == ["Crashes 1", "Wrong values 0", "Other 0", "Known 0"]
    page.get_by_label("Search findings").fill("needle")
    assert page.locator(".filter .total").all_inner_texts() == ["0"] * 4


@pytest.mark.parametrize("label", ["reference's", "replay", "smallest", "copy", "cases", "hint", "equal"])
def test_search_does_not_match_the_pages_own_words(visit, label):
    sides = (returned("", text="same\n" * 20 + last, stdout="said") for last in "ab")
    page = visit(report(comparison(finding(example=example(*sides), hints=["look"]))))
    assert label in page.locator(".finding").text_content().lower()
    page.get_by_label("Search findings").fill(label)
    assert shown(page) == []


def test_back_restores_the_filter_and_applies_it(visit):
    page = visit(MIXED)
    page.get_by_label("Search findings").fill("big.json")
    page.get_by_label("Comparison").select_option(label="mine vs theirs")
    page.get_by_role("button", name="Other").click()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Search findings")).to_have_value("big.json")
    assert (shown(page), page.get_by_label("Comparison").input_value()) == ([OTHER], "0")


def test_a_link_to_a_finding_that_is_filtered_out_shows_it_until_back(visit):
    page = visit(MIXED)
    page.get_by_label("Search findings").fill("needle")
    page.goto(f"{page.url}#{CRASH}")
    expect(page.locator(".finding:visible")).to_have_count(4)
    page.go_back()
    expect(page.locator(".finding:visible")).to_have_count(1)


def test_j_goes_on_from_a_linked_finding(visit):
    page = visit(MIXED, f"#{WRONG}")
    page.keyboard.press("j")
    assert page.evaluate("document.activeElement.closest('.finding').id") == OTHER


def test_the_toolbar_does_not_cover_a_linked_title(visit):
    page = visit(MIXED, f"#{WRONG}", width=820)
    toolbar, title = (page.locator(part).bounding_box() for part in (".toolbar", ":target h3"))
    assert 72 < toolbar["y"] + toolbar["height"] <= title["y"]


@pytest.mark.parametrize("run", [MIXED, report(comparison())])
def test_a_link_to_an_unknown_finding_says_so(visit, run):
    expect(visit(run, "#deadbeef").get_by_role("alert")).to_contain_text("This page has no finding deadbeef")


@pytest.mark.parametrize("key", ["value", "text"])
def test_hebrew_runs_from_the_right(visit, key):
    page = visit(differing({key: "שלום עולם"}, {key: "שלום חבר"}))
    first, second = page.locator("td.del:not(.n) del").evaluate(
        """word => [0, 1].map(at => {
            const letter = new Range();
            letter.setStart(word.firstChild, at), letter.setEnd(word.firstChild, at + 1);
            return letter.getBoundingClientRect().x;
        })"""
    )
    assert first > second


def test_survivors_are_the_headline_and_it_is_not_green(visit):
    green = visit(report(comparison())).locator("h1").evaluate("each => getComputedStyle(each).color")
    survivors = [{"path": "a.py", "line": 3, "diff": "-a\n+b", "reached": True}] * 8
    page = visit(report(comparison(mutation={"total": 13, "caught": 5, "survivors": survivors}, rerun="oracle mutate")))
    expect(page.locator("h1")).to_have_text("Mutation score 38.4%: 8 of 13 mutants survived")
    expect(page.locator("h1")).not_to_have_css("color", green)
    expect(page.get_by_text("oracle mutate --search 30s")).to_be_visible()


def test_a_link_opens_its_finding(visit):
    expect(visit(MIXED, f"#{KNOWN}").locator(".known .input")).to_be_in_viewport()


def test_findings_that_share_an_id_get_links_of_their_own(visit):
    assert shown(visit(report(comparison(finding()), comparison(finding())))) == [CRASH, f"{CRASH}-2"]


def test_the_keyboard_moves_between_findings_and_folds_them(visit):
    page = visit(MIXED)
    for key in ("e", "j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    assert page.locator(".finding[open]").evaluate_all("all => all.map(each => each.id)") == [WRONG]


def test_the_theme_follows_the_system_until_it_is_switched_for_good(visit):
    page = visit(MIXED)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_a_command_is_copied_and_names_the_page_as_its_report(visit, tmp_path):
    page = visit(NOT_GREEN["disagree"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == f"oracle replay {CRASH} --report {tmp_path}/report.html"


def test_invisible_differences_are_visible(visit):
    page = visit(differing({"value": "a\r\nb\0\u200b\te\u0301\n"}, {"value": "a\nb é"}))
    assert "".join(page.locator("del i").all_inner_texts()) == r"\r\x00\u200b\t\u0301\n"


def test_equal_lines_unfold(visit):
    page = visit(differing({"text": "first\n" + "same\n" * 20 + "a"}, {"text": "first\n" + "same\n" * 20 + "b"}))
    expect(page.get_by_text("first").first).to_be_hidden()
    page.get_by_role("button", name="18 equal lines").click()
    expect(page.get_by_text("first").first).to_be_visible()


def test_bytes_get_a_hex_diff_beside_deepdiffs_explanation(visit):
    page = visit(differing({"value": {"$bytes": "yv4B"}}, {"value": {"$bytes": "yv4C"}}, explanation=["root changed"]))
    assert page.locator(".hex del, .hex ins").all_inner_texts() == ["01", ".", "02", "."]
    expect(page.locator(".explanation li")).to_have_text("root changed")


def test_two_refusals_show_both_their_errors_and_their_outputs(visit):
    sides = (
        {"kind": "rejected", "error": {"type": f"exit {n}", "message": ""}, "value": out} for n, out in ("1a", "2b")
    )
    assert visit(differing(*sides)).locator("del, ins").all_inner_texts() == ["1", "2", "a", "b"]


def test_a_changed_argument_is_a_diff_of_its_own(visit):
    page = visit(differing({"argument": "[1, 2]"}, {}, input="[1, 3]"))
    assert page.locator("del, ins").all_inner_texts() == ["2", "3"]


def test_images_are_shown(visit):
    Image.new("RGB", (7, 5)).save(png := io.BytesIO(), "png")
    page = visit(
        differing(
            {}, {}, images=dict.fromkeys(["subject", "reference", "difference"], b64encode(png.getvalue()).decode())
        )
    )
    assert page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth)") == [7, 7, 7]


def test_the_matrix_and_the_measures_are_shown(visit):
    page = visit(full())
    assert page.locator(".matrix td.disagree").all_inner_texts() == ["44.4%\n4/9"] * 2
    expect(page.get_by_role("img", name="9 branches and 1 symptom in 2.0 s")).to_be_visible()
    for text in ("Labels", "Coverage: 50%", "caught 3 of 4 mutants", "subject 1.0 s, reference 500 ms (2.00x)"):
        expect(page.get_by_text(text)).to_be_visible()


def test_the_plot_of_a_long_search_reaches_its_end(visit):
    points = [{"seconds": step, "branches": step, "findings": 1} for step in range(299)]
    page = visit(report(comparison(name="a"), timing={"comparisons": {"a": {"search": points}}}))
    assert page.locator(".plot g path").evaluate_all("all => all.map(each => each.getBBox().width)") == [480, 480]


def test_a_laws_cases_have_the_colours_of_a_comparisons(visit):
    def colours(**law):
        parts = visit(report(comparison(finding(), **law))).locator(".bar span")
        return parts.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")

    assert colours(law="sorted") == colours()


def test_what_a_law_wants_is_not_shown_as_a_sides_answer(visit):
    broken = finding(example=example(returned([2, 1], caption="outcome"), returned("it is sorted", caption="")))
    times = {"comparisons": {"a": {"subject_seconds": 1, "reference_seconds": 2}}}
    page = visit(report(comparison(broken, name="a", law="sorted"), timing=times))
    assert page.locator(".heads .tag, del, ins").all_inner_texts() == ["returned"]
    assert "reference" not in page.locator(".comparison").inner_text()


def test_untrusted_text_stays_text(visit):
    page = visit(full(HOSTILE))
    assert page.locator("img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 1
    assert r"<img src=x onerror=alert(1)></script>\x00\x1b[31m\ud800\u202e" in page.locator(".input").first.inner_text()


@pytest.mark.parametrize(("link", "links"), [("https://example.org/1", 1), ("javascript:alert(1)", 0)])
def test_only_a_web_address_becomes_a_link(visit, link, links):
    page = visit(report(comparison(known=[finding(accepted={"reason": "theirs", "link": link})])))
    assert page.locator(".accepted a").count() == links


def test_only_whole_agreement_has_a_green_headline(visit):
    def colour(run):
        return visit(run).locator("h1").evaluate("each => getComputedStyle(each).color")

    assert colour(report(comparison())) not in [colour(run) for run in (*NOT_GREEN.values(), PARTLY_SKIPPED)]


def test_a_phone_needs_no_sideways_scrolling(visit):
    assert visit(full("x" * 300), width=380).evaluate("document.documentElement.scrollWidth") == 380


@pytest.mark.parametrize("width", [390, 820, 1280])
def test_a_changed_byte_is_in_view_on_both_sides(visit, width):
    page = visit(
        differing(*({"value": {"$bytes": b64encode(b"\xff" * 15 + last).decode()}} for last in (b"a", b"b"))),
        width=width,
    )
    page.locator(".hex").scroll_into_view_if_needed()
    assert page.locator(".hex del, .hex ins").count() == 4
    for mark in page.locator(".hex del, .hex ins").all():
        expect(mark).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("findings", [1, 100_000])
def test_a_hundred_thousand_disagreements_make_a_small_page(visit, tmp_path, findings):
    cases = [f"folder/case-{number}.json" for number in range(100_000 // findings)]
    large = example(returned(0, text="<\0\n" * 200), returned(1, text="&\1\n" * 200))
    page = visit(
        report(comparison(*(finding(n, count=len(cases), cases=cases, example=large) for n in range(findings))))
    )
    assert (tmp_path / "report.html").stat().st_size < 5_000_000
    expect(page.locator(".legend")).to_contain_text("100,000 disagreed")
    left_out = findings - page.locator(".finding").count()
    assert page.locator("main > .problem:visible").all_inner_texts() == (
        [f"{left_out:,} more findings did not fit on this page. The JSON report has all."] if left_out else []
    )
