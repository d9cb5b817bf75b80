from paths import is_ignored


def test_patterns():
    assert is_ignored("*.log", "logs/today.log")
    assert is_ignored("[!a]*.txt", "b.txt")
    assert not is_ignored("build/", "src/build.py")
