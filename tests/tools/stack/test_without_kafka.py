import requests

from tests.support.deployment import API_PREFIX


def test_a_stack_without_kafka_takes_the_sample_and_traces_its_columns(stack):
    stack.up("--no-kafka", "--sample")
    assert set(stack.pids()) == {"mongod", "worker", "api"}
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {stack.env['WAKELINE_TOKEN']}"

        def get(path, **params):
            return session.get(stack.env["WAKELINE_URL"] + API_PREFIX + path, params=params).json()

        assert [get("events", status=status)["total"] for status in ("pending", "failed")] == [0, 3]
        [report] = get("assets", name="finance/revenue.csv")["assets"]
        nodes = get("graph", asset=report["id"], column="margin", direction="upstream", depth=10)["nodes"]
    traced = {node["name"]: node["tracedColumns"] for node in nodes}
    assert "cost_cents" in traced["shop.public.products"]
    assert "shop.public.customers" not in traced
