from wakeline_lineage.walk.levels import MOST_LEVELS, Levels


def test_a_circle_ends_with_nothing_ahead():
    links, followed = {"a": "bc", "b": "cd", "c": "a", "d": "b"}, []
    for level in (levels := Levels("a")):
        followed.append(level)
        levels.go_to(target for source in level for target in links[source])
    assert (followed, levels.seen, levels.ahead) == ([{"a"}, {"b", "c"}, {"d"}], set("abcd"), set())


def test_a_chain_past_the_limit_leaves_its_next_level_ahead():
    for level in (levels := Levels([0])):
        levels.go_to(number + 1 for number in level)
    assert levels.ahead == {MOST_LEVELS}


def test_a_caller_may_set_a_lower_limit():
    for level in (levels := Levels([0], 3)):
        levels.go_to(number + 1 for number in level)
    assert (levels.seen, levels.ahead) == ({0, 1, 2, 3}, {3})
