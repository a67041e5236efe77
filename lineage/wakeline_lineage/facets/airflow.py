"""Keeps a DAG's own facet among an event's lineage fields, for Airflow's module in `producers`."""

from wakeline_lineage.building.facet import Facet

FACETS = [Facet("airflow", ("job",), lambda *_: True)]
