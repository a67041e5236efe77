"""Events that give a table problems, and a wakeline in the test's process that checks for them."""

from tests.support.changes import ChangeRecorder, hours_ago
from tests.support.events import dataset, facet, run_event
from wakeline_schemas.changes.models import ChangeEvent


def write(ns, table, hours=0, ending="COMPLETE", inputs=(), **facets):
    """A run of the table's own job, so many hours ago."""
    return run_event(
        f"load_{table}",
        ending,
        namespace=ns,
        time=hours_ago(hours),
        inputs=[dataset(name, ns) for name in inputs],
        outputs=[dataset(table, ns, **facets)],
    )


def hourly(ns, table, until, **facets):
    return [write(ns, table, until + number, **facets) for number in range(8)]


def results(ns, table, hours=0, **successes):
    assertions = [{"assertion": name, "column": "id", "success": each} for name, each in successes.items()]
    tested = dataset(table, ns) | {"inputFacets": {"dataQualityAssertions": facet(assertions=assertions)}}
    return run_event(f"test_{table}", namespace=ns, time=hours_ago(hours), inputs=[tested])


def owned_by(name):
    return facet("OwnershipDataset", owners=[{"name": name}])


class Checking(ChangeRecorder):
    def check(self):
        """As a worker does when no events are waiting."""
        while self.run(self.backends[0].checker.check(announces_lateness=True)):
            pass

    def stored_states(self, keys):
        """One that was never checked is `unknown`."""
        rows = self.run(self.run(self.stores[0].generations.active()).health.load(keys))
        return {key: rows[key].state if key in rows else "unknown" for key in keys}

    def problems(self, ns, **parameters):
        reply = self.get("problems", namespace=ns, **parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def listed(self, ns, **parameters):
        page = self.problems(ns, **parameters)
        assert page["caveats"] == []
        assert page["total"] == len(page["problems"])
        return [(each["kind"], each["asset"]["name"]) for each in page["problems"]]

    def problem_entries(self, ns):
        entries = self.run(self.stores[0].changes.read(0))
        events = (
            (entry, ChangeEvent.from_bytes(entry.body)) for entry in entries if ns.encode() in entry.body
        )
        return [entry for entry, event in events if event.problems()]

    def announced(self, ns, *events):
        """After these events and a check, all that was ever announced of the namespace: `+` begins."""
        self.entries(*events)
        self.check()
        return [
            f"{'+' if field.new_value else '-'}{field.name} {event.entity_fields()['name']}"
            for event in (ChangeEvent.from_bytes(entry.body) for entry in self.problem_entries(ns))
            for field in event.problems()
        ]
