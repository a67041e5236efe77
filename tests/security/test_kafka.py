"""One real broker with a listener for each way to sign in, and only the documented ACLs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from tests.support.certificates import Authority
from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.refusals import assert_refused
from tests.support.services import Services
from tests.support.token_server import TokenServer
from tests.support.waiting import eventually
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_tools.stack.kafka import start_kafka
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening
from wakeline_worker.kafka.connection import connection_options
from wakeline_worker.kafka.refusals import check_access

pytestmark = pytest.mark.slow

USER = "wakeline"
MARK = "zq7secret"  # in every secret, right or wrong
SECRET = f"{MARK}: 100%+&="
LISTENERS = {
    "CLIENT": "PLAINTEXT",
    "TLS": "SSL",
    "MUTUAL": "SSL",
    "SASL": "SASL_SSL",
    "BARE": "SASL_PLAINTEXT",
    "CONTROLLER": "PLAINTEXT",
}
_SECURITY = "org.apache.kafka.common.security"


@dataclass
class Broker:
    ports: dict
    authority: Authority
    stranger: Authority
    tokens: TokenServer

    def settings(self, listener, **others):
        """Names leave out `kafka_`."""
        usual = {
            "bootstrap": f"{LOOPBACK}:{self.ports[listener]}",
            "security_protocol": LISTENERS[listener],
            "ssl_ca_file": str(self.authority.certificate),
            "sasl_username": USER,
            "sasl_password": SECRET,
            "sasl_oauth_token_url": f"{self.tokens.url}/token",
            "sasl_oauth_client_id": USER,
            "sasl_oauth_client_secret": SECRET,
            "sasl_oauth_scope": "kafka",
        }
        if signer := others.pop("signed_by", None):
            client = getattr(self, signer).issue(USER, SECRET)
            usual |= {
                "ssl_cert_file": str(client.certificate),
                "ssl_key_file": str(client.key),
                "ssl_key_password": SECRET,
            }
        if trusted := others.pop("trusting", None):
            usual["ssl_ca_file"] = str(getattr(self, trusted).certificate)
        return {f"kafka_{name}": value for name, value in (usual | others).items()}

    def properties(self):
        addresses = [f"{name}://{LOOPBACK}:{port}" for name, port in self.ports.items()]
        scram = f"{_SECURITY}.scram.ScramLoginModule required;"
        return {
            "listeners": ",".join(addresses),
            "advertised.listeners": ",".join(addresses),
            "listener.security.protocol.map": ",".join(map(":".join, LISTENERS.items())),
            "num.network.threads": "1",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": str(self.authority.issue("broker").both),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": str(self.authority.certificate),
            "ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.bare.sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.bare.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl.plain.sasl.jaas.config": (
                f'{_SECURITY}.plain.PlainLoginModule required user_{USER}="{SECRET}";'
            ),
            "listener.name.sasl.oauthbearer.sasl.jaas.config": (
                f"{_SECURITY}.oauthbearer.OAuthBearerLoginModule required;"
            ),
            "listener.name.sasl.oauthbearer.sasl.server.callback.handler.class": (
                f"{_SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler"
            ),
            "sasl.oauthbearer.jwks.endpoint.url": f"{self.tokens.url}/jwks",
            "sasl.oauthbearer.expected.issuer": self.tokens.url,
            "sasl.oauthbearer.expected.audience": "kafka",
        }


@pytest.fixture(scope="module")
def broker(own_servers, tmp_path_factory):
    directory = tmp_path_factory.mktemp("broker")
    ports = {name: free_port() for name in LISTENERS}
    with TokenServer(USER, SECRET) as tokens:
        broker = Broker(ports, Authority(directory, "ours"), Authority(directory, "other"), tokens)
        allowed = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={tokens.url}/jwks"
        daemon = start_kafka(
            directory,
            ports["CLIENT"],
            ports["CONTROLLER"],
            properties=broker.properties(),
            jvm_options=[allowed, "-XX:TieredStopAtLevel=1"],
        )
        try:
            daemon.wait_until(lambda: all(map(is_listening, ports.values())))
            yield broker
        finally:
            daemon.stop(0)


@pytest.fixture(scope="module")
def stack(broker, services, tmp_path_factory):
    bootstrap = f"{LOOPBACK}:{broker.ports['CLIENT']}"
    directory = tmp_path_factory.mktemp("secured")
    with Deployment(Services(services.mongo_url, bootstrap), directory, changes_topic=True) as deployment:
        settings, admin = deployment.settings, AdminClient({"bootstrap.servers": bootstrap})
        for mechanism in (ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512):
            user = UserScramCredentialUpsertion(USER, ScramCredentialInfo(mechanism, 4096), SECRET.encode())
            admin.alter_user_scram_credentials([user])[USER].result(60)
        grants = [
            ("TOPIC", deployment.topic, "READ"),
            ("GROUP", settings.kafka_group, "READ"),
            ("TOPIC", settings.changes_topic, "WRITE"),
            ("TOPIC", deployment.topic, "WRITE"),  # for `send`
        ]
        acls = [
            AclBinding(kind, name, "LITERAL", f"User:{USER}", "*", op, "ALLOW") for kind, name, op in grants
        ]
        for creation in admin.create_acls(acls).values():
            creation.result(60)
        (directory / "event.json").write_bytes(encode(run_event()))
        yield deployment


def variables(settings):
    return {f"WAKELINE_{name.upper()}": value for name, value in settings.items()}


WAYS_IN = {
    "SCRAM without TLS": ("BARE", {"sasl_mechanism": "SCRAM-SHA-256"}),
    "TLS": ("TLS", {}),
    "mutual TLS": ("MUTUAL", {"signed_by": "authority"}),
    "PLAIN": ("SASL", {}),
    "SCRAM": ("SASL", {"sasl_mechanism": "SCRAM-SHA-512"}),
    "OAUTHBEARER": ("SASL", {"sasl_mechanism": "OAUTHBEARER"}),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_events_are_sent_and_read_and_their_changes_published(broker, stack, way):
    listener, options = WAYS_IN[way]
    settings, database = broker.settings(listener, **options), stack.database
    before = database.events.count_documents({"status": "processed"})
    worker = stack.start_worker(wait=False, log_level="debug", **settings)
    try:
        sent = stack.cli("send", "-", input=encode(run_event(way)).decode(), env=variables(settings))
        assert sent.returncode == 0, sent.stderr
        stack.drain()
        assert database.events.count_documents({"status": "processed"}) == before + 1
        eventually(lambda: database.outbox1.count_documents({}) == 0)
        head = database.meta.find_one({"_id": "changes"})["offset"]
        eventually(lambda: database.meta.find_one({"_id": "topic", "offset": head}))
        eventually(lambda: database.positions.count_documents({}))
    finally:
        assert worker.stop() == 0
    assert MARK not in worker.log


OAUTH = {"sasl_mechanism": "OAUTHBEARER"}
REFUSALS = {
    "refused the user or password": ("SASL", {"sasl_password": MARK}),
    "certificate that is not trusted": ("TLS", {"trusting": "stranger"}),
    "refused the client (status 401)": ("SASL", OAUTH | {"sasl_oauth_client_secret": MARK}),
    "refused the token": ("SASL", OAUTH | {"sasl_oauth_scope": "another audience"}),
    "Check the client certificate": ("MUTUAL", {"signed_by": "stranger"}),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_ends_the_worker_and_send_with_one_line(broker, stack, cause):
    listener, options = REFUSALS[cause]
    env = variables(broker.settings(listener, **options))
    with ThreadPoolExecutor() as pool:
        for result in pool.map(
            lambda words: stack.cli_process(*words, env=env), [["worker"], ["send", "event.json"]]
        ):
            assert_refused(result, cause, MARK)


@pytest.mark.parametrize(
    ("listener", "options", "cause"),
    [
        ("SASL", {"sasl_mechanism": "SCRAM-SHA-512", "sasl_password": MARK}, "refused the user or password"),
        ("SASL", {"sasl_mechanism": "SCRAM-SHA-256"}, "does not offer SCRAM-SHA-256"),
        ("SASL", {"security_protocol": "SSL"}, "does not sign in"),
        ("MUTUAL", {}, "Check the client certificate"),
        ("MUTUAL", {"signed_by": "authority", "ssl_key_password": MARK}, "SSL_KEY_PASSWORD"),
        ("TLS", {"security_protocol": "PLAINTEXT"}, "expects TLS"),
        ("TLS", {"security_protocol": "SASL_SSL"}, "does not use SASL"),
        ("CLIENT", {"security_protocol": "SSL"}, "does not use TLS"),
        ("SASL", OAUTH | {"sasl_oauth_client_id": ""}, "OAUTHBEARER needs"),
        ("SASL", OAUTH | {"sasl_oauth_token_url": "no address"}, "must be an http"),
    ],
)
async def test_a_wrong_setting_is_named(broker, stack, listener, options, cause):
    with pytest.raises(WakelineError, match=cause):
        await check_access(Settings(**broker.settings(listener, **options)))


def test_a_token_server_that_is_down_is_waited_for(broker, stack):
    broker.tokens.is_down = True
    worker = stack.start_worker(wait=False, **broker.settings("SASL", **OAUTH))
    try:
        eventually(lambda: "answers with status 503" in worker.log)
        broker.tokens.is_down = False
        worker.wait_until_ready()
    finally:
        broker.tokens.is_down = False
        worker.stop()


def test_an_absent_broker_is_waited_for(broker, stack):
    worker = stack.start_worker(wait=False, **broker.settings("SASL", bootstrap=f"{LOOPBACK}:{free_port()}"))
    eventually(lambda: worker.log.count("waiting for Kafka") >= 2)
    assert worker.stop() == 0


@pytest.mark.parametrize(("life", "requests"), [(3600, 1), (0, 2)])
async def test_a_token_is_used_until_it_is_old(broker, monkeypatch, life, requests):
    monkeypatch.setattr(broker.tokens, "expires_in", life)
    provider = connection_options(Settings(**broker.settings("SASL", **OAUTH)))["sasl_oauth_token_provider"]
    before = broker.tokens.issued
    await provider.token()
    await provider.token()
    assert broker.tokens.issued - before == requests
