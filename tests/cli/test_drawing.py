"""What the drawn formats say about runs, parents and gaps, from replies written out here."""

import pytest

from wakeline.drawing.diagrams import dot_lines, mermaid_lines
from wakeline.drawing.labels import run_marks
from wakeline.drawing.picture import picture_of
from wakeline.drawing.tree import heading, tree_lines
from wakeline_schemas.times import parse_bound

NOW = parse_bound("2026-03-02T12:00:00Z")


def run(state="COMPLETE", ended="2026-03-02T09:00:00Z", **more):
    return {
        "state": state,
        "startedAt": None,
        "endedAt": ended,
        "failedChildren": 0,
        "abandoned": False,
    } | more


def node(name, kind="dataset", **more):
    flags = {"deleted": False, "retired": False}
    return {"id": name, "name": name, "namespace": "n", "type": kind, "depth": 1, **flags, **more}


def job(name, latest=None):
    return node(name, "job", latestRun=latest)


def edge(source, kind, target, **more):
    return {"from": source, "type": kind, "to": target, "current": True, **more}


def picture(nodes, edges, beyond=(), **more):
    """It starts at the first node."""
    graph = {"nodes": nodes, "edges": edges, "truncated": False, **more}
    return picture_of(graph, nodes[0], {each["id"]: each for each in beyond}, now=NOW, with_columns=True)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (run(), "COMPLETE 3h ago"),
        (run(ended="2026-03-02T11:59:30Z"), "COMPLETE just now"),
        (run(ended="2031-03-03T00:00:00Z"), "COMPLETE 5y in the future"),
        (run(ended=None), "COMPLETE"),
        (run(failedChildren=2), "COMPLETE with 2 failed child runs 3h ago"),
        (run("RUNNING", None, startedAt="2026-02-28T00:00:00Z", abandoned=True), "ABANDONED 2d ago"),
    ],
)
def test_a_run_is_told_with_its_age(given, words):
    assert run_marks(given, NOW) == [words]


def test_each_edge_has_its_own_run_in_every_format():
    eu, us, load = node("eu"), node("us"), job("load", run())
    writes = [edge("load", "writes", "eu", lastRun=run("FAIL")), edge("load", "writes", "us", lastRun=run())]
    assert list(tree_lines(picture([eu, load], writes[:1]), upstream=True)) == [
        "└── load  (n)  [job, FAIL 3h ago]"
    ]
    both = picture([load, eu, us], writes)
    assert list(tree_lines(both, upstream=False)) == [
        "├── eu  (n)  [FAIL 3h ago]",
        "└── us  (n)  [COMPLETE 3h ago]",
    ]
    assert '  "load" -> "eu" [label="FAIL 3h ago", color=red];' in dot_lines(both)
    assert [line for line in mermaid_lines(both) if "red" in line] == ["  linkStyle 0 stroke:red"]


def test_a_failure_that_named_no_output_is_not_hidden_by_an_earlier_write():
    drawn = picture([node("t"), job("j", run("FAIL"))], [edge("j", "writes", "t", lastRun=run())])
    assert list(tree_lines(drawn, upstream=True)) == [
        "└── j  (n)  [job, COMPLETE 3h ago, its latest run failed]"
    ]


def test_a_parent_with_failed_children_is_no_plain_success_in_any_format():
    drawn = picture([job("dag", run(failedChildren=1))], [])
    for text in (heading(drawn, None), "".join(dot_lines(drawn)), "".join(mermaid_lines(drawn))):
        assert "COMPLETE with 1 failed child run" in text


def test_a_parent_is_left_out_unless_the_data_passes_through_it():
    nodes = [node("t"), job("step"), job("task"), job("dag"), node("source")]
    edges = [edge("step", "writes", "t"), edge("task", "parent", "step"), edge("dag", "parent", "task")]
    assert list(picture(nodes[:4], edges).nodes) == ["t", "step"]
    assert list(picture(nodes, [*edges, edge("source", "reads", "task")]).nodes) == [
        "t",
        "step",
        "task",
        "source",
    ]


def test_a_gap_is_shown_in_every_format_and_its_names_stay_text():
    gaps = [{"from": "t", "to": "copy", "job": 'a"b'}, {"from": "t", "to": "erased", "job": None}]
    drawn = picture([node("t")], [], [node("copy"), job('a"b')], gaps=gaps)
    assert list(tree_lines(drawn, upstream=False)) == [
        '├── copy  (n)  [gap: no column lineage from a"b]',
        "└── erased  [gap: no column lineage]",
    ]
    assert r'  "t" -> "copy" [label="gap: no column lineage from a\"b", style=dotted];' in dot_lines(drawn)
    assert '  n0 -.->|"gap#58; no column lineage from a#34;b"| n1' in mermaid_lines(drawn)


@pytest.mark.parametrize("upstream", [True, False])
def test_a_pipelines_steps_are_below_it_in_both_directions(upstream):
    drawn = picture([job("dag"), job("task")], [edge("dag", "parent", "task")])
    assert list(tree_lines(drawn, upstream=upstream)) == ["└── task  (n)  [job, child]"]
