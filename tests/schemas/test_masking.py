import pytest

from tests.support.bulky import PIECES_OF_SECRETS, repetitive_uri
from tests.support.events import dataset, facet, run_event
from tests.support.parsing import parsed_event_of
from wakeline_schemas.masking import clean_namespace, mask_facet, mask_text

LONG_TOKEN = "t0ken" * 400


@pytest.mark.parametrize(
    ("namespace", "cleaned"),
    [
        ("postgres://app:s3cret@db:5432", "postgres://db:5432"),
        ("postgres://app@corp:s3@c:ret@db", "postgres://db"),
        pytest.param(f"https://app:{LONG_TOKEN}@db", "https://db", id="long"),
        ("jdbc:oracle:thin:app/s3cret@db:1521", "jdbc:oracle:thin:@db:1521"),
        ("sqlserver://db;Password=s3cret;user=app", "sqlserver://db;user=app"),
        ("sqlserver://db:1433;user=app@corp;pwd={s3;cret}", "sqlserver://db:1433;user=app@corp"),
        ("mysql://db?password=s3cret&ssl=1", "mysql://db?ssl=1"),
        ("mysql://db?password=s3cret", "mysql://db"),
        ("server=db;pwd=a;password=b", "server=db"),
        ("server=db;pwd=a;", "server=db;"),
        ("password=s3cret", ""),
        ("https://db?token=s3cret", "https://db?token=***"),
    ],
)
def test_a_namespace_loses_its_password(namespace, cleaned):
    assert clean_namespace(namespace) == cleaned
    assert clean_namespace(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    ["abfss://box@account.example", "kafka://a:9092/x@y", " Mixed Case ", "a@b=c", "s3://b?key=1&", ""],
)
def test_text_without_a_secret_is_left_alone(text):
    assert clean_namespace(text) == mask_text(text) == text


@pytest.mark.parametrize(
    "template",
    [
        "see postgres://app:{0}@db/x and redis://:{0}@cache",
        "jdbc:oracle:thin:app/{0}@db",
        "https://h/p?X-Amz-Signature={0}&a=1&sig={0}#top",
        "jdbc:x;accessKey={0};api_key={0} failed",
    ],
)
@pytest.mark.parametrize("secret", ["s3cret", LONG_TOKEN], ids=["short", "long"])
def test_the_secrets_of_every_uri_are_masked(template, secret):
    assert mask_text(template.format(secret)) == template.format("***")


def test_a_facet_is_masked_at_any_depth_in_a_copy():
    original = {"a": [{"db.password": "s3cret", "url": "x://u:s3cret@h", "token": 7}]}
    assert mask_facet("custom", original) == {"a": [{"db.password": "***", "url": "x://u:***@h", "token": 7}]}
    assert original["a"][0]["db.password"] == "s3cret"


@pytest.mark.parametrize("form", [dict, lambda pairs: [{"name": n, "value": v} for n, v in pairs]])
def test_secret_environment_variables_are_masked(form):
    def holding(secret):
        return {"environmentVariables": form([("AWS_KEY_ID", secret), ("DB_PWD", secret), ("HOME", "/srv")])}

    assert mask_facet("environmentVariables", holding("s3cret")) == holding("***")


def test_nothing_derived_from_an_event_holds_its_password():
    uri = "pg://app:s3cret@db"
    output = dataset(uri, uri, documentation=facet(description=uri), columnLineage=facet(fields={uri: 7}))
    parsed = parsed_event_of(run_event(uri, namespace=uri, producer=uri, outputs=[output]))
    assert parsed.warnings
    assert "s3cret" not in repr((parsed.header, parsed.warnings, parsed.derived))
    assert b"s3cret" in parsed.raw


# `python -m bench.limits` shows that long texts of this kind take linear time.
@pytest.mark.parametrize("piece", PIECES_OF_SECRETS)
def test_repetitive_text_keeps_what_comes_before_it(piece):
    assert clean_namespace(repetitive_uri(piece, 5_000)).startswith("@= x://")
