"""Credentials in a side's command, environment or options are never shown or stored. All here are made up."""

import functools
import os

import pytest

from oracle import OracleError, Side, check, compare
from tests.support import last_report, oracle, write

pytestmark = pytest.mark.integration

TOKEN, OTHER = "FAKEvalue12345", "FAKEvalue67890"


@pytest.mark.parametrize(
    "command",
    [
        "cmd:curl -H 'Authorization: Bearer %s' localhost",
        'cmd:curl -H "X-Api-Key:%s" localhost',
        "cmd:curl --header=PRIVATE-TOKEN:%s localhost",
        "cmd:curl -HX-Auth-Token:%s localhost",
        "cmd:curl -u me:%s localhost",
        "cmd:curl -d 'user=me&password=%s&x=1' localhost",
        """cmd:curl -d '{"password": "%s", "x": 1}' localhost""",
        "cmd:tool --token %s {}",
        "cmd:tool --api-key=%s --fast@git=HEAD",
        "cmd:tool --password '%s'",
        "cmd:tool --password '%s",
        "cmd:env GITHUB_TOKEN=%s tool",
        "cmd:sh -c 'tool --secret %s | sort'",
        "cmd:mysql -u me -p%s shop",
        "worker:java -Ddb.password=%s Main",
        "worker:node side.js --apiKey %s",
        "mcp:python server.py --key %s#search",
    ],
)
def test_a_sides_name_hides_its_credential(command):
    assert Side(command % TOKEN).label == command % "***"


