"""Prices one day's bicycle trips, keeps them in Hive tables, and loads them into PostgreSQL."""

import argparse
import csv
import os
from datetime import date
from pathlib import Path

from pyspark.sql import SparkSession, functions

FARE_PER_MINUTE = 0.25
POSTGRES = {
    "url": f"jdbc:postgresql://127.0.0.1:{os.environ.get('PGPORT', '5432')}/bikes",
    "user": "bikes",
    "driver": "org.postgresql.Driver",
}


def write_dock_log(day: date) -> Path:
    """Stands in for the docks, which would upload a folder each day."""
    folder = Path("docks", f"day={day}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows((day.toordinal() * 100 + n, n % 4 + 1, 5 + n) for n in range(12))
    return folder


def price_trips(spark: SparkSession, day: date, dock_log: Path) -> None:
    spark.sql("create database if not exists fleet")
    riders = spark.read.format("jdbc").options(dbtable="app.riders", **POSTGRES).load()
    riders.write.saveAsTable("fleet.riders", mode="overwrite")

    spark.read.csv(str(dock_log), schema="trip_id int, rider_id int, minutes int").createTempView("docked")
    spark.sql("""
        create table if not exists fleet.trips
        (trip_id int, rider_id int, district string, fare double, day string)
        using parquet partitioned by (day)
    """)
    spark.sql(f"""
        insert overwrite fleet.trips partition (day = '{day}')
        select trip_id, rider_id, district, minutes * {FARE_PER_MINUTE} as fare
        from docked join fleet.riders using (rider_id)
    """)


def load_postgres(spark: SparkSession) -> None:
    # Truncated and not dropped, because a view of dbt's depends on it.
    writer = spark.table("fleet.trips").write.format("jdbc")
    writer.options(dbtable="loaded.trips", truncate="true", **POSTGRES).save(mode="overwrite")


def write_receipts(spark: SparkSession, *, fail: bool) -> None:
    fare = functions.col("fare")
    highest = 1 if fail else 100
    checked = functions.when(fare <= highest, fare).otherwise(functions.raise_error("fare over the limit"))
    receipts = spark.table("fleet.trips").select("trip_id", checked.alias("charged"))
    receipts.write.json(str(Path("receipts").absolute()), mode="overwrite")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--fail", action="store_true", help="throw while writing the receipts")
    arguments = parser.parse_args()
    spark = SparkSession.builder.appName("price_trips").enableHiveSupport().getOrCreate()
    price_trips(spark, arguments.day, write_dock_log(arguments.day))
    load_postgres(spark)
    write_receipts(spark, fail=arguments.fail)
    spark.stop()


if __name__ == "__main__":
    main()
