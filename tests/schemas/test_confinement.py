import pytest

from wakeline_schemas.confinement import allows
from wakeline_schemas.errors import WakelineError
from wakeline_tools.environment import parse_settings


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("team-a", "team-a", ["team-a2", "my-team-a", "Team-A", "team-a\n", ""]),
        ("team-a*", "team-a/etl\nprod", ["team-b", "x-team-a"]),
        ("*.shop:5432", "postgres://db.shop:5432", ["postgres://dbXshop:5432"]),
        ("db://[::1]?x", "db://[::1]?x", ["db://1?x", "db://[::1]Xx"]),
        ("*a" * 30 + "b", "a" * 30 + "b", ["a" * 4_000]),
    ],
)
def test_only_a_star_is_special_in_a_pattern(pattern, inside, outside):
    assert allows(("other", pattern), inside)
    assert not [each for each in outside if allows(("other", pattern), each)]


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"KAFKA_TOPIC_NAMESPACES": "topic=team-a"}, "KAFKA_TOPIC_NAMESPACES is invalid: it must be JSON"),
        ({"KAFKA_TOPIC_NAMESPACES": '{"topic": ""}'}, "KAFKA_TOPIC_NAMESPACES is invalid"),
        ({"JWT_NAMESPACES_MAP": '{"group": "team-a"}'}, "needs WAKELINE_JWT_NAMESPACES_CLAIM"),
        ({"AWS_KEYS": "id:hunter2", "AWS_WRITE_KEYS": "id:hunter2"}, "WAKELINE_AWS_KEYS has too"),
        ({"AWS_WRITE_KEYS": "hunter2"}, "id:secret pairs"),
    ],
)
def test_a_setting_that_would_confine_nothing_is_refused(variables, named):
    with pytest.raises(WakelineError, match=named) as refusal:
        parse_settings({f"WAKELINE_{name}": value for name, value in variables.items()})
    assert "hunter2" not in str(refusal.value)
