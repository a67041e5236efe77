import json
from datetime import UTC, datetime

import pytest

from tests.support.events import at, dataset, run_event
from tests.support.lineage import asset_id, reached, whole_lineage
from wakeline.rules_file import read_rules
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.rules import Rules

SPARK, HIVE = "spark://warehouse.example:10000", "hive://warehouse.example:9083"
RULES = rf"""
namespaces:
  - from: {SPARK}
    to: {HIVE}
names:
  - match: '^(export)_\d{{8}}$'
    replace: '\1'
ignore:
  - match: ^tmp_
"""


def test_two_spellings_become_one_node_after_a_rule_and_a_rebuild(running, tmp_path):
    assert running.cli("rules", "--presets", "none").returncode == 0
    running.produce(
        [
            run_event("write", inputs=["raw"], outputs=[dataset("orders", SPARK), "tmp_1"]),
            run_event("export_20250301", inputs=[dataset("orders", HIVE)], outputs=["report"]),
            run_event("tmp_job", outputs=["scratch"]),
        ]
    )
    running.drain()
    ids = [event["id"] for event in running.all("events")]
    (path := tmp_path / "rules.yaml").write_text(RULES)

    preview = json.loads(running.cli("rules", str(path), "--dry-run", "--json").stdout)
    assert preview["counts"] == {"merges": 1, "renames": 1, "ignored": 2, "cuts": 0}
    assert [old["namespace"] for old in preview["merges"][0]["from"]] == [HIVE, SPARK]
    assert running.get("rules") == Rules().as_json()

    assert running.cli("rules", str(path)).returncode == 0
    running.produce(
        [run_event("export_20250302", time=at(9), inputs=[dataset("orders", SPARK)], outputs=["report"])]
    )
    running.drain()
    assert running.get("assets", name="export")["total"] == 1
    assert running.get("assets", name="orders")["total"] == 2
    assert running.get("stats")["maintenance"]["rebuildDue"]

    assert running.cli("rebuild").returncode == 0
    assert {asset["name"] for asset in running.all("assets")} == {
        "raw",
        "write",
        "orders",
        "export",
        "report",
    }
    assert reached(running, "report", "upstream") == {"export", "orders", "write", "raw"}
    assert running.get("runs", jobName="export")["total"] == 2
    assert [event["id"] for event in running.all("events", status="processed")][1:] == ids
    assert not running.get("stats")["maintenance"]["rebuildDue"]
    assert read_rules(path).as_json() == running.get("rules")


def test_a_retired_asset_leaves_impact_lists_until_it_next_appears(running):
    def report(time):
        return run_event("report", time=time, inputs=["orders"], outputs=["summary"])

    running.produce([report(at()), run_event("audit", inputs=["orders"], outputs=["findings"])])
    running.drain()
    assert running.cli("retire", "repo").returncode == 1
    assert running.cli("retire", "report").returncode == 0
    assert running.request("POST", f"assets/{asset_id(running, 'findings')}/retire").status_code == 202
    running.drain()

    assert reached(running, "orders", "downstream") == {"audit"}
    assert reached(running, "orders", "downstream", view="datasets") == set()
    assert reached(running, "orders", "downstream", asOf="2100-01-01") == {"audit"}
    assert [relation["type"] for relation in running.all("relations")] == ["reads"]
    everything = {"report", "summary", "audit", "findings"}
    assert reached(running, "orders", "downstream", scope="all") == everything
    assert reached(running, "orders", "downstream", asOf=at(1)) == everything

    retired = whole_lineage(running)
    assert running.cli("prune", "--before", "2100-01-01").returncode == 0
    assert running.cli("rebuild").returncode == 0
    assert whole_lineage(running) == retired

    running.produce([report(at(5))])  # late, and so no sign of life
    running.drain()
    assert reached(running, "orders", "downstream") == {"audit"}
    running.produce([report(datetime.now(UTC).isoformat())])
    running.drain()
    assert reached(running, "orders", "downstream") == {"audit", "report", "summary"}


def respelled(name, **rules):
    result = NameRewriter(Rules.model_validate(rules))("dataset", "db", name)
    return result and result[1]


@pytest.mark.parametrize(
    ("name", "match", "replace", "expected"),
    [
        ("заказы_2025", r"^(.*)_\d+$", r"\1_день", "заказы_день"),
        ("a_1", r"(x)?_\d", r"\1\\", "a\\"),
        ("2025", r"\d+", "", "2025"),  # a name never becomes empty
        ("cut\ud83d_1", r"_\d", "", "cut\ud83d_1"),
        ("a" * 10_000 + "!", r"^(a+)+$", "b", "a" * 10_000 + "!"),  # a backtracking engine would never end
    ],
    ids=["non-ascii", "unmatched group", "empty", "surrogate", "slow pattern"],
)
def test_a_rewrite_keeps_text_intact(name, match, replace, expected):
    assert respelled(name, names=[{"match": match, "replace": replace}]) == expected


def test_a_rule_covers_only_its_type_and_namespace():
    assert respelled("a", ignore=[{"namespace": "db"}]) is None
    assert respelled("a", ignore=[{"namespace": "db", "type": "job"}, {"namespace": "other"}]) == "a"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("names: [{match: '(?=x)', replace: ''}]", "names.0.match is not an RE2 pattern"),
        ("names: [{match: '(.{900}){1}.{900}', replace: ''}]", "too large"),
        (r"names: [{match: a, replace: '\1'}]", r"not \\1"),
        ("names: [{match: a, replace: '$1'}]", r"not \$1"),
        ("names: [{match: a}]", "needs a match and a replace"),
        ("presets: [partition]", "presets.0"),
        ("linkSpellings: maybe", "linkSpellings"),
        ("ignores: [{match: a}]", "ignores is not a known key"),
        ("ignore: [{type: job}]", "needs a match or a namespace"),
        ("ignore: []\nignore: []", "line 2 .* repeated"),
        ("namespaces: {a: b, b: c}", "mapped itself"),
        (r'ignore: [{match: "\d"}]', "single quotes"),
        ("", "To remove all rules"),
    ],
)
def test_a_bad_rules_file_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "rules.yaml").write_text(text)
    with pytest.raises(WakelineError, match=cause):
        read_rules(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rules_file_from_windows_reads_like_a_clean_one(tmp_path, encoding):
    (path := tmp_path / "rules.yaml").write_bytes("namespaces:\r\n  no: 2024\r\nnames:\r\n".encode(encoding))
    assert read_rules(path).as_json() == Rules().as_json() | {"namespaces": [{"from": "no", "to": "2024"}]}
