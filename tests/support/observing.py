"""Reading a process's probes, metrics and log."""

import json

import requests
from prometheus_client.parser import text_string_to_metric_families


def probe(process, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(process.url + path, timeout=60)


def samples(process):
    families = text_string_to_metric_families(probe(process, "/metrics").text)
    return [sample for family in families for sample in family.samples]


def value_of(process, name, **labels):
    """The sum of the series that have these labels; None if there is none."""
    values = [s.value for s in samples(process) if s.name == name and labels.items() <= s.labels.items()]
    return sum(values) if values else None


def log_lines(process, event):
    return [line for line in map(json.loads, process.log.splitlines()) if line["event"] == event]
