"""`wakeline lineage` against a real API. The command runs in this process, which saves its start-up."""

import json
import re
import sys
from typing import NamedTuple

import pytest

from tests.support import events
from tests.support.deployment import Deployment
from tests.support.events import at, column_lineage_facet, facet, run_event, symlinks_facet
from wakeline.drawing.picture import Picture
from wakeline.drawing.tree import tree_lines
from wakeline.main import main

HOSTILE = 'x"]; evil -> <b>&amp; \\N `$$a$$` #35; _i_ direction TB %%{\x1b[2J\n\x00\ud800\u202e\\'
SPELLED_OUT = HOSTILE[: HOSTILE.index("\x1b")] + r"\x1b[2J\n\x00\ud800\u202e" + "\\"


class Result(NamedTuple):
    code: int
    out: str
    err: str


def ageless(text):
    return re.sub(r" \d+[dy] ago", "", text)


def table(name, namespace="pg", **facets):
    return events.dataset(name, namespace, **facets)


def job(name, inputs, outputs, state="COMPLETE", second=0):
    inputs, outputs = ([table(d) if isinstance(d, str) else d for d in side] for side in (inputs, outputs))
    return run_event(name, state, inputs=inputs, outputs=outputs, time=at(second))


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    total = column_lineage_facet(total=[(table("orders"), "amount")], day=[(table("orders"), "placed")])
    dropped = facet(lifecycleStateChange="DROP")
    pipeline = {"namespace": events.JOB_NAMESPACE, "name": "nightly"}
    in_pipeline = {"parent": facet("ParentRun", run={"runId": events.new_run_id()}, job=pipeline)}
    history = [
        job("load", ["orders", "rates"], ["orders"], "FAIL"),
        job("report", ["orders", "rates"], [table("revenue", columnLineage=total)]),
        job("copy", ["old_source"], ["mirror"]),
        job("copy", ["new_source"], ["mirror"], second=60),
        job("purge", [], [table("scratch", lifecycleStateChange=dropped)]),
        job("land", [], [table("/lake/clicks", "s3", symlinks=symlinks_facet(table("web.clicks")))]),
        job("twin", [], ["twin", table("twin", "mysql"), "orders_archive"]),
        job("split", [], [f"shard_{number}" for number in range(25)]),
        run_event("nightly.step", inputs=[table("inbox")], outputs=[table("outbox")], run_facets=in_pipeline),
        job("odd", [HOSTILE], ["odd_output"]),
    ]
    with Deployment(services, tmp_path_factory.mktemp("lineage"), False, kafka_bootstrap=None) as deployment:
        deployment.start()
        reply = deployment.request("POST", "/api/v1/lineage/batch", data=json.dumps(history))
        assert reply.json()["status"] == "success"
        deployment.drain()
        yield deployment


@pytest.fixture
def lineage(stack, monkeypatch, capsys):
    monkeypatch.chdir(stack.directory)
    monkeypatch.setenv("WAKELINE_URL", stack.url)
    monkeypatch.setenv("WAKELINE_TOKEN", stack.token)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["wakeline", "lineage", *args])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *map(ageless, capsys.readouterr()))

    return run


def test_a_tree_shows_both_directions_with_states_cycles_and_repeats(stack):
    result = stack.cli("lineage", "revenue")
    assert (result.returncode, result.stderr) == (0, "")
    assert ageless(result.stdout).splitlines() == [
        "revenue  (pg)",
        "",
        "Upstream",
        "└── report  (shop)  [job, COMPLETE]",
        "    ├── orders  (pg)",
        "    │   └── load  (shop)  [job, FAIL]",
        "    │       ├── orders  (pg)  [cycle]",
        "    │       └── rates  (pg)  [see below]",
        "    └── rates  (pg)",
        "",
        "Downstream: none",
    ]


def test_a_repeat_points_to_where_the_asset_is_unfolded(lineage):
    out = lineage("rates", "--downstream").out
    assert "Upstream" not in out
    assert "report  (shop)  [job, COMPLETE, see below]" in out
    assert out.count("revenue") == 1


