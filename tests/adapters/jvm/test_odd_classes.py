"""javap's text is made for people. These hold its parser to classes and listings that no compiler would give."""

import json
from random import Random

import pytest

from oracle import Failed, Rejected
from oracle.adapters.javap import VIEWS, Javap
from oracle.adapters.javap.listing import Listing
from oracle.adapters.javap.text import NotUnderstood
from oracle.adapters.jvm.warm import text
from tests.adapters.jvm.class_files import Hostile, Writer, table, u2
from tests.adapters.jvm.tools import NEWER_JDK, classes, needs_jdk, needs_newer_jdk
from tests.adapters.sides import running

pytestmark = needs_jdk


@pytest.fixture(scope="module")
def javap():
    with running(Javap("all")) as adapter:
        yield adapter


def exact(value):
    """Tells 1 from 1.0 and True, and 0.0 from -0.0."""
    return json.dumps(value, sort_keys=True, default=sorted)


def counts(quick, long):
    return pytest.mark.parametrize("count", [quick, pytest.param(long, marks=pytest.mark.soak)])


def check_hostile(javap, count):
    made = [Hostile(seed) for seed in range(count)]
    for seed, (each, views) in enumerate(zip(made, javap.run_batch([each.content for each in made]), strict=True)):
        assert isinstance(views, dict), f"seed {seed}: {views!r}"
        assert exact({name: views[name] for name in each.truth}) == exact(each.truth), f"seed {seed}"


@counts(60, 5000)
def test_any_legal_name_or_constant_is_read_exactly(javap, count):
    check_hostile(javap, count)


@needs_newer_jdk
@pytest.mark.soak
def test_a_newer_javap_s_text_is_read_exactly_too():
    with running(Javap("all", jdk=NEWER_JDK)) as newer:
        check_hostile(newer, 5000)


def module_info():
    w = Writer()
    own, other, package = w.constant(19, w.text("m")), w.constant(19, w.text("a b")), w.constant(20, w.text("p"))
    content = own + u2(0x20) + w.text("1") + table([other + u2(0x40, 0)]) + table([package + u2(0) + table([other])])
    content += u2(0) + table([w.type("S")]) + table([w.type("S") + table([w.type("p/A"), w.type("p/B")])])
    return w.file(w.attribute("Module", content), name="module-info", parent=None, flags=0x8000)


def read(listing, file):
    parsed = Listing(listing, file)
    return exact({name: view(parsed) for name, view in VIEWS.items()})


@pytest.fixture(scope="module")
def listings(javap):
    files = [*classes().values(), module_info(), *(Hostile(seed).content for seed in range(20))]
    printed = [text(reply[0]) for reply in javap._jvm.ask([[file] for file in files])]
    return [(listing, file, read(listing, file)) for listing, file in zip(printed, files, strict=True)]


@counts(200, 40_000)
def test_a_listing_that_lost_or_gained_lines_gives_the_right_answer_or_an_error(listings, count):
    errors = 0
    for seed in range(count):
        random = Random(seed)
        listing, file, truth = random.choice(listings)
        lines = [f"{line}\n" for line in listing.split("\n")[:-1]]
        at = random.randrange(len(lines))
        junk = " " * random.randrange(8) + "Warning: something else\n"
        before, after = lines[:at], lines[at:]
        damaged = random.choice(
            [before, before + after[1:], before + after[3:], before + after[:1] + after, [*before, junk, *after]]
        )
        try:
            assert read("".join(damaged), file) == truth, f"seed {seed}"
        except NotUnderstood:
            errors += 1
    assert count / 4 < errors < count


@counts(200, 40_000)
def test_changed_characters_in_a_listing_or_its_class_raise_nothing_but_a_clear_error(listings, count):
    errors = 0
    for seed in range(count):
        random = Random(seed)
        listing, file, _ = random.choice(listings)
        if seed % 2:
            at = random.randrange(len(listing))
            listing = listing[:at] + random.choice(["", *' \n#:9x-"\\²']) + listing[at + 1 :]
        else:
            at = random.randrange(len(file))
            file = file[:at] + random.randbytes(random.randrange(2)) + file[at + 1 :]
        try:
            read(listing, file)
        except (NotUnderstood, Rejected):
            errors += 1
    assert count / 4 < errors < count


