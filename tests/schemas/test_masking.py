import pytest

from tests.support.bulky import PIECES_OF_SECRETS, repetitive_uri
from tests.support.events import dataset, encode, facet, run_event
from tests.support.parsing import parsed_event_of
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.ids import asset_key
from wakeline_schemas.masking import clean_namespace, mask_facet, mask_text
from wakeline_schemas.rules import Rules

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


@pytest.mark.parametrize(
    "template",
    [
        "CREATE USER etl WITH ENCRYPTED PASSWORD '{0}' VALID UNTIL '2030-01-01'",
        "alter role etl password E'{0}'",
        "ALTER ROLE etl PASSWORD $pw${0}$pw$ LOGIN",
        "CREATE USER MAPPING FOR etl SERVER s OPTIONS (user 'etl', password '{0}')",
        "SELECT * FROM dblink('host=db password={0} dbname=shop', 'select 1')",
        "EXECUTE 'ALTER ROLE etl PASSWORD ''{0}'' LOGIN'",
        "COPY INTO t FROM 's3://b' CREDENTIALS=(AWS_KEY_ID='{0}' AWS_SECRET_KEY='{0}' AWS_TOKEN = '{0}')",
        "CREATE STAGE s CREDENTIALS=(AZURE_SAS_TOKEN='{0}') ENCRYPTION=(MASTER_KEY='{0}')",
        "CREATE SECRET s TYPE = GENERIC_STRING SECRET_STRING = '{0}'",
        "COPY t FROM 's3://b' CREDENTIALS '{0}' CSV",
        "COPY t FROM 's3://b' WITH CREDENTIALS AS\n  '{0}'",
        "COPY t FROM 's3://b' ACCESS_KEY_ID '{0}' SECRET_ACCESS_KEY '{0}' SESSION_TOKEN '{0}'",
        "UNLOAD ('select 1') TO 's3://b' MASTER_SYMMETRIC_KEY '{0}' ENCRYPTED",
        "CREATE USER 'etl'@'%' IDENTIFIED BY '{0}'",
        "ALTER USER etl IDENTIFIED WITH caching_sha2_password BY '{0}' REPLACE '{0}'",
        "SET PASSWORD FOR 'etl'@'%' = '{0}'",
        "SET PASSWORD = PASSWORD('{0}')",
        "CREATE USER etl IDENTIFIED BY {0};",
        'CREATE TABLE t USING jdbc OPTIONS (user "etl", password "{0}")',
        "CREATE TABLE t WITH ('connector' = 'jdbc', 'password' = '{0}', `sfPassword` '{0}')",
        "SET fs.azure.account.key.lake.dfs.core.windows.net={0}",
        "SET spark.hadoop.fs.s3a.secret.key = {0};",
        'reader.option("password", "{0}").load()',
        "Map(user -> etl) {{user=etl, password={0}, ssl=true}}",
        "user=etl\ndb.password = {0}\napi_key: {0}\n",
        "Server=db;Uid=etl;Pwd={0};",
        '{{"password": "{0}", "Authorization": "Bearer {0}"}}',
        r'"sasl.jaas.config": "PlainLoginModule required password=\"{0}\";"',
        "WITH ('avro-confluent.basic-auth.user-info' = '{0}') basic.auth.user.info={0}",
        "sqoop import --password {0} --table t",
        "-----BEGIN RSA PRIVATE KEY-----{0}-----END RSA PRIVATE KEY-----",
        "syntax error in: CREATE USER etl PASSWORD '{0}",
        "s3a://AKIA:{0}@bucket/a@b and postgres://etl@corp:{0}@db/x, redis://:{0}@cache",
    ],
)
@pytest.mark.parametrize("secret", ["s3cret", "/wJal/K7+MD=", LONG_TOKEN], ids=["short", "slash", "long"])
def test_credentials_are_masked_in_sql_and_settings(template, secret):
    assert mask_text(template.format(secret)) == (masked := template.format("***"))
    assert mask_text(masked) == masked


@pytest.mark.parametrize(
    ("uri", "masked"),
    [
        ("pg://u:s3/cret@db/x", "pg://u:***@db/x"),
        (f"https://ghp_{'a1' * 18}@git.example/a.git", "https://***@git.example/a.git"),
        (f"https://github_pat_{'a1_' * 27}:x-oauth-basic@git.example", "https://***:***@git.example"),
        (f"https://glpat-{'a-' * 10}@git.example", "https://***@git.example"),
    ],
)
def test_a_short_users_password_and_a_token_in_the_users_place_are_masked(uri, masked):
    assert mask_text(uri) == mask_text(masked) == masked


@pytest.mark.parametrize("literal", ["'it''s a; secret'", r"'it\'s'", "'two\nlines'", "'''a'", "'a\"b'"])
def test_a_literal_is_masked_whole(literal):
    assert mask_text(f"PASSWORD {literal} LOGIN") == "PASSWORD '***' LOGIN"


@pytest.mark.parametrize(
    "text",
    [
        "SELECT \"password\", \"name\" FROM t WHERE kind IN ('token', 'x') AND y = 'secret' AND z = 'a'",
        "SELECT 1 FROM a JOIN b ON a.token=b.token AND a.password = b.password WHERE customer_key = 'k'",
        "SELECT 'https://h/?token=' || t, password_changed = '2026' FROM u WHERE password = '' OR x = 'y'",
        "Unexpected token 'FROM'. Access denied (using password: YES)",
        "COPY t FROM 's3://b' IAM_ROLE 'arn:aws:iam::1:role/load'",
        "abfss://ghs_raw@lake/a ssh://git@git.example/a",
        "file://C:/data/a@b http://[::1]:80/a@b mongodb://a:1,b:2/x@y s3://b/a:b/c@d",
    ],
)
def test_what_only_looks_like_a_credential_stays(text):
    assert mask_text(text) == text


def test_a_name_loses_more_only_under_the_preset_so_that_stored_ids_stay():
    namespace, name = "pg://app:s3/cret@db", "COPY t CREDENTIALS 's3/cret'"
    raw = encode(run_event(outputs=[dataset(name, namespace)]))

    def output_under(presets):
        parser = EventParser(rename=NameRewriter(Rules.model_validate({"presets": presets})))
        [output] = [a for a in parser.parse(raw, 0).derived.structure.assets.values() if a.is_output]
        return output.key, output.namespace, output.name

    assert output_under([]) == (asset_key("dataset", namespace, name), namespace, name)
    assert output_under(["credentials"])[1:] == ("pg://db", "COPY t CREDENTIALS '***'")
