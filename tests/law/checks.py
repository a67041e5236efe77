"""The comparisons that random histories and the named examples share."""

from datetime import datetime
from random import Random

from tests.law.model import Model
from tests.support.histories import HERE, placed
from tests.support.snapshots import DIRECTIONS


def without_transformations(relations):
    return {key: relation | {"columns": set(relation["columns"])} for key, relation in relations.items()}


def summary_of(graph):
    return {
        "nodes": {asset: node["depth"] for asset, node in graph["nodes"].items()},
        "edges": {key: edge["current"] for key, edge in graph["edges"].items()},
    }


def assert_same(found, expected, what):
    differing = {
        key: {"found": found.get(key), "expected": expected.get(key)}
        for key in found.keys() | expected.keys()
        if found.get(key) != expected.get(key)
    }
    assert not differing, f"{what}: {differing}"


def assert_equals_the_model(product, history, disorder, reach, window):
    stored, model = product.load(history, Random(disorder)), Model(placed(history, HERE))
    assert_same(stored.assets(), model.assets(), "assets")
    assert_same(stored.runs(), model.runs(), "runs")
    for scope in ("current", "all"):
        assert_same(without_transformations(stored.relations(scope=scope)), model.relations(scope), scope)
    bounds = {name: datetime.fromisoformat(time) for name, time in window.items()}
    assert_same(
        without_transformations(stored.relations(**window)), model.relations("all", **bounds), "window"
    )
    for start in sorted(asset for asset in model.assets() if asset[0] == "dataset"):
        for direction in DIRECTIONS:
            graph = summary_of(stored.graph(start, view="datasets", direction=direction, **reach))
            assert_same(graph, model.walk(start, direction, **reach), f"{direction} of {start}")


def assert_the_past_equals_a_shorter_history(product, history, disorder, moment, walks):
    earlier = [e for e in history if datetime.fromisoformat(e["eventTime"]) <= datetime.fromisoformat(moment)]
    whole, shorter = (
        product.load(history, Random(disorder)),
        product.load(earlier, earlier and Random(~disorder)),
    )
    for scope in ("current", "all"):
        assert_same(whole.relations(scope=scope, asOf=moment), shorter.relations(scope=scope), scope)
    for start, parameters in walks:
        past, expected = whole.graph(start, asOf=moment, **parameters), shorter.graph(start, **parameters)
        for part in expected:
            assert_same(past[part], expected[part], f"{part} from {start}, {parameters}")
