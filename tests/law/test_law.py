"""What wakeline derives is a function of the set of events, and the model says which."""

from datetime import datetime
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.law.checks import assert_equals_the_model, assert_same, assert_the_past_equals_a_shorter_history
from tests.support.histories import COLUMNS, DATASETS, JOBS, histories, seeded, times
from tests.support.snapshots import DIRECTIONS

pytestmark = pytest.mark.timeout(0)  # the count of examples is open; every single wait has its own limit

disorders = st.integers(0, 2**16)
reaches = st.fixed_dictionaries(
    {"depth": st.sampled_from([100, 100, 1, 2]), "scope": st.sampled_from(["current", "current", "all"])}
)


@st.composite
def windows(draw):
    since, until = sorted([draw(times), draw(times)], key=datetime.fromisoformat)
    return draw(st.sampled_from([{"since": since, "until": until}, {"since": since}, {"until": until}]))


@st.composite
def walks(draw):
    """One walk from every asset."""
    views = [{"view": "jobs"}, {"view": "datasets"}, {"view": "columns"}, *({"column": c} for c in COLUMNS)]
    starts = [(("dataset", name), draw(st.sampled_from(views))) for name in DATASETS]
    starts += [(("job", name), {"view": "jobs"}) for name in JOBS]
    directions = st.sampled_from(["both", *DIRECTIONS])
    return [(start, view | draw(reaches) | {"direction": draw(directions)}) for start, view in starts]


@seeded(30)
@given(history=histories, disorder=disorders, reach=reaches, window=windows())
def test_any_delivery_gives_what_the_model_gives(product, history, disorder, reach, window):
    assert_equals_the_model(product, history, disorder, reach, window)


@pytest.mark.slow
@seeded(15)
@given(history=histories, disorder=disorders, moment=times, walks=walks())
def test_the_past_equals_a_database_that_has_only_the_events_until_then(
    product, history, disorder, moment, walks
):
    assert_the_past_equals_a_shorter_history(product, history, disorder, moment, walks)


@seeded(3)
@given(history=histories, disorder=disorders)
def test_any_delivery_gives_what_one_batch_gives_in_every_view(product, history, disorder):
    found, expected = product.load(history, Random(disorder)).everything(), product.load(history).everything()
    for part in expected:
        assert_same(found[part], expected[part], part)
