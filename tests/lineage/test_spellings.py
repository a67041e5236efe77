import pytest

from wakeline_lineage.names.spellings import standard_keys
from wakeline_schemas.ids import asset_key


def are_the_same(*datasets):
    one, other = ({*standard_keys(*each)} or {asset_key("dataset", *each)} for each in datasets)
    return bool(one & other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("JDBC:PostgreSQL://DB.example/", "a.b"), ("postgres://db.example:5432", "a.b")),
        (("mysql://db:None", "a"), ("mysql://db", "a")),
        (("oracle://[::1]", "a"), ("oracle://[::1]:1521", "a")),
        (("s3a://lake", "/a/b/"), ("s3n://lake/", "a/b")),
        (("gcs://lake", "a"), ("gs://lake", "/a")),
        (("abfs://box@Account", "a"), ("abfss://box@account", "a")),
        (("file://", "/a/"), ("file", "/a")),
        (("kafka://b:9092,a:9092", "t"), ("kafka://c:9092,SSL://B:9092", "t")),
        (("kafka://b:9092,a:9092", "t"), ("kafka://a:9092", "t")),
        (("snowflake://org", '"DB"."T"'), ("snowflake://org", "db.t")),
        (("hive://store:9083", "`Db`.t"), ("hive://store:9083", "db.T")),
    ],
    ids=str,
)
def test_spellings_of_the_same_data(one, other):
    assert are_the_same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("postgres://db:5433", "a"), ("postgres://db", "a")),
        (("postgres://db", "A"), ("postgres://db", "a")),
        (("bigquery", "A"), ("bigquery", "a")),
        (("s3://lake", "A"), ("s3://lake", "a")),
        (("file", "/a"), ("file", "a")),
        (("kafka://a:9092", "T"), ("kafka://a:9092", "t")),
        (("kafka://a:9092,b:9092", "t"), ("kafka://c:9092", "t")),
        (("sqlserver://db", "a"), ("mssql://db", "a")),
        (("Shop", "a"), ("shop", "a")),
    ],
    ids=str,
)
def test_names_of_different_data(one, other):
    assert not are_the_same(one, other)
