"""Quoted output keeps its words, and loses what was meant for a terminal."""

import pytest

from conformance.base.text import last_words, without_escapes


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ("\x1b[0;31merror:\x1b[0m no image", "error: no image"),
        ("\x1b[?25l\x1b[2K\x1b[1Gready\x1b[?25h", "ready"),
        ("\x1b]0;a title\x07ready", "ready"),
        ("see \x1b]8;;https://x.example\x1b\\the manual\x1b]8;;\x1b\\", "see the manual"),
        ("\x1b(B\x1b7ready\x1b8", "ready"),
        ("\x9b1mready", "ready"),
        ("\x1b]0;never ended\nready", "\nready"),
        ("cut short\x1b[3", "cut short"),
        ("[31m is no escape\tand é stays\n", "[31m is no escape\tand é stays\n"),
    ],
)
def test_escapes_are_removed(printed, words):
    assert without_escapes(printed) == words


def test_last_words_skip_lines_of_nothing_but_escapes():
    assert last_words("\x1b[31mno image\x1b[0m\r\n\x1b[0m\r\n\x1b[?25h") == "no image"
