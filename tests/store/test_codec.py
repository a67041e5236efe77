import bson
import pytest

from wakeline_lineage.rules.current import Baseline
from wakeline_lineage.rules.run import Ending, ParentRun, Run, RunSummary
from wakeline_lineage.rules.state import AssetState, FacetSource
from wakeline_store.graph.assets import Assets
from wakeline_store.graph.runs import Runs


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
