"""The commands that ask a question, against a real API."""

import gzip
import json

import pytest
from markdown_it import MarkdownIt

from tests.support.asking import api_holding
from tests.support.events import encode
from tests.support.questions import DAY, FAILED_RUN_ID, HISTORY, NOW, ODD, clean
from wakeline_tools.stack.ports import free_port
from wakeline_tools.terminal import plain


@pytest.fixture(scope="module")
def shop(services, tmp_path_factory):
    with api_holding(services, tmp_path_factory.mktemp("answers"), map(encode, HISTORY)) as deployment:
        yield deployment


def lines_of(result, code=0):
    assert (result.returncode, result.stderr) == (code, "")
    return result.stdout.splitlines()


def trial(events):
    return "\n".join(map(json.dumps, events))


def test_why_says_what_failed_where_when_with_which_error_and_whose_it_is(shop):
    first, *rest = lines_of(shop.cli("why", "shop/revenue", "--as-of", NOW))
    assert first == "The trouble with shop/revenue most likely starts 2 steps upstream, at raw.orders."
    for fact in ("load", "2025-03-09 08:01 UTC", "disk full on db-1", "team:ingest", FAILED_RUN_ID):
        assert fact in "\n".join(rest)


def test_a_healthy_chain_has_no_cause(shop):
    assert lines_of(shop.cli("why", "shop.rates", "--as-of", NOW)) == [
        "Nothing is wrong in shop.rates (pg) or upstream of it."
    ]


def test_health_shows_the_last_write_beside_a_failed_attempt(shop):
    lines = lines_of(shop.cli("health", "raw.orders", "--as-of", NOW))
    assert lines[:4] == [
        "raw.orders (pg): failed",
        "  Last write    COMPLETE at 2025-03-08 08:01 UTC, by load",
        "  Last attempt  FAIL at 2025-03-09 08:01 UTC, by load",
        "  Error         disk full on db-1",
    ]
    assert "  Rows          1,006, 1,005, 1,004, 1,003, 1,002 (newest first)" in lines
    assert "  Recent runs  1 of 8 runs failed" in lines_of(shop.cli("health", "load"))


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (f"health shop.rates --as-of {NOW}", 0),
        ("health shop.rates", 1),  # late by now
        ("health raw.orders", 1),
        ("health outside", 3),
        ("health nothing", 3),
        ("impact shop.orders --column amount", 1),
        ("impact shop.orders --column amuont", 3),
        ("impact shop.rates", 0),
        ("impact shop.orders --depth 0", 3),
        ("problems --kind failedRun", 1),
        ("problems --owner nobody", 3),
        ("problems --kind failedTest --owner team:ingest", 0),
    ],
)
def test_exit_codes_tell_a_problem_from_no_answer(shop, arguments, code):
    assert shop.cli(*arguments.split(), "--exit-code").returncode == code


@pytest.mark.parametrize("arguments", ["health load --exit-code", "problems --exit-code", "check -"])
def test_an_api_that_is_down_is_not_a_finding(shop, arguments):
    closed = {"WAKELINE_URL": f"http://127.0.0.1:{free_port()}"}
    result = shop.cli(*arguments.split(), env=closed, input=trial(clean(9 * DAY)))
    assert (result.returncode, result.stdout) == (3, "")
    assert "Cannot reach the API" in result.stderr


def test_a_name_is_whole_a_last_part_or_a_unique_part_and_a_table_wins_over_its_job(shop):
    for name, meant in [("revenue", "shop/revenue"), ("REVEN", "shop/revenue"), ("twin", "twin")]:
        assert lines_of(shop.cli("health", name))[0].startswith(f"{meant} (pg): ")
    assert lines_of(shop.cli("health", "twin", "--type", "job"))[0] == "twin (shop): ok"


def test_an_ambiguous_name_lists_the_candidates_and_an_unknown_one_the_nearest(shop):
    result = shop.cli("why", "orders")
    assert (result.returncode, result.stdout) == (1, "")
    assert [row.split()[-1] for row in result.stderr.splitlines()[1:-1]] == ["raw.orders", "shop.orders"]
    assert "The nearest: shop.orders (dataset in pg)" in shop.cli("why", "shop.ordres").stderr
    assert "amount" in shop.cli("impact", "shop.orders", "--column", "amuont").stderr


@pytest.mark.parametrize("name", ["", "..", "a/../b", "{x}", "?#%", "asset-" + "0" * 32])
def test_a_name_that_nothing_has_fails_in_one_line(shop, name):
    for command in (["health"], ["runs", "get"]):
        result = shop.cli(*command, name)
        assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, "", 1)


