import bson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline_lineage.rules.current import Baseline
from wakeline_lineage.rules.run import Ending, ParentRun, Run, RunSummary
from wakeline_lineage.rules.state import AssetState, FacetSource
from wakeline_store.graph.assets import Assets
from wakeline_store.graph.runs import Runs
from wakeline_store.mongo.codec import stored, stored_quickly


@pytest.mark.parametrize("text", ["plain", "é", "lone \ud800"], ids=ascii)
def test_any_text_in_any_field_comes_back(text):
    asset = AssetState(b"k", "job", text, text, b"1", b"2", facets={text: FacetSource(b"2", b"s", 0)})
    asset.owners, asset.tags = [(text, text)], [(text, None)]
    asset.baseline, asset.latest_run = (
        Baseline(b"r", b"u", 0, text),
        RunSummary(b"2", b"u", text, "FAIL", 0, 1),
    )
    run = Run(b"u", b"k", text, b"1", b"2", 0, ending=Ending(1, 3, b"2"), parent=ParentRun(b"1", text, text))
    for collection, state in ((Assets(None), asset), (Runs(None), run)):
        assert collection.from_document(bson.decode(bson.encode(collection.to_document(state)))) == state


_texts = st.text(st.characters())  # with lone surrogates
_orders = st.binary(max_size=24)
_times = st.integers(-(2**62), 2**62)
_values = st.recursive(
    st.one_of(st.none(), st.booleans(), _times, _orders, _texts, st.sets(_texts), st.sets(_orders))
    | st.builds(Ending, _times, st.integers(1, 3), _orders, st.booleans())
    | st.builds(ParentRun, _orders, _texts, st.none()),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.fixed_dictionaries({"name": inner}),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from("abc"), _values))
def test_the_quick_way_gives_the_same_document(fields):
    assert stored_quickly(fields) == stored(fields)


def test_a_state_that_was_read_is_stored_as_it_was():
    """BSON gives a large number as a type of its own."""
    runs, run = Runs(None), Run(b"u", b"k", "id", b"1", b"2", 2**50, ending=Ending(2**50, 3, b"2"))
    document = bson.decode(bson.encode(runs.to_document(run)))
    assert runs.to_document(runs.from_document(document)) == document