def with_method(w, *attributes, **more):
    return w.file(methods=[w.member("f", "()V", *attributes)], **more)


def calling(w, kind, value):
    return w.file(w.bootstraps([w.value(kind, value)]), methods=[w.member("f", "()V", w.code(w.call_site() + b"\xb1"))])


def annotation(w, value):
    return w.attribute("RuntimeVisibleAnnotations", table([w.text("LT;") + table([w.text("v") + value])]))


def component(w, number):
    row = w.text("c") + w.text("I") + table([annotation(w, b"I" + w.value("int", number))])
    return w.file(w.attribute("Record", table([row])))


def throwing(w, names):
    return with_method(w, w.attribute("Exceptions", table(map(w.type, names))))


def signed(w, signature="LB;LI;LJ;", interfaces=("I", "J")):
    return w.file(w.attribute("Signature", w.text(signature)), interfaces=interfaces)


LOOKALIKES = {
    "a class and its name as bootstrap arguments": ("code", lambda w, kind: calling(w, kind, "C"), "class", "String"),
    "a number and its digits": ("code", lambda w, pair: calling(w, *pair), ("int", 1), ("String", "1")),
    "a byte and an int": ("api", lambda w, tag: w.file(annotation(w, tag + w.value("int", 1))), b"B", b"I"),
    "annotations of record components": ("api", component, 1, 2),
    "one exception and two": ("exceptions", throwing, ["a, b"], ["a", "b"]),
    "a tab and its escape": ("signatures", signed, "La\tb;LI;LJ;", "La\\tb;LI;LJ;"),
    "interfaces behind one signature": ("header", lambda w, names: signed(w, interfaces=names), "IJ", "JI"),
}


@pytest.mark.parametrize("case", LOOKALIKES)
def test_classes_that_javap_prints_alike_are_told_apart(javap, case):
    view, make, *variants = LOOKALIKES[case]
    first, second = (javap.run(make(Writer(), variant))[view] for variant in variants)
    assert exact(first) != exact(second)


def test_a_class_that_declares_a_method_twice_is_rejected(javap):
    w = Writer()
    with pytest.raises(Rejected, match="twice"):
        javap.run(w.file(methods=[w.member("f", "()V")] * 2))


def test_a_member_with_the_synthetic_attribute_of_old_compilers_is_not_declared(javap):
    w = Writer()
    assert javap.run(with_method(w, w.attribute("Synthetic", b""), major=46))["declared"] == set()


def test_the_attributes_of_javac_xjcov_do_not_hide_the_next(javap):
    w = Writer()
    file = w.file(w.attribute("CompilationID", w.text("1")), w.attribute("Signature", w.text("LB;")))
    assert javap.run(file)["signatures"] == {"class": "LB;"}


def test_an_unknown_attribute_may_follow_an_exception_table(javap):
    w = Writer()
    file = with_method(w, w.code(b"\xb1", w.attribute("Own", b"\1"), handlers=[u2(0, 1, 0, 0)]))
    assert javap.run(file)["code"]["f:()V"]["handlers"] == [[0, 1, 0, None]]


def test_a_type_whose_name_starts_with_spaces_is_not_taken_for_an_attribute(javap):
    w = Writer()
    file = w.file(fields=[w.member(name, "L  a;", flags=0) for name in "xy"])
    assert javap.run(file)["members"] == {("x", "L  a;", 0), ("y", "L  a;", 0)}


def test_a_dynamic_constant_that_is_its_own_argument_is_an_error(javap):
    w = Writer()
    constant = w.constant(17, u2(0) + w.pair("c", "I"))
    file = w.file(w.bootstraps([constant]), methods=[w.member("f", "()V", w.code(b"\x13" + constant + b"\xb1"))])
    with pytest.raises(Failed, match="nest too deep") as caught:
        javap.run(file)
    assert caught.value.kind == f"unreadable output of javap {javap.found_jdk.version}"
