from oracle.features.diff.replay_queue import ReplayQueue

PLACES = {f"import p\np.{name}({n})": f"t.py:{name}" for name in "fg" for n in range(10)}


def test_a_line_whose_call_reached_a_change_has_all_its_calls_run_and_the_others_wait():
    queue = ReplayQueue(PLACES)
    first = queue.take_promising(100)
    assert first == ["import p\np.f(0)", "import p\np.g(0)"]
    queue.reached(first[1:])
    assert [PLACES[call] for call in queue.take_promising(100)] == ["t.py:g"] * 9
    assert [PLACES[call] for call in queue.take_others(100)] == ["t.py:f"] * 9