def test_a_traced_column_shows_only_its_own_mappings(lineage):
    out = lineage("revenue", "--upstream", "--column", "total").out
    assert out.splitlines() == [
        "revenue  (pg)  column total",
        "",
        "Upstream",
        "├── orders  (pg)  amount → total",
        "│   ├── orders  (pg)  [gap: no column lineage from load]",
        "│   └── rates  (pg)  [gap: no column lineage from load]",
        "└── rates  (pg)  [gap: no column lineage from report]",
    ]
    assert "placed → day" in lineage("revenue", "--view", "columns").out
    assert (
        "No column lineage was found for 'totl'" in lineage("revenue", "--downstream", "--column", "totl").err
    )


def test_a_view_without_jobs_can_start_from_a_job(lineage):
    assert lineage("copy", "--view", "datasets").out.splitlines() == [
        *("copy  (shop)  [job]", ""),
        *("Upstream", "└── new_source  (pg)", ""),
        *("Downstream", "└── mirror  (pg)"),
    ]


def test_an_alias_is_crossed_and_is_no_cycle(lineage):
    assert lineage("web.clicks", "--upstream", "--no-merge").out.splitlines()[3:] == [
        "└── /lake/clicks  (s3)  [alias]",
        "    └── land  (shop)  [job, COMPLETE]",
    ]


def test_the_same_data_is_one_node_under_any_of_its_names(lineage):
    for name in ("web.clicks", "/lake/clicks", "clicks"):
        assert lineage(name, "--upstream").out.splitlines() == [
            *("web.clicks  (pg)  also /lake/clicks (s3)", ""),
            *("Upstream", "└── land  (shop)  [job, COMPLETE]"),
        ]
    counts = [
        len(json.loads(lineage("web.clicks", "--json", *more).out)["nodes"]) for more in ([], ["--merge"])
    ]
    assert counts == [3, 2]


def test_a_step_is_shown_without_its_pipeline_or_as_it(lineage):
    for options, shown in (([], "nightly.step"), (["--group"], "nightly")):
        lines = lineage("outbox", "--upstream", *options).out.splitlines()[3:]
        assert [line.split()[1] for line in lines] == [shown, "inbox"]


def test_a_trace_shows_a_gap_in_place_of_none(lineage):
    result = lineage("inbox", "--downstream", "--column", "amount")
    assert result.out.splitlines()[2:] == [
        "Downstream",
        "└── outbox  (pg)  [gap: no column lineage from nightly.step]",
    ]
    assert result.err.startswith("The trace has gaps")
    assert "No column lineage was found" not in result.err


def test_the_past_is_shown_on_request_and_marked(lineage):
    assert "old_source" not in lineage("mirror").out
    assert "old_source  (pg)  [not current]" in lineage("mirror", "--scope", "all").out
    then = lineage("mirror", "--as-of", at(30)).out
    assert "old_source  (pg)\n" in then
    assert "new_source" not in then
    assert "was known by 2001-01-01" in lineage("mirror", "--as-of", "2001-01-01").err
    assert lineage("scratch").out.startswith("scratch  (pg)  [deleted]\n")


def test_json_is_the_reply_of_the_api(lineage, stack):
    (asset,) = stack.all("assets", name="revenue")
    expected = stack.get("graph", asset=asset["id"], depth=1)
    assert expected != stack.get("graph", asset=asset["id"])
    for form in (["--json"], ["--format", "json"]):
        assert json.loads(lineage(asset["id"], "--depth", "1", *form).out) == expected


@pytest.mark.parametrize("form", ["tree", "json", "dot", "mermaid"])
def test_a_cut_graph_says_so_in_every_format(lineage, form):
    result = lineage("split", "--max-nodes", "4", "--format", form)
    assert (result.code, result.out.count("shard")) == (0, 3)
    assert "truncated" in result.out.lower()
    assert "--max-nodes" in result.err


def test_a_whole_name_wins_over_a_part_and_a_unique_part_is_enough(lineage):
    assert lineage("orders").out.startswith("orders  (pg)\n")
    assert lineage("ARCHIV").out.startswith("orders_archive  (pg)\n")


