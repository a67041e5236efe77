"""A real MongoDB that demands TLS and a password, and a user with only the documented role."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from pymongo import MongoClient

from tests.support.certificates import Authority
from tests.support.deployment import Deployment
from tests.support.refusals import assert_refused
from tests.support.replaying import ADD_NAMESPACE, counts, id_of, printed, replay, store
from tests.support.sample import MENDABLE, SAMPLE
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.files import write_private
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening

pytestmark = pytest.mark.slow

MARK = "zq7secret"  # in every password, right or wrong
PASSWORD = f"{MARK}@:/%"
DATABASE = "lineage"


@pytest.fixture(scope="module")
def url_of(own_servers, tmp_path_factory):
    directory, port = tmp_path_factory.mktemp("mongodb"), free_port()
    authorities = {name: Authority(directory, name) for name in ("ours", "other")}

    def url_of(user="wakeline", password=PASSWORD, trusting="ours"):
        credentials = f"{user}:{quote(password, safe='')}@" if user else ""
        trust = f"tls=true&tlsCAFile={quote(str(authorities[trusting].certificate))}"
        return f"mongodb://{credentials}{LOOPBACK}:{port}/?directConnection=true&{trust}"

    write_private(directory / "members.key", secrets.token_hex(32))
    options = [
        "--keyFile=members.key",
        "--tlsMode=requireTLS",
        f"--tlsCertificateKeyFile={authorities['ours'].issue('mongod').both}",
        f"--tlsCAFile={authorities['ours'].certificate}",
        "--tlsAllowConnectionsWithoutCertificates",
    ]
    daemon = mongodb.start_mongod(directory, port, cache_gb=0.25, options=options)
    try:
        daemon.wait_until(lambda: is_listening(port))
        with MongoClient(
            url_of(user=None)
        ) as client:  # a new server lets its own machine make the first user
            members = [{"_id": 0, "host": f"{LOOPBACK}:{port}"}]
            client.admin.command("replSetInitiate", {"_id": mongodb.REPLICA_SET, "members": members})
            eventually(lambda: client.admin.command("hello")["isWritablePrimary"])
            client.admin.command("createUser", "root", pwd=PASSWORD, roles=["root"])
        with MongoClient(url_of("root")) as client:
            for user, role in (("wakeline", "readWrite"), ("reader", "read")):
                client.admin.command("createUser", user, pwd=PASSWORD, roles=[{"role": role, "db": DATABASE}])
        yield url_of
    finally:
        daemon.stop(0)


@pytest.fixture(scope="module")
def stack(url_of, services, tmp_path_factory):
    as_root = Services(url_of("root"), services.kafka_bootstrap)
    directory = tmp_path_factory.mktemp("secured")
    with Deployment(as_root, directory, mongo_url=url_of(), mongo_db=DATABASE) as deployment:
        yield deployment


def test_read_write_on_one_database_is_enough_for_everything(stack):
    assert printed(stack.cli("migrate", "--json"))["createdIndexes"]
    stack.start()
    stored = store(stack, *SAMPLE[:5], MENDABLE)
    assert counts(replay(stack, id_of(MENDABLE), patch=ADD_NAMESPACE)) == (1, 1, 0)
    assert stack.request("DELETE", f"events/{stored[0]}").status_code == 204
    assert printed(stack.cli("rebuild", "--json"))["events"] == 5
    assert stack.cli("prune", "--before", "2030-01-01").returncode == 0
    assert eventually(lambda: stack.get("events/feed")["events"])
    assert stack.get("stats")["maintenance"]["generation"] == 2
    for process in (stack.worker, stack.api):
        assert process.stop() == 0
        assert MARK not in process.log
        assert "denied" not in process.log


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"password": MARK}, "refused the user or password"),
        ({"user": "reader"}, "readWrite"),
        ({"trusting": "other"}, "certificate that is not trusted"),
    ],
)
def test_a_refusal_ends_each_process_with_one_line(stack, url_of, options, cause):
    env = {"WAKELINE_MONGO_URL": url_of(**options), "WAKELINE_PORT": "0"}
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda command: stack.cli_process(command, env=env), ["worker", "api"]):
            assert_refused(result, cause, MARK)
