import pytest

from tests.support.deployment import Deployment
from tests.support.events import at, dataset, dataset_event, encode, facet, job_event, run_event
from tests.support.plans import assert_served_by_index
from wakeline_api.tokens import issue_token

PATHS = PATH, _ = "/v1/lineage/events", "/dpc/v1/lineage/events"
WINDOW = {"generatedFrom": at(0), "generatedBefore": at(120), "page": 0}
TIMELINE = [run_event(time=at(second)) for second in range(121)]
MIXED = [
    run_event(time="2025-04-01T09:00:00-03:00"),
    job_event(time="2025-04-01T11:00:00Z"),
    dataset_event(time="2025-04-01T13:00:00+02:00"),
    run_event(time="2025-04-01T16:30:00+05:30"),
    run_event(time="2025-04-01T20:00:00+10:00"),
]
LOOSE = run_event(
    "flows/daily.load.orch.yaml",
    "RUNNING",
    namespace="matillion://firm.sales",
    time="2025-05-01T09:15:00.250+01:00",
    run={"runId": "123456789-zzzz-42-yy-7", "facets": None},
    job_facets=dict.fromkeys(["documentation", "sourceCode", "sourceCodeLocation", "sql", "ownership"]),
    inputs=[dataset("loose.in", dataSource=None, columnLineage=None) | {"inputFacets": None}],
    outputs=[
        dataset(
            "loose.out",
            schema=facet(fields=[{"name": name, "type": "int", "description": None} for name in "ab"]),
            columnLineage=facet(fields={"a": {"inputFields": [dataset("loose.in") | {"field": "x"}]}}),
        )
        | {"outputFacets": None}
    ],
)
LARGE = [run_event(time=f"2025-06-01T00:00:0{n}Z", padding="x" * 2_500_000) for n in range(3)]


@pytest.fixture(scope="module")
def api(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("matillion")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.start()
        events = [*reversed(TIMELINE), *MIXED, LOOSE, *LARGE, run_event(time=at(5), run=7)]
        deployment.request("POST", "/api/v1/lineage/batch", json=events).raise_for_status()
        deployment.drain()
        deployment.worker.stop()
        deployment.request("POST", "/api/v1/lineage", json=run_event(time=at(6))).raise_for_status()
        yield deployment


def month(api, number):
    bounds = {"generatedFrom": f"2025-0{number}-01", "generatedBefore": f"2025-0{number + 1}-01"}
    return api.get(PATH, page=0, **bounds)["results"]


def events_of(results):
    return [result["event"] for result in results]


def violations(response, status):
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    problem = response.json()
    assert problem.pop("detail")
    found = problem.pop("violations")
    path = response.request.path_url.partition("?")[0]
    assert problem == {"type": "about:blank", "title": response.reason, "status": status, "instance": path}
    return found


def test_both_paths_answer_alike(api):
    plain, prefixed = (api.request("GET", path, params=WINDOW, allow_redirects=False) for path in PATHS)
    assert (plain.status_code, plain.headers["Content-Type"]) == (200, "application/json")
    assert plain.content == prefixed.content


@pytest.mark.parametrize("path", PATHS)
def test_the_token_is_checked_first_and_every_error_is_a_problem(api, path):
    for token in (None, "nonsense"):
        response = api.request("GET", path, token=token)
        assert (violations(response, 401), response.headers["WWW-Authenticate"]) == ([], "Bearer")
    assert (
        violations(api.request("GET", path, token=issue_token(api.settings, ["write"], 600, "w")), 403) == []
    )
    assert violations(api.request("POST", path), 405) == []


def test_the_lower_bound_is_inclusive_and_the_upper_is_not(api):
    page = api.get(PATH, generatedFrom=at(10), generatedBefore=at(12), page=0)
    assert events_of(page["results"]) == TIMELINE[10:12]


def test_events_of_every_kind_come_by_instant_and_then_by_id(api):
    first, *tied, last = month(api, 4)
    assert (first["event"], last["event"]) == (MIXED[4], MIXED[0])
    assert sorted(map(encode, events_of(tied))) == sorted(map(encode, MIXED[1:4]))
    assert tied == sorted(tied, key=lambda result: result["id"])


def test_pages_hold_each_processed_event_once_and_no_other(api):
    assert [api.get("events", status=status)["total"] for status in ("failed", "pending")] == [1, 1]
    pages = [api.get(PATH, **WINDOW | {"page": number, "size": 50}) for number in range(4)]
    assert [(p["page"], p["size"], p["total"]) for p in pages] == [(n, 50, 120) for n in range(4)]
    assert [event for page in pages for event in events_of(page["results"])] == TIMELINE[:120]
    assert pages[3]["results"] == []


@pytest.mark.parametrize(("size", "expected"), [(None, 100), ("", 100), (1, 1), (100, 100)])
def test_size_is_100_unless_given(api, size, expected):
    page = api.get(PATH, **WINDOW, size=size, unknown="ignored")
    assert page["size"] == len(page["results"]) == expected


@pytest.mark.parametrize(
    "faults",
    [
        *({name: None} for name in WINDOW),
        *({"size": size} for size in (0, 101, "1.5", [1, 2])),
        *({"page": page} for page in (-1, 2**31)),
        *({"generatedBefore": time} for time in ("soon", at(0), at(-1))),
        {"generatedBefore": at(-1), "page": None, "size": 101},
    ],
)
def test_every_broken_rule_is_a_violation(api, faults):
    found = violations(api.request("GET", PATH, params=WINDOW | faults), 400)
    assert [violation.partition(": ")[0] for violation in found] == list(faults)


def test_the_last_possible_page_is_empty(api):
    page = api.get(PATH, **WINDOW | {"page": 2**31 - 1, "size": 100})
    assert (page["results"], page["total"]) == ([], 120)


def test_an_event_with_matillions_traits_gives_lineage_and_comes_back_unchanged(api):
    [result] = month(api, 5)
    native = api.get(f"events/evt-{result['id']}")
    assert result["event"] == native["payload"] == LOOSE
    names = {api.get(f"assets/{asset}")["name"] for asset in native["assetsCreated"]}
    assert names >= {"flows/daily.load.orch.yaml", "loose.in", "loose.out"}
    assert len(native["relationsCreated"]) >= 2


def test_a_page_of_large_events_is_streamed_whole(api):
    response = api.request(
        "GET", PATH, params={"generatedFrom": "2025-06-01", "generatedBefore": "2025-07-01", "page": 0}
    )
    assert response.headers["Transfer-Encoding"] == "chunked"
    assert events_of(response.json()["results"]) == LARGE


def test_the_time_range_uses_an_index(api):
    narrow = {"generatedFrom": at(50), "generatedBefore": at(55), "page": 1, "size": 2}
    assert_served_by_index(api.database, lambda: api.get(PATH, **narrow), most_keys=10)
