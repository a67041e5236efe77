"""The habits of real producers. Every module here is found by itself, and has one `PRODUCER`."""

from importlib import import_module
from pkgutil import iter_modules

from wakeline_lineage.building.fields import Entry
from wakeline_lineage.building.producer import Producer

_ALL: list[Producer] = [import_module(f"{__name__}.{each.name}").PRODUCER for each in iter_modules(__path__)]

PRODUCERS = {producer.name: producer for producer in _ALL}


def producer_of(job: Entry | None, uri: object) -> str | None:
    job_type = job.facets.get("jobType") if job and type(job.facets) is dict else None
    integration = job_type.get("integration") if type(job_type) is dict else None
    if type(integration) is str and integration:
        return integration.lower() if integration.lower() in PRODUCERS else None
    return next((name for name in PRODUCERS if type(uri) is str and name in uri.lower()), None)
