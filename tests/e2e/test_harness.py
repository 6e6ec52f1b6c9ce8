"""The harness's checks fail on recordings that prove nothing."""

import pytest

from harness import Stacks, every
from harness.python import assert_stacks

SOUND = Stacks.parse("app;first;for_first 500\napp;second;for_second 500")
UNNAMED = Stacks.parse("app;[python?];for_first 500\napp;[python?];for_second 500")
EMPTY = Stacks([])

CHECKS = {
    "never": lambda stacks: stacks.assert_never("^first$", "^for_second$"),
    "absent": lambda stacks: stacks.assert_absent("^third$", beside="^first$"),
    "split": lambda stacks: stacks.assert_split({"^first$": 50, "^second$": 50}, 7),
    "stacks": lambda stacks: assert_stacks(stacks, "^for_first$", "first for_first"),
}


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_a_check_against_wrong_stacks_demands_right_ones(check):
    check(SOUND)
    wrong = Stacks.parse("app;first;for_second 900\napp;third;for_first 100\napp;second 100")
    for stacks in (wrong, UNNAMED, EMPTY):
        with pytest.raises(AssertionError):
            check(stacks)


@pytest.mark.parametrize("question", [lambda: EMPTY.share("app"), lambda: EMPTY.frames,
                                      lambda: every([])], ids=["share", "frames", "every"])
def test_a_question_about_nothing_is_refused(question):
    with pytest.raises(AssertionError):
        question()