def test_an_ambiguous_name_lists_the_candidates_and_how_to_choose(lineage):
    result = lineage("twin", "--json")
    assert (result.code, result.out) == (1, "")
    _, *rows, advice = result.err.splitlines()
    assert [row.split()[1:3] for row in rows] == [["dataset", "mysql"], ["dataset", "pg"], ["job", "shop"]]
    assert advice == "wakeline: 'twin' matches 3 assets. Choose with an id, --namespace or --type."
    assert lineage(rows[1].split()[0]).out.startswith("twin  (pg)")
    assert lineage("twin", "--namespace", "mysql").out.startswith("twin  (mysql)")
    assert lineage("twin", "--type", "job").out.startswith("twin  (shop)")
    assert "and 5 more\n" in lineage("shard").err


@pytest.mark.parametrize("name", ["nothing", ".*", "", "asset-" + "0" * 32, "rev\udcffenue"])
def test_an_unknown_name_fails_in_one_line(lineage, name):
    result = lineage(name)
    assert (result.code, result.out, len(result.err.splitlines())) == (1, "", 1)


@pytest.mark.parametrize(
    "options", ["--json --format dot", "--column a --view jobs", "--as-of yesterday", "--depth 101"]
)
def test_wrong_usage_exits_with_2_and_names_the_option(lineage, options):
    result = lineage("orders", *options.split())
    assert result.code == 2
    assert options.split()[0] in result.err


def test_diagrams_point_the_way_the_data_flows(lineage):
    assert lineage("mirror", "--scope", "all", "--format", "mermaid").out.splitlines()[:3] == [
        "flowchart LR",
        '  n0["mirror<br/>pg"]',
        '  n1(["copy<br/>shop<br/>job, COMPLETE"])',
    ]
    mermaid = lineage("mirror", "--scope", "all", "--format", "mermaid").out.splitlines()
    assert {'  n1 -->|"COMPLETE"| n0', "  n2 --> n1", '  n3 -.->|"not current"| n1'} <= set(mermaid)
    dot = lineage("revenue", "--column", "total", "--format", "dot").out
    ids = {name: key for key, name in re.findall(r'"(asset-\w+)" \[label="(\w+)\\n', dot)}
    assert f'"{ids["orders"]}" -> "{ids["revenue"]}" [label="amount → total"];' in dot


def test_a_name_stays_text_in_the_terminal(lineage):
    assert lineage("odd", "--upstream").out.splitlines()[3:] == [f"└── {SPELLED_OUT}  (pg)"]
    assert HOSTILE in [node["name"] for node in json.loads(lineage("odd", "--json").out)["nodes"]]


def test_a_name_stays_text_in_dot(lineage):
    (line,) = [line for line in lineage("odd", "--format", "dot").out.splitlines() if "evil" in line]
    label = re.fullmatch(r'  "asset-\w+" \[label="((?:[^"\\]|\\["\\])*)\\npg", shape=box\];', line)[1]
    assert re.sub(r"\\(.)", r"\1", label).replace("&amp;", "&") == SPELLED_OUT


def test_a_name_stays_text_in_mermaid(lineage):
    (line,) = [line for line in lineage("odd", "--format", "mermaid").out.splitlines() if "evil" in line]
    label = re.fullmatch(r'  n\d\["((?:[a-zA-Z0-9 ]|#\d+;)*)<br/>pg"\]', line)[1]
    assert "direction TB" not in label
    assert re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) == SPELLED_OUT


def test_a_chain_longer_than_the_call_stack_is_drawn():
    same = {"type": "dataset", "namespace": "pg", "deleted": False, "retired": False}
    nodes = [{"id": str(number), "name": str(number), **same} for number in range(1500)]
    edges = [{"type": "alias", "from": str(n), "to": str(n + 1), "current": True} for n in range(1499)]
    lines = list(tree_lines(Picture(nodes[0], {node["id"]: node for node in nodes}, edges, 0), upstream=True))
    assert len(lines) == 1499
