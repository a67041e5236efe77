"""What the files in deploy/ name exists in the product."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.waiting import eventually
from wakeline_schemas.settings import Settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
METRIC = r"\b(?:wakeline|process)_\w+"


@pytest.fixture(scope="module")
def processes(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("deploy")) as deployment:
        deployment.start().produce([run_event()])
        deployment.drain()
        eventually(lambda: "wakeline_worker_kafka_lag{" in get(deployment.worker, "/metrics").text)
        yield {"api": deployment.api, "worker": deployment.worker}


def get(process, path):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(process.url + path, timeout=60)


def expressions():
    [group] = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    return [each["expr"] for each in group["rules"] + [t for panel in panels for t in panel["targets"]]]


def test_every_metric_and_label_in_an_alert_or_a_panel_is_served(processes):
    served = {}
    for process in processes.values():
        for family in text_string_to_metric_families(get(process, "/metrics").text):
            served |= {sample.name: set(sample.labels) for sample in family.samples}
    if sys.platform != "linux":  # the process metrics come from /proc
        served["process_resident_memory_bytes"] = set()
    assert expressions()
    for expression in expressions():
        metrics = set(re.findall(METRIC, expression))
        assert metrics and metrics <= served.keys(), expression
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\bby \((.*?)\)", expression)))
        matched = re.findall(r'(\w+)(?:=|!=|=~|!~)"', expression)
        assert {*grouped, *matched} <= set().union(*(served[name] for name in metrics)), expression


def test_every_setting_exists():
    files = [ROOT / "docs/deployment.md", *(path for path in DEPLOY.rglob("*") if path.is_file())]
    named = {name for path in files for name in re.findall(r"WAKELINE_(\w+)", path.read_text())}
    known = {name.upper() for name in Settings.model_fields}
    secrets = {f"{name.upper()}_FILE" for name, f in Settings.model_fields.items() if "Secret" in str(f)}
    assert named
    assert named - known - secrets == set()


@pytest.mark.parametrize(("role", "port_setting"), [("api", "port"), ("worker", "worker_port")])
def test_every_probe_is_answered_on_the_default_port(processes, role, port_setting):
    manifest = next(yaml.safe_load_all((DEPLOY / f"kubernetes/{role}.yaml").read_text()))
    [container] = manifest["spec"]["template"]["spec"]["containers"]
    assert container["args"] == [role]
    assert container["ports"][0]["containerPort"] == Settings.model_fields[port_setting].default
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        path = container[probe]["httpGet"]["path"]
        assert eventually(lambda path=path: get(processes[role], path).status_code == 200)


def test_the_image_is_given_every_package_of_the_wheel():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    let_in = (ROOT / ".dockerignore").read_text().splitlines()
    assert {f"!{package.split('/')[0]}" for package in wheel["packages"]} <= set(let_in)