@pytest.mark.parametrize(
    "arguments", ["why load --as-of soon", "history load --before x", "check - --json --markdown"]
)
def test_wrong_usage_exits_with_2_and_names_the_option(shop, arguments):
    result = shop.cli(*arguments.split())
    assert result.returncode == 2
    assert arguments.split()[2] in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["impact", "shop.orders", "--column", "amount"],
        ["health", ODD],
        ["why", ODD],
        ["history", "shop/revenue"],
        ["exposure", "pii"],
        ["problems"],
        ["search", "x``"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_every_caveat_is_printed_and_no_control_character(shop, arguments):
    reply, lines = json.loads(shop.cli(*arguments, "--json").stdout), lines_of(shop.cli(*arguments))
    assert sum(line.startswith("Note: ") for line in lines) == len(reply["caveats"])
    assert all(line.isprintable() and not line.startswith("#") for line in lines)


def test_impact_marks_what_lies_beyond_a_gap(shop):
    lines = lines_of(shop.cli("impact", "shop.orders", "--column", "amount"))
    assert ["1", "certain", "dataset", "shop/revenue", "total"] in [line.split()[:5] for line in lines]
    assert ["2", "possible", "dataset", "x``"] in [line.split()[:4] for line in lines]
    assert lines[-1].startswith("Note: ")


def test_history_shows_the_lines_of_sql_that_changed(shop):
    assert "    +where paid" in lines_of(shop.cli("history", "clean"))
    assert "    +where paid" not in lines_of(shop.cli("history", "clean", "--before", "2025-03-07"))


def test_runs_are_listed_by_name_and_state_and_shown_with_their_error(shop):
    _, row, total = lines_of(shop.cli("runs", "list", "raw.orders", "--state", "fail"))
    assert (row.split()[1:], total) == (
        ["2025-03-09", "08:00", "UTC", "1m", "FAIL", "shop", "load"],
        "1 of 1 run.",
    )
    lines = lines_of(shop.cli("runs", "get", row.split()[0]))
    assert lines == lines_of(shop.cli("runs", "get", FAILED_RUN_ID))
    assert lines[lines.index("Error") :][1:5] == ["  disk full", "  on db-1", "  at a", "  at b"]
    last = lines_of(shop.cli("runs", "list", "load", "--limit", "3"))[-1]
    assert last == "3 of 8 runs. For the next page, pass --offset 3."


@pytest.mark.parametrize("name", ["web.clicks", "web.hits", "/lake/a1"])
def test_runs_under_another_name_of_the_same_data_are_listed_or_noted(shop, name):
    _, row, _, note = lines_of(shop.cli("runs", "list", name))
    other_row = lines_of(shop.cli("runs", "list", note.split()[-1].rstrip(".")))[1]
    assert {row.split()[-1], other_row.split()[-1]} == {"land", "count"}


def test_a_run_shows_who_wrote_what_it_read(shop):
    latest = json.loads(shop.cli("runs", "list", "report", "--json").stdout)["runs"][0]
    lines = lines_of(shop.cli("runs", "get", latest["id"]))
    assert [line.split()[:4] for line in lines[lines.index("Upstream") + 2 :]] == [
        ["1", "shop.orders", "clean", "2025-03-09"],
        ["2", "raw.orders", "load", "2025-03-08"],
    ]


def test_check_passes_an_unchanged_build_and_stores_nothing(shop):
    before = shop.get("events")["total"]
    (shop.directory / "trial.json.gz").write_bytes(
        gzip.compress(json.dumps(clean(9 * DAY), indent=2).encode())
    )
    assert lines_of(shop.cli("check", "trial.json.gz")) == ["No breaking change in 1 compared dataset."]
    assert shop.get("events")["total"] == before


def test_check_fails_a_build_that_loses_a_column_in_use(shop):
    lines = lines_of(shop.cli("check", "-", input=trial(clean(9 * DAY, ["id", "email"]))), 1)
    assert lines[0] == "Breaking: this change loses 1 column in use."
    assert lines[1].startswith("- shop.orders loses amount from its schema and column lineage.")


def test_check_maps_the_names_of_a_trial_with_rules(shop):
    events = trial(clean(9 * DAY, ["id", "email"], "ci_7.orders"))
    assert lines_of(shop.cli("check", "-", input=events), 3)[0] == "Cannot tell: nothing could be compared."
    (shop.directory / "ci.yaml").write_text("names:\n  - {match: 'ci_\\d+\\.', replace: 'shop.'}\n")
    assert lines_of(shop.cli("check", "-", "--rules", "ci.yaml", input=events), 1)


@pytest.mark.parametrize(
    "events", ["", "[]", '{"eventType": "COMP', "{}", trial(clean(9 * DAY, state="FAIL"))], ids=range(5)
)
def test_check_never_passes_what_it_could_not_compare(shop, events):
    assert shop.cli("check", "-", input=events).returncode == 3


def test_the_markdown_of_check_has_names_only_in_code_spans(shop):
    result = shop.cli("check", "-", "--markdown", input=trial(clean(9 * DAY, ["id", "email"])))
    tokens = [child for token in MarkdownIt().parse(result.stdout) for child in token.children or ()]
    assert (result.returncode, {token.type for token in tokens}) == (
        1,
        {"text", "code_inline", "strong_open", "strong_close"},
    )
    assert plain(ODD) in [token.content for token in tokens if token.type == "code_inline"]
    assert not [token for token in tokens if token.type == "text" and "@all" in token.content]
