"""A facet's module is all that has to know of it."""

import subprocess
import sys
import textwrap
from pathlib import Path

from wakeline_lineage.facets import FACETS
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.records import AssetDetail
from wakeline_store.mongo.meta import DERIVATION_VERSION

ROOT = Path(__file__).parents[2]
MADE_UP = """
from wakeline_lineage.building.facet import DATASETS, Facet

def read(builder, dataset, facet, path):
    dataset.values["madeUp"] = builder.text(facet, "fileFormat", path)
    return True

FACETS = [Facet("madeUp", DATASETS, read, "values")]
"""


def test_every_field_that_a_facet_shows_is_declared_in_the_record():
    shown = {
        name for facet in FACETS if facet.shows for name in facet.shows(EventAsset(b"", "dataset", "", ""))
    }
    assert shown <= AssetDetail.__annotations__.keys()


def test_a_new_module_is_read_on_both_paths_and_stored_and_makes_a_rebuild_due(tmp_path):
    (tmp_path / "made_up.py").write_text(MADE_UP)
    program = f"""
        import importlib.util, sys
        spec = importlib.util.find_spec("wakeline_lineage.facets")
        spec.submodule_search_locations.append({str(tmp_path)!r})
        facets = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(facets)

        from tests.support.events import dataset, encode, facet, run_event
        from wakeline_lineage.parse.parser import EventParser
        from wakeline_lineage.structure import decode_structure

        parser = EventParser()
        for kind in ("parquet", "parquet", "orc"):
            event = run_event(outputs=[dataset("a", madeUp=facet(fileFormat=kind))])
            stored = decode_structure(parser.parse(encode(event), 4 * 10**15).derived.encoded)
            print(*(asset.values["madeUp"] for asset in stored.assets.values() if asset.values))
        from wakeline_store.mongo.meta import DERIVATION_VERSION
        print(DERIVATION_VERSION)
    """
    printed = subprocess.check_output([sys.executable, "-c", textwrap.dedent(program)], text=True, cwd=ROOT)
    assert printed.split() == ["parquet", "parquet", "orc", str(DERIVATION_VERSION + 1)]
