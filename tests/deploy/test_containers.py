"""What the image and the Compose file give the product, as far as their text shows. No engine runs them."""

import re
import tomllib
from pathlib import Path

import yaml

from wakeline_schemas.settings import Settings
from wakeline_tools.stack.mongodb import SAFE_TUNABLE

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
# The stack's own addresses, topics and Kafka connection, and what only client commands read.
FIXED = re.compile(r"mongo_db|kafka_(?!topic_namespaces).*|changes_topic|host|(worker_)?port|url|token")


def settings_of(service):
    return {name.removeprefix("WAKELINE_").lower() for name in SERVICES[service]["environment"]}


def test_the_image_has_each_extra_that_a_command_needs_in_a_pinned_version():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    installed = re.search(r"pip install .* '\.\[(.*)\]'", (ROOT / "deploy/Dockerfile").read_text())[1].split(
        ","
    )
    assert set(installed) == extras.keys() - {"dev", "faust"}
    pinned = {line.partition("==")[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    assert {re.match(r"[\w-]+", each)[0] for extra in installed for each in extras[extra]} <= pinned


def test_compose_passes_every_setting_that_the_stack_does_not_fix():
    free = {name for name in Settings.model_fields if not FIXED.fullmatch(name)}
    assert free - settings_of("api") - settings_of("worker") == set()
    assert {"jwks_url", "jwt_issuer", "jwt_audience", "webhook_allow"} <= settings_of("api")
    assert {"https_proxy", "no_proxy"} <= settings_of("api")
    assert "webhook_allow" in settings_of("worker")
    assert not any(name.startswith(("jwt_", "aws_")) for name in settings_of("worker"))


def test_compose_keeps_mongodb_off_the_caches_that_crash_on_some_kernels():
    assert SERVICES["mongodb"]["environment"]["GLIBC_TUNABLES"] == SAFE_TUNABLE
