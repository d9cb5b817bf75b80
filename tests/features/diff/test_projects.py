"""`oracle diff` on small projects of many shapes, as their maintainers would run it."""

import os
import subprocess
import sys
import zlib
from textwrap import dedent

import pytest

from tests.environments.projects import Project, wheel
from tests.support import last_report, oracle

pytestmark = pytest.mark.integration

PRICE = "def price(count):\n    return count * 3\n"
DEARER = PRICE.replace("3", "4")
TEST = "import shop\n\ndef test_price():\n    assert shop.price(2) == 6\n"
SHOP = {"shop/__init__.py": PRICE, "tests/test_shop.py": TEST}


class Shop(Project):
    """A project whose default branch has the old files, and whose work tree has the new ones."""

    def change(self, old, new):
        """A file whose new text is None is deleted."""
        self.commit({name: dedent(text) for name, text in old.items()})
        self.git("clone", ".", str(self.path.with_name("old")))
        self.git("switch", "-c", "work")
        self.write({name: dedent(text or "") for name, text in new.items()})
        for name in [name for name, text in new.items() if text is None]:
            (self.path / name).unlink()

    def diff(self, *flags, search="0"):
        self.run = oracle("diff", "--search", search, "-j1", *flags, cwd=self.path)
        self.output = self.run.stdout + self.run.stderr
        return self.run.returncode

    def findings(self):
        [entry] = last_report(self.path)["comparisons"]
        return entry["findings"]

    def shown(self, *flags, search="0"):
        """By the function of each finding: what its script prints in the old version and in the new."""
        assert self.diff(*flags, search=search) == 1, self.output
        folders = self.path.with_name("old"), self.path
        shown = {
            finding["function"]: tuple(printed(finding["example"]["script"], folder) for folder in folders)
            for finding in self.findings()
        }
        assert len(shown) == len(self.findings()), self.output
        return shown


