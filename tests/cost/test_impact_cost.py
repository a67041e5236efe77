"""An impact and a check cost at most twice as much after ten times the runs."""

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.support.events import at
from tests.support.tracing import Tracing, impact_path, model

MODELS = 20


class MeteredTracing(Metered, Tracing):
    def cost_of_check(self, trial):
        with self._meter.measuring() as cost:
            return self.check(trial), cost


def chain(step):
    source, name = f"t{step % MODELS}", f"t{step % MODELS + 1}"
    return model(name, [source], event={"time": at(step)}, a=f"{source}:a")


def test_ten_times_the_runs(services):
    impacts, checks = [], []
    for runs in (5, 50):
        with MeteredTracing(services, chain) as product:
            product.grow_to(runs * MODELS)
            impact, cost = product.cold_read(impact_path("t0"), column="a")
            assert len(impact["affected"]) == 2 * MODELS
            impacts.append(cost)
            check, cost = product.cost_of_check([model("t1", ["t0"], b="t0:a")])
            assert check["state"] == "breaking"
            checks.append(cost)
    assert_at_most_doubles(*impacts)
    assert_at_most_doubles(*checks)
