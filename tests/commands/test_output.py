import sqlite3
from contextlib import closing

import pexpect

from tests.samples import tidy_tracks


def test_long_work_shows_on_a_terminal_and_leaves_no_trace(beet):
    beet.add(tidy_tracks())
    beet.configure(timeout=60)
    program, *args = beet.command("tagverify")
    with closing(sqlite3.connect(beet.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        terminal = pexpect.spawn(program, args, env=beet.environment, encoding="utf-8", timeout=60)
        terminal.expect(r"Storing\.\.\. \d+ s")
    terminal.expect_exact("\r\x1b[KLearned from")
    terminal.expect(pexpect.EOF)
    assert "..." not in terminal.before