def printed(script, folder):
    env = {**os.environ, "PYTHONPATH": str(folder / "src")}
    run = subprocess.run([sys.executable, "-Bc", script], cwd=folder, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("ORACLE_CACHE_DIR", str(tmp_path / "cache"))
    return Shop(tmp_path / "project")


def in_package(source, test):
    return {"shop/__init__.py": source, "tests/test_shop.py": f"import shop\n\ndef test_shop():\n    {test}\n"}


BEFORE_REFACTOR = {
    "shop/__init__.py": "from shop.cart import Cart, Item, SoldOut, logged\n__version__ = '1.0'\n",
    "shop/cart.py": """
        import functools
        from dataclasses import dataclass

        class SoldOut(Exception):
            pass

        @dataclass(frozen=True)
        class Item:
            name: str
            cents: int

        def logged(function):
            @functools.wraps(function)
            def wrapper(*args):
                wrapper.calls += 1
                return function(*args)
            wrapper.calls = 0
            return wrapper

        class Cart:
            def __init__(self, limit: int = 3):
                self._items = []
                self._limit = limit

            def add(self, name: str, cents: int):
                if len(self._items) >= self._limit:
                    raise SoldOut(f"{self!r} of {__name__} is full")
                self._items.append(Item(name, cents))
                return self

            @property
            def total(self):
                return sum(item.cents for item in self._items)

            def __len__(self):
                return len(self._items)

            def __iter__(self):
                return iter(self._items)
        """,
    "tests/test_cart.py": """
        import pytest
        from shop.cart import Cart, SoldOut, logged

        def test_cart():
            cart = Cart(2).add("tea", 250)
            cart.add("jam", 300)
            assert cart.total == 550 and len(cart._items) == 2
            assert [item.name for item in cart] == ["tea", "jam"]
            assert "Cart" in repr(cart)
            with pytest.raises(SoldOut):
                cart.add("egg", 20)

        def test_logged():
            double = logged(lambda x: 2 * x)
            assert double(4) == 8 and double.calls == 1
        """,
}
AFTER_REFACTOR = {
    "shop/__init__.py": """
        from shop._core.basket import Cart
        from shop._core.parts import Item, SoldOut, logged
        __version__ = '1.1'
        """,
    "shop/cart.py": None,
    "shop/_core/__init__.py": "",
    "shop/_core/parts.py": """
        import functools
        from dataclasses import dataclass

        class SoldOut(Exception):
            pass

        @dataclass(frozen=True)
        class Item:
            name: str
            cents: int

        def logged(function):
            def counting(*args):
                counting.calls = counting.calls + 1
                return function(*args)
            functools.update_wrapper(counting, function).calls = 0
            return counting
        """,
    "shop/_core/basket.py": """
        from shop._core.parts import Item, SoldOut

        class _Lines:
            def __len__(self):
                return len(self._lines)

        class Cart(_Lines):
            def __init__(self, limit: int = 3):
                self._lines = ()
                self._most = limit

            def _is_full(self):
                return len(self) >= self._most

            def add(self, name: str, cents: int):
                if self._is_full():
                    raise SoldOut(f"{self!r} of {__name__} is full")
                self._lines = (*self._lines, Item(name, cents))
                return self

            @property
            def total(self):
                return sum(line.cents for line in self._lines)

            def __iter__(self):
                yield from self._lines
        """,
}


def test_a_refactor_that_renames_private_state_and_moves_modules_has_no_finding(shop):
    shop.change(BEFORE_REFACTOR, AFTER_REFACTOR)
    assert shop.diff(search="1") == 0, shop.output


def test_a_bug_in_such_a_refactor_is_its_only_finding(shop):
    basket = "shop/_core/basket.py"
    shop.change(BEFORE_REFACTOR, AFTER_REFACTOR | {basket: AFTER_REFACTOR[basket].replace(">=", ">")})
    [(function, (old, new))] = shop.shown().items()
    assert (function, old.startswith("SoldOut"), new.startswith("SoldOut")) == ("shop.Cart.add", True, False)


def test_a_package_under_src_is_found_though_it_is_not_installed(shop):
    shop.change({"src/shop/__init__.py": PRICE, "tests/test_shop.py": TEST}, {"src/shop/__init__.py": DEARER})
    [(old, new)] = shop.shown().values()
    assert int(old) * 4 == int(new) * 3 != 0
    assert "src/shop/__init__.py:2" in shop.output


@pytest.mark.soak
def test_without_tests_the_calls_come_from_type_hints(shop):
    source = "def price(count: int):\n    return count * (2 if count > 144 else 3)\n"
    shop.change({"shop.py": source}, {"shop.py": source.replace(">", ">=")})
    assert shop.shown(search="5") == {"shop.price": ("432", "288")}


@pytest.mark.soak
def test_tests_written_for_unittest_give_calls(shop):
    test = """
        import unittest, shop

        class Prices(unittest.TestCase):
            def test_price(self):
                self.assertEqual(shop.price(2), 6)
        """
    shop.change({"shop/__init__.py": PRICE, "test_shop.py": test}, {"shop/__init__.py": DEARER})
    assert list(shop.shown("--from", "python -m unittest")) == ["shop.price"]


@pytest.mark.soak
def test_a_suite_that_is_red_in_both_versions_gives_calls(shop):
    red = {"tests/test_shop.py": TEST.replace("6", "7"), "tests/test_broken.py": "import not_installed\n"}
    shop.change(SHOP | red, {"shop/__init__.py": DEARER})
    assert list(shop.shown()) == ["shop.price"]


def test_a_run_whose_tests_could_not_run_is_not_green_on_invented_calls_alone(shop):
    source, broken = "def price(count: int):\n    return count * 3\n", "import not_installed\n"
    shop.change({"shop.py": source, "test_shop.py": broken}, {"shop.py": source.replace("count * 3", "3 * count")})
    assert shop.diff(search="0.1") == 3, shop.output
    assert "made no call that could be recorded" in shop.output


def test_a_change_that_no_call_reaches_is_not_green(shop):
    source = PRICE + "\ndef _tax(cents):\n    return cents // 5\n"
    shop.change(SHOP | {"shop/__init__.py": source}, {"shop/__init__.py": source.replace("5", "6")})
    assert shop.diff() == 3, shop.output
    assert "shop/__init__.py:5" in shop.output


@pytest.mark.soak
def test_a_changed_public_constant_is_a_finding(shop):
    shop.change(SHOP | {"shop/__init__.py": PRICE + "LIMIT = 5\n"}, {"shop/__init__.py": PRICE + "LIMIT = 6\n"})
    assert shop.shown() == {"shop.LIMIT": ("5", "6")}


@pytest.mark.soak
def test_a_changed_constant_in_lower_case_is_a_finding(shop):
    source = PRICE + "currencies = ['EUR']\n"
    shop.change(SHOP | {"shop/__init__.py": source}, {"shop/__init__.py": source.replace("EUR", "USD")})
    assert shop.shown() == {"shop.currencies": ("'EUR'", "'USD'")}


PRICE_LIST = """
    import json, pathlib

    def price(name):
        return json.loads(pathlib.Path(__file__).with_name("prices.json").read_text())[name]
    """


@pytest.mark.soak
def test_a_changed_data_file_is_searched_for_the_entry_that_differs(shop):
    prices = '{\n"tea": 3,\n"marmalade": 4,\n"egg": 1\n}'
    old = in_package(PRICE_LIST, "shop.price('tea')") | {"shop/prices.json": prices}
    shop.change(old, {"shop/prices.json": prices.replace("4", "5")})
    assert shop.shown(search="5") == {"shop.price": ("4", "5")}


@pytest.mark.soak
def test_a_changed_data_file_that_nothing_reads_is_not_green(shop):
    shop.change(SHOP | {"shop/prices.json": "[3]"}, {"shop/prices.json": "[4]"})
    assert shop.diff() == 3, shop.output
    assert "shop/prices.json" in shop.output


@pytest.mark.soak
def test_a_change_to_a_decorators_argument_is_found(shop):
    source = """
        def _rounded(digits):
            return lambda function: lambda *args: round(function(*args), digits)

        @_rounded(2)
        def share(cents):
            return cents / 7
        """
    shop.change(in_package(source, "shop.share(1)"), {"shop/__init__.py": source.replace("(2)", "(3)")})
    assert shop.shown() == {"shop.share": ("0.14", "0.143")}


@pytest.mark.soak
def test_a_cache_that_makes_two_callers_share_a_list_is_found(shop):
    source = "import functools\n\ndef sizes(most):\n    return list(range(most))\n"
    old = in_package(source, "shop.sizes(2).append(9); shop.sizes(2)")
    shop.change(old, {"shop/__init__.py": source.replace("def", "@functools.cache\ndef")})
    assert list(shop.shown(search="5")) == ["shop.sizes"]


@pytest.mark.soak
def test_a_change_in_a_coroutine_is_found(shop):
    source = "import asyncio\n\nasync def price(count):\n    await asyncio.sleep(0)\n    return count * 3\n"
    old = in_package(source, "import asyncio; asyncio.run(shop.price(1))")
    shop.change(old, {"shop/__init__.py": source.replace("3", "4")})
    assert shop.shown() == {"shop.price": ("3", "4")}


@pytest.mark.soak
def test_a_change_in_an_asynchronous_generator_is_found(shop):
    source = "async def prices():\n    yield 3\n"
    shop.change(in_package(source, "shop.prices()"), {"shop/__init__.py": source.replace("3", "4")})
    assert shop.shown() == {"shop.prices": ("3", "4")}


CURRENCY = """
    _currency = "EUR"

    def use(currency):
        global _currency
        _currency = currency

    def label(cents):
        return f"{cents} {_currency}"
    """


@pytest.mark.soak
def test_a_change_that_shows_only_after_another_call_has_set_a_global_is_found(shop):
    old = in_package(CURRENCY, "shop.use('usd'); shop.label(1)")
    shop.change(old, {"shop/__init__.py": CURRENCY.replace("= currency", "= None")})
    [(old, new)] = shop.shown(search="5").values()
    assert old != new
    assert new.endswith(" None'")


@pytest.mark.soak
def test_a_path_beside_the_tests_is_the_same_argument_in_both_versions(shop):
    source = "def label(path):\n    return [path]\n"
    old = in_package(source, "import os; shop.label(__file__); shop.label(os.path.dirname(shop.__file__))")
    shop.change(old | {"notes.txt": "a"}, {"shop/__init__.py": source.replace("[path]", "[path][:]"), "notes.txt": "b"})
    assert shop.diff() == 0, shop.output


@pytest.mark.soak
def test_an_attribute_that_differs_after_every_method_is_one_finding(shop):
    source = """
        class Till:
            class _Defaults:
                tax = 1

            def __init__(self):
                self.options = [name for name in dir(self._Defaults) if name[0] != "_"]

            def open(self):
                return 1

            def close(self):
                return 2
        """
    old = in_package(source, "till = shop.Till(); till.open(); till.close()")
    shop.change(old, {"shop/__init__.py": source.replace("tax = 1", "tax = 1; tip = 2")})
    assert len(shop.shown()) == 1


@pytest.mark.soak
def test_a_counter_that_runs_on_between_calls_is_no_finding(shop):
    source = "import itertools\n_ids = itertools.count()\n\ndef ticket(name):\n    return name, next(_ids)\n"
    old = in_package(source, "shop.ticket('a'); shop.ticket('b')")
    shop.change(old, {"shop/__init__.py": source.replace("_ids", "_numbers")})
    assert shop.diff(search="2") == 0, shop.output


@pytest.mark.soak
def test_a_new_file_that_is_not_committed_is_part_of_the_new_version(shop):
    shop.change(SHOP, {"shop/__init__.py": "from shop._prices import price\n", "shop/_prices.py": DEARER})
    assert list(shop.shown()) == ["shop.price"]
    assert "shop/_prices.py:2" in shop.output


@pytest.mark.soak
def test_a_branch_with_no_change_is_hollow_and_says_how_to_name_another_version(shop):
    shop.change(SHOP, {})
    assert shop.diff() == 3, shop.output
    assert "--old HEAD~1" in shop.output


@pytest.mark.soak
def test_a_new_version_that_cannot_be_imported_is_an_error(shop):
    shop.change(SHOP, {"shop/__init__.py": "import not_installed\n" + PRICE})
    assert shop.diff() == 2, shop.output
    assert "not_installed" in shop.output


@pytest.mark.soak
def test_a_module_that_can_no_longer_be_imported_is_one_finding(shop):
    module = "def tax(cents):\n    return 1\n\ndef tip(cents):\n    return 2\n"
    shop.change(SHOP | {"shop/extras.py": module}, {"shop/extras.py": "import not_installed\n" + module})
    [(_, new)] = shop.shown().values()
    assert "not_installed" in new


@pytest.mark.soak
def test_a_new_public_function_is_green(shop):
    shop.change(
        SHOP,
        {"shop/__init__.py": PRICE + "\ndef tax(cents):\n    return _rate() * cents\n\ndef _rate():\n    return 2\n"},
    )
    assert shop.diff() == 0, shop.output


@pytest.mark.soak
def test_the_upgrade_of_a_dependency_shows_in_the_function_that_uses_it(shop, tmp_path):
    old, new = (wheel(tmp_path, version, {"pkg.py": f"RATE = {version}\n"}) for version in ("3", "4"))
    shop.change(in_package("import pkg\n\ndef price(count):\n    return count * pkg.RATE\n", "shop.price(1)"), {})
    assert shop.diff("--old", f"pip={old}", "--new", f"pip={new}") == 1, shop.output
    [finding] = shop.findings()
    assert (finding["function"], finding["title"][:9]) == ("shop.price", "returns 4")


@pytest.mark.soak
def test_the_upgrade_of_python_shows_in_the_function_that_depends_on_it(shop):
    source = "import datetime\n\ndef day(text):\n    return datetime.date.fromisoformat(text).day\n"
    shop.change(in_package(source, "shop.day('2020-01-02'); shop.day('20200102')"), {})
    assert shop.diff("--old", "python=3.9") == 1, shop.output
    [finding] = shop.findings()
    assert (finding["function"], "raises ValueError" in finding["title"]) == ("shop.day", True)


@pytest.mark.soak
def test_a_module_of_the_package_that_is_named_like_a_test_is_its_code(shop):
    old = {
        "shop/__init__.py": "from shop import tests as _tests\n" + PRICE,
        "shop/tests.py": "def odd(n): return n % 2\n",
    }
    shop.change(SHOP | old, {"shop/tests.py": "def odd(n): return n % 3\n"})
    assert shop.diff() == 3, shop.output


@pytest.mark.soak
def test_a_new_package_with_many_tests_is_green(shop):
    test = "import extras\n\ndef test_tax():\n    assert [extras.tax(n) for n in range(9)]\n"
    shop.change(SHOP, {"extras/__init__.py": "def tax(cents):\n    return cents\n", "tests/test_extras.py": test})
    shop.git("add", "-A")
    assert shop.diff() == 0, shop.output


@pytest.mark.soak
def test_a_package_that_is_gone_is_one_finding(shop):
    shop.change(SHOP | {"extras/__init__.py": "def tax(): pass\ndef tip(): pass\n"}, {"extras/__init__.py": None})
    (shop.path / "extras").rmdir()
    [(_, new)] = shop.shown().values()
    assert "No module named 'extras'" in new


@pytest.mark.soak
def test_a_package_that_neither_version_has_is_an_error(shop):
    shop.change(SHOP, {"shop/__init__.py": PRICE + "\n"})
    assert (shop.diff("shop", "shpo"), "there is no package shpo" in shop.output) == (2, True)


@pytest.mark.soak
def test_a_namespace_package_is_the_projects_own(shop):
    old = {"src/acme/shop/__init__.py": PRICE, "conf.py": "", "test_shop.py": "from acme import shop\nshop.price(1)\n"}
    shop.change(old, {"src/acme/shop/__init__.py": DEARER})
    assert list(shop.shown()) == ["acme.shop.price"]


def test_a_call_that_needs_a_missing_package_in_both_versions_is_set_aside(shop):
    export = "def export():\n    import not_installed\n"
    test = f"{TEST}\ndef test_export():\n    shop.export()\n"
    old = {"shop/__init__.py": PRICE + export, "tests/test_shop.py": test}
    shop.change(old, {"shop/__init__.py": PRICE.replace("count * 3", "3 * count") + export})
    assert shop.diff() == 0, shop.output
    assert "both versions raise ModuleNotFoundError" in shop.output


@pytest.mark.soak
@pytest.mark.parametrize(("call", "status"), [("shop.price(1)", 3), ("shop.tax()", 0)])
def test_an_upgrade_is_hollow_unless_a_call_runs_the_dependency(shop, tmp_path, call, status):
    old, new = (wheel(tmp_path, version, {"pkg.py": "def rate():\n    return 2\n"}) for version in ("3", "4"))
    shop.change(in_package(f"import pkg\n\n{PRICE}\ndef tax():\n    return pkg.rate()\n", call), {})
    assert shop.diff("--old", f"pip={old}", "--new", f"pip={new}") == status, shop.output


def test_no_recorded_call_is_left_out_of_a_run_that_would_be_green(shop):
    source = f"""
        import zlib
        def _price(code):
            return code * {{}}
        def price(name):
            return _price(1) if zlib.crc32(name.encode()) == {zlib.crc32(b"quince")} else 0
        def free():
            return _price(0)
        def tax():
            return {{}}
    """
    use = "import shop\nshop.tax()\nshop.free()\nfor name in 'fig lime date plum quince'.split(): shop.price(name)"
    shop.change({"shop.py": source.format(2, 1), "use.py": use}, {"shop.py": source.format(2, 5)})
    assert shop.diff("shop", "--from", "python use.py") == 1, shop.output
    assert oracle("accept", "--all", "--reason", "meant", cwd=shop.path).returncode == 0
    shop.write({"shop.py": dedent(source.format(3, 5))})
    # All changed lines run early and a difference is found, but a known one. The time for other calls is up at once.
    hurried = "import oracle.features.diff.extension as it, oracle.cli; it._SPARE_SECONDS = 0; oracle.cli.main()"
    flags = ["diff", "shop", "-j1", "--search", "1ms", "--from", "python use.py"]
    run = subprocess.run([sys.executable, "-c", hurried, *flags], cwd=shop.path, capture_output=True, text=True)
    assert run.returncode == 1, run.stdout + run.stderr
    assert "price('quince')" in run.stdout


ENDLESS = "def numbers():\n    n = 0\n    while True:\n        yield n\n        n += 1\n"


def test_an_endless_iterator_does_not_count_as_agreeing(shop):
    new = ENDLESS.replace("n += 1", "n += 1 + (n > 10**9)")
    shop.change(in_package(ENDLESS, "shop.numbers()"), {"shop/__init__.py": new})
    assert shop.diff() == 3, shop.output
    assert "cannot be read to its end" in shop.output


def test_the_items_that_a_test_takes_from_an_endless_iterator_are_compared(shop):
    test = "it = shop.numbers(); next(it); next(it)"
    shop.change(in_package(ENDLESS, test), {"shop/__init__.py": ENDLESS.replace("n += 1", "n = n + 1")})
    assert shop.diff() == 0, shop.output
    assert "only the first items were compared in 3 calls to shop.numbers" in shop.output


def test_a_deep_object_that_one_version_stores_and_the_other_makes_is_no_finding(shop):
    source = """
        class Node:
            def __init__(self, depth):
                self.depth = depth
                {}
            def __repr__(self):
                return "Node"
            {}
    """
    child = "Node(self.depth - 1) if self.depth else None"
    old, new = source.format(f"self.child = {child}", ""), source.format("", f"child = property(lambda self: {child})")
    shop.change(in_package(old, "shop.Node(6)"), {"shop/__init__.py": new})
    assert shop.diff() == 0, shop.output