def test_a_token_is_known_by_its_form_or_by_the_variable_that_holds_it(monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", TOKEN)
    assert Side(f"cmd:tool {TOKEN} ghp_{'FAKE0' * 5}").label == "cmd:tool *** ***"


@pytest.mark.parametrize(
    "command",
    [
        "cmd:env LC_ALL=C sort --key=2,2n -u",
        "cmd:tool --sort-key name --author somebody --keyword python3 --tokenizer cl100k_base --max-tokens 4096",
        "cmd:tool --token-file token.txt --password-stdin x --auth basic --no-password shop",
        "cmd:tool --password {password} --token '$TOKEN' --secret ./secret",
        "cmd:python -c 'print(sorted(x, key=len))'",
        "cmd:docker run -u 1000:1000 -p 80:80 image",
        "tokens.py:count@pip=secret-sharing >= 1",
    ],
)
def test_a_setting_is_not_taken_for_a_credential(command):
    assert Side(command).label == command


def key(_):
    return os.environ["API_KEY"]


def with_key(side, value=TOKEN):
    return Side(side, env={"API_KEY": value, "LC_ALL": "C", "MODE": "production"})


def test_two_sides_that_echo_different_secrets_disagree():
    result = compare(with_key(key), with_key(key, OTHER), inputs=[1])
    assert result.status == "disagree"
    assert "FAKEvalue" not in result.to_json()


def test_equal_answers_agree_where_only_one_side_was_given_the_secret():
    assert compare(with_key(key), lambda _: TOKEN, inputs=[1])


def test_a_secret_does_not_agree_with_its_own_mark():
    mark = compare(with_key(key), str, inputs=[1]).findings[0].example.subject.value
    assert mark.startswith("<secret ")
    assert compare(with_key(key), lambda _: mark, inputs=[1]).status == "disagree"


def test_ordinary_variables_are_shown():
    result = compare(with_key(lambda _: os.environ["LC_ALL"] + os.environ["MODE"]), str, inputs=[1])
    assert result.findings[0].example.subject.value == "Cproduction"


def test_a_secret_in_options_is_masked_in_every_part_of_an_answer():
    def leaks(items, *, login):
        items.append(login["password"])
        print(login)
        return {login["password"]: ValueError(login), "long": "x" * 190 + login["password"]}

    result = compare(Side(leaks, options={"login": {"password": TOKEN}}), len, inputs=[[]])
    assert result.status == "disagree"
    assert "FAKEv" not in result.to_json()


def test_neither_half_of_a_secret_that_the_capture_limit_cut_is_shown():
    def floods(_):
        secret = os.environ["API_KEY"]
        print("x" * 490 + secret + "x" * 5000 + secret + "x" * 489)

    report = compare(with_key(floods), str, inputs=[1], max_capture=1000).to_json()
    assert "bytes left out" in report
    assert "FAKEv" not in report
    assert "12345x" not in report


def test_long_messages_that_end_in_halves_of_two_secrets_differ_and_show_neither():
    def raises(_):
        raise ValueError("x" * 19_988 + os.environ["API_KEY"])

    result = compare(with_key(raises), with_key(raises, OTHER), inputs=[1], errors="message")
    assert result.status == "disagree"
    assert "FAKEv" not in result.to_json()


def test_a_secret_that_the_label_function_returns_is_masked():
    report = compare(with_key(key), with_key(lambda x: key(x)), inputs=[1], labels=lambda output: output).to_json()
    assert "<secret " in report
    assert "FAKEv" not in report


def test_a_secret_in_the_options_of_a_round_trips_inverse_is_masked():
    inverse = Side(lambda text, password: password, options={"password": TOKEN})
    result = check(str, inputs=[1], round_trip=inverse)
    assert not result
    assert "FAKEv" not in result.to_json()


def with_process_id(_, *, password):
    return password, os.getpid()


@pytest.mark.parametrize(
    "side",
    [
        Side(lambda x, password: (password, os.getpid()), options={"password": TOKEN}),
        functools.partial(with_process_id, password=TOKEN),
    ],
    ids=["options", "partial"],
)
def test_a_secret_of_a_callable_that_is_sent_to_a_fresh_interpreter_is_masked(side):
    result = check(side, inputs=[1], deterministic=True)
    assert not result
    assert "FAKEv" not in result.to_json()


def test_an_error_that_ends_the_run_hides_the_secret(folder):
    write(folder, broken_py="import os\nraise RuntimeError(os.environ['API_KEY'])")
    with pytest.raises(OracleError, match=r"RuntimeError: \*\*\*") as raised:
        compare(with_key("broken:f"), str, inputs=[1])
    assert TOKEN not in repr(raised.value.args)


def leaks_in(folder, *runs):
    written = [path for path in folder.rglob("*") if path.is_file()]
    assert len(written) > 3
    printed = [run.stdout + run.stderr for run in runs if "FAKEv" in run.stdout + run.stderr]
    return printed + [path for path in written if b"FAKEv" in path.read_bytes()]


@pytest.mark.integration
def test_nothing_written_holds_a_commands_token_and_a_new_token_keeps_the_finding_known(folder):
    write(folder, c_jsonl="1\n2\n", client_sh='echo "$@" >&2; cat; echo x')

    def run(token, *more):
        sides = f"cmd:sh client.sh --token {token}", "cmd:cat"
        return oracle("compare", *sides, "--cases", "c.jsonl", "-j1", *more, cwd=folder)

    first = run(TOKEN, "--junit", "r.xml", "--markdown", "r.md")
    identity = last_report(folder)["comparisons"][0]["findings"][0]["id"]
    later = [oracle(*args, cwd=folder) for args in (["pin", identity], ["accept", "--all", "--reason", "meant"])]
    rotated, shard = run(OTHER), run(OTHER, "--shard", "1/1", "--json", "shard.json")
    assert (first.returncode, rotated.returncode) == (1, 0)
    assert leaks_in(folder, first, *later, rotated, shard) == []


@pytest.mark.integration
def test_a_golden_holds_a_mark_in_place_of_the_token_and_still_agrees(folder):
    write(folder, c_jsonl="1\n2\n", client_sh='echo "$@"; cat')
    args = "compare", f"cmd:sh client.sh --token {TOKEN}", "golden:g", "--cases", "c.jsonl", "-j1"
    runs = [oracle(*args, *more, cwd=folder) for more in (["--update"], [])]
    assert [run.returncode for run in runs] == [0, 0]
    assert leaks_in(folder, *runs) == []


@pytest.mark.integration
def test_a_known_finding_that_was_stored_under_a_name_with_a_token_still_applies(folder):
    write(folder, c_jsonl="1\n2\n", client_sh="cat; echo x")
    args = "compare", f"cmd:sh client.sh --token {TOKEN}", "cmd:cat", "--cases", "c.jsonl", "-j1"
    oracle(*args, cwd=folder)
    oracle("accept", "--all", "--reason", "meant", cwd=folder)
    known = folder / "oracle-known.json"
    known.write_text(known.read_text().replace("***", TOKEN))
    assert oracle(*args, cwd=folder).returncode == 0
