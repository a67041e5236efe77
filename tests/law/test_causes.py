"""One fault of each kind, planted in weeks of history. It comes first, and healthy chains have no cause."""

from datetime import UTC, datetime
from random import Random

import pytest

from tests.support import schedules
from tests.support.events import dataset, facet, new_run_id, run_event, schema_facet
from tests.support.health import ask, job, table
from tests.support.schedules import DAY, HOUR, MINUTE, MONDAY, WEEK, moment

KINDS = ["failedRun", "failedTest", "late", "volumeDrop", "schemaChange", "codeChange"]
DAYS = 21  # so the last is a Sunday
NOW = (DAYS - 1) * DAY + 20 * HOUR
STEPS = 4


class Chain:
    """`step0` to `step3` are written daily. The last also reads the first, a weekday and a monthly table."""

    def __init__(self, name, kind, random):
        self.name, self.kind, self.random = name, kind, random
        self.faulty = random.randrange(STEPS - 1)

    def step(self, number):
        return f"{self.name}.step{number}"

    def events(self):
        for day in range(DAYS):
            for number in range(STEPS):
                yield from self._run(day, number)
        for time in schedules.daily(DAYS)[-3:]:  # a side branch, and a reader of the last step
            for name, source in (("side", self.step(0)), ("report", self.step(STEPS - 1))):
                own = f"{self.name}.{name}"
                yield run_event(own, "FAIL", time=moment(time + 5 * HOUR), inputs=[source], outputs=[own])

    def _run(self, day, number):
        name, is_last_day = self.step(number), day == DAYS - 1
        fault = self.kind if is_last_day and number == self.faulty else None
        if (
            is_last_day
            and self.kind in ("failedRun", "late")
            and number >= self.faulty + (fault == "failedRun")
        ):
            return  # nothing after it runs either
        time = day * DAY + (1 + number) * HOUR + self.random.randrange(20 * MINUTE)
        inputs = [self.step(number - 1)] if number else []
        inputs += [self.step(0), "calendar.weekdays", "calendar.monthly"] if number == STEPS - 1 else []
        # An old change of each kind is no cause.
        columns = ["id", *(["city"] if day > 5 else []), *([] if fault == "schemaChange" else ["amount"])]
        sql = f"select {'*' if day > 5 else 'id'} from t where day = '{day}' and batch in ({day}, 7)"
        rows = 3 if fault == "volumeDrop" or day == 9 else self.random.randint(700, 1_300)
        output = dataset(name, schema=schema_facet(*columns))
        sql_facet = {"sql": facet(query=sql + " and paid" * (fault == "codeChange"))}
        common = {"inputs": inputs, "outputs": [output], "job_facets": sql_facet}
        if self.random.random() < 0.1 or fault == "failedRun":
            error = {"errorMessage": facet(message="disk full", programmingLanguage="SQL")}
            yield run_event(name, "FAIL", time=moment(time - MINUTE), run_facets=error, **common)
        if fault != "failedRun":
            common["outputs"] = [output | {"outputFacets": {"outputStatistics": facet(rowCount=rows)}}]
            yield run_event(name, time=moment(time), **common)
        if day % 5 == 0:
            result = {"assertion": "unique", "column": "id", "success": fault != "failedTest" and day != 10}
            tested = dataset(name, dataQualityAssertions=facet(assertions=[result]))
            yield run_event(f"{name}.test", time=moment(time + MINUTE), inputs=[tested])


def calendar():
    times = {
        "calendar.weekdays": schedules.weekdays(DAYS),
        "calendar.monthly": [
            (datetime(2024, month, 1, tzinfo=UTC) - MONDAY).total_seconds() for month in range(8, 13)
        ],
    }
    times["calendar.monthly"].append(-5 * DAY)  # 1 January
    return [run_event(name, time=moment(time), outputs=[name]) for name, own in times.items() for time in own]


@pytest.fixture(scope="module", params=[1, 2])
def chains(product, request):
    random = Random(request.param)
    chains = {kind: Chain(f"{kind}{request.param}", kind, random) for kind in (*KINDS, None)}
    events = [event for chain in chains.values() for event in chain.events()]
    random.shuffle(events)
    product.store(*events, *calendar())
    return chains


def causes(product, asset, seconds=NOW):
    return ask(product, "causes", asset, moment(seconds))["causes"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_planted_fault_comes_first(product, chains, kind):
    chain = chains[kind]
    first, *others = causes(product, table(chain.step(STEPS - 1)))
    assert (first["kind"], first["asset"]["name"]) == (kind, chain.step(chain.faulty))
    assert first["run"]["jobName"].startswith(chain.step(chain.faulty))
    assert chain.step(chain.faulty) in first["message"]
    consequences = range(chain.faulty + (kind == "late"), STEPS) if kind in ("failedRun", "late") else ()
    assert [(each["kind"], each["asset"]["name"]) for each in others] == [
        ("late", chain.step(number)) for number in consequences
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_job_has_the_causes_of_what_it_reads(product, chains, kind):
    chain = chains[kind]
    first = causes(product, job(chain.step(STEPS - 1)))[0]
    assert (first["kind"], first["asset"]["name"]) == (kind, chain.step(chain.faulty))


def test_healthy_chains_have_no_cause(product, chains):
    assert causes(product, table(chains[None].step(STEPS - 1))) == []
    assert causes(product, job(chains[None].step(STEPS - 1))) == []
    for chain in chains.values():
        assert causes(product, table(chain.step(STEPS - 1)), NOW - DAY) == []
        assert chain.faulty == 0 or causes(product, table(chain.step(chain.faulty - 1))) == []


def test_the_present_gives_the_same_as_any_time_after_the_last_event(product, chains):
    for chain in chains.values():
        last = table(chain.step(STEPS - 1))
        assert ask(product, "causes", last)["causes"] == causes(product, last, 20 * WEEK)


def test_tables_that_feed_each_other_are_each_listed_once(product):
    pairs = (("ping", "pong"), ("pong", "ping"))
    product.store(*[run_event(a, "FAIL", run_id=new_run_id(), inputs=[b], outputs=[a]) for a, b in pairs])
    found = ask(product, "causes", table("ping"))["causes"]
    assert [(each["asset"]["name"], each["depth"]) for each in found] == [("pong", 1), ("ping", 0)]
