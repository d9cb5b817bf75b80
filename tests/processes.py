"""Finds what a command left running."""

import os

import psutil

MARK = "ORACLE_TEST_MARK"


def new_mark():
    """An environment to start a command with. Every process that it starts inherits it."""
    return {MARK: os.urandom(8).hex()}


def marked(mark):
    processes = psutil.process_iter(["environ", "status"])
    return [
        each
        for each in processes
        if (each.info["environ"] or {}).get(MARK) == mark[MARK] and each.info["status"] != psutil.STATUS_ZOMBIE
    ]


def survivors(mark, *, but=()):
    """The commands of the marked processes that do not end. They are killed, so that a failing test leaves none."""
    alive = psutil.wait_procs([each for each in marked(mark) if each.pid not in but], timeout=20)[1]
    left = [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
    commands = [each.cmdline() for each in left]
    for each in left:
        each.kill()
    return commands
