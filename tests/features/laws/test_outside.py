"""What a command writes by an absolute path, under --fails-cleanly."""

import shlex
import threading

import pytest

from oracle import check

pytestmark = pytest.mark.integration


@pytest.fixture
def run(folder, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    (home / ".toolrc").write_text("setting")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PROJECT", str(folder))

    def run(action, *arguments):
        command = shlex.join(
            ["sh", "-c", f"read x; echo $x; [ $x = b ] || exit 0; {action}", "sh", *map(str, arguments)]
        )
        inputs = {name: f"{name}\n" for name in "abc"}
        [entry] = check(f"cmd:{command}", inputs=inputs, fails_cleanly=True).report["comparisons"]
        return [(finding["title"], finding["cases"], finding["hints"][0]) for finding in entry["findings"]], entry[
            "notes"
        ]

    run.home = home
    return run


def test_a_new_file_in_the_home_folder_is_a_finding_and_does_not_reach_the_real_one(run):
    findings, _ = run("[ -e ~/.history ] || touch ~/.history")
    assert findings == [("writes in its home folder", ["b"], "such as ~/.history")]
    assert not (run.home / ".history").exists()


def test_a_temporary_file_that_is_left_behind_is_a_finding(run):
    assert run(": > $TMPDIR/half")[0] == [
        ("writes in TMPDIR, and leaves the file there", ["b"], "such as $TMPDIR/half")
    ]


def test_a_write_in_the_folder_where_the_run_began_is_pinned_on_its_case(run):
    assert run("echo $x > $PROJECT/out")[0] == [("writes by an absolute path", ["b"], "such as out")]


def test_a_write_under_a_new_name_each_time_in_a_folder_that_an_argument_names_is_a_finding(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    assert run("mktemp $1/XXXXXX", out)[0] == [("writes by an absolute path", ["b"], f"such as {out}")]


def test_a_write_to_a_path_that_the_script_spells_out_is_a_finding(run, tmp_path_factory):
    out = tmp_path_factory.mktemp("out") / "x"
    assert run(f"echo > {out}")[0] == [("writes by an absolute path", ["b"], f"such as {out}")]


def test_a_change_to_a_file_in_the_home_folder_is_a_finding(run):
    assert run("echo >> ~/.toolrc")[0] == [("writes by an absolute path", ["b"], f"such as {run.home}/.toolrc")]


def test_a_command_may_read_its_settings_keep_a_cache_and_clear_up_after_itself(run):
    action = "grep -q setting ~/.toolrc || kill -SEGV $$; : > ~/.cache/x; : > $TMPDIR/t; rm $TMPDIR/t"
    assert run(action) == ([], [])


def test_a_file_that_is_written_only_once_is_named_in_a_note(run):
    findings, notes = run("[ -e $PROJECT/once ] || : > $PROJECT/once")
    assert (findings, notes[-1]) == ([], "once appeared during the run, and no case wrote it again")


def test_what_another_process_writes_meanwhile_is_not_laid_to_the_command(run, folder):
    done = threading.Event()

    def log():
        with open(folder / "server.log", "ab", buffering=0) as file:
            while not done.wait(0.002):
                file.write(b".")

    (writer := threading.Thread(target=log)).start()
    try:
        assert run("true")[0] == []
    finally:
        done.set()
        writer.join()
