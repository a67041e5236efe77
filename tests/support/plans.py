"""How MongoDB runs the queries that the API really sends."""

_ASKED = {"find", "aggregate", "filter", "pipeline", "projection", "sort", "skip", "limit", "hint", "cursor"}


def assert_served_by_index(database, action, most_keys):
    """Each query on the events walks an index, in order, and over no more than `most_keys` entries."""
    database.command("profile", 2)
    try:
        action()
    finally:
        database.command("profile", 0)
    sent = [entry["command"] for entry in database.system.profile.find({"ns": f"{database.name}.events"})]
    database.system.profile.drop()
    commands = [
        {key: value for key, value in command.items() if key in _ASKED}
        for command in sent
        if command.keys() & {"find", "aggregate"}
    ]
    assert commands
    for command in commands:
        explained = database.command("explain", command, verbosity="executionStats")
        stages = set(_values(list(_values(explained, "winningPlan")), "stage"))
        assert stages & {"IXSCAN", "COUNT_SCAN", "EXPRESS_IXSCAN", "IDHACK"}, (command, stages)
        assert not stages & {"COLLSCAN", "SORT"}, (command, stages)
        assert max(_values(explained, "totalKeysExamined")) <= most_keys, command


def _values(tree, name):
    if isinstance(tree, dict):
        if name in tree:
            yield tree[name]
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _values(branch, name)
