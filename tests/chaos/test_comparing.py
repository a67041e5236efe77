"""The chaos run's verdict on what a listener got."""

import pytest

from tests.chaos.comparing import Copy, compare_copies

A1, B2, A3 = Copy("a", 1, b"one"), Copy("b", 2, b"two"), Copy("a", 3, b"three")
OWED = {copy.offset: copy.body for copy in (A1, B2, A3)}


@pytest.mark.parametrize(
    ("copies", "is_as_logged", "is_in_order"),
    [
        pytest.param([A1, B2, A3], True, True, id="whole"),
        pytest.param([B2, A1, A3, A1, B2], True, True, id="repeats, and one entity ahead of another"),
        pytest.param([A1, A3], False, False, id="one is lost"),
        pytest.param([], False, False, id="all are lost"),
        pytest.param([A3, B2, A1], True, False, id="swapped"),
        pytest.param([A3, B2, A1, A3], True, False, id="swapped, and then repeated in order"),
        pytest.param([A1, B2, A3, A1._replace(body=b"?"), A1], False, True, id="a repeat differs"),
        pytest.param([A1, B2, A3, A1._replace(lane="b2")], True, False, id="a repeat in another lane"),
        pytest.param([A1, B2, A3, Copy("a", 4, b"four")], False, False, id="one was not owed"),
    ],
)
def test_only_repeats_are_forgiven(copies, is_as_logged, is_in_order):
    assert [holds for holds, _ in compare_copies("here", OWED, copies)] == [is_as_logged, is_in_order]


def test_a_listener_that_was_owed_nothing_proves_nothing():
    assert [holds for holds, _ in compare_copies("here", {}, [])] == [False, False]
