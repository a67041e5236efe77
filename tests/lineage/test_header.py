from tests.support.events import encode, run_event
from wakeline_lineage.parse.header import read_header, skim_header


def test_skimming_gives_the_header_that_reading_gives():
    event = run_event(namespace="postgres://etl:hunter2@db.example")
    assert skim_header(encode(event)) == read_header(event)
    assert skim_header(encode(event)).job_namespace == "postgres://db.example"


def test_skimming_passes_over_a_header_field_that_is_no_text():
    header = skim_header(encode(run_event("load", producer=[[0] * 100_000])))
    assert (header.producer, header.job_name) == (None, "load")
