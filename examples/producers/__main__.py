"""Runs the Spark, dbt and Airflow examples against a stack of their own, and checks wakeline's answers."""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from examples.producers import checks, trials
from examples.producers.answers import Answers, WrongAnswerError
from examples.producers.installs import programs_of, spark_jars
from examples.producers.pipelines import Pipelines, http_transport, kafka_transport
from examples.producers.postgres import running_postgres
from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.plan import Options
from wakeline_tools.stack.signals import endings_as_interrupts
from wakeline_tools.terminal import announce


def run_and_check(pipelines: Pipelines, answers: Answers) -> bool:
    results: list[bool] = []

    def check(*wanted: Callable[[Answers], None]) -> None:
        answers.wait_for_worker()
        for each in wanted:
            try:
                each(answers)
            except WrongAnswerError as error:
                print(f"WRONG  {each.__doc__}\n       {error}", flush=True)
                results.append(False)
            else:
                print(f"ok     {each.__doc__}", flush=True)
                results.append(True)

    pipelines.spark("2025-06-01")
    pipelines.dbt()
    pipelines.airflow()
    check(checks.nothing_failed, checks.fare_is_traced, checks.phone_is_traced)
    check(checks.fare_has_impact, checks.personal_data_is_exposed, *trials.without_catalog(pipelines))

    pipelines.spark("2025-06-02", fail=True)
    check(checks.spark_write_failed)
    pipelines.airflow(fail=True)
    check(checks.mapped_task_failed)
    pipelines.dbt(fail=True, structured_logs=True)
    check(checks.dbt_test_failed)
    pipelines.dbt_catalog()
    pipelines.dbt()
    check(checks.dbt_test_recovered, *trials.with_catalog(pipelines))
    pipelines.dbt(fail=True)
    check(
        checks.dbt_test_failed,
        checks.only_real_tables,
        checks.fare_is_traced,
        checks.phone_is_traced,
        checks.hive_tables_are_merged,
        checks.tasks_are_ordered,
        checks.no_column_was_deleted,
        checks.every_event_was_processed,
    )
    print(f"{sum(results)} of {len(results)} checks passed, on {answers.get('events')['total']} events.")
    return all(results)


def run_with_servers(folder: Path, *, http: bool) -> bool:
    for tool in ("spark", "dbt", "airflow"):
        programs_of(tool)
    spark_jars()
    stack = Stack(folder / "stack")
    try:
        settings = stack.up(Options(api_port=0, kafka=not http))
        assert settings.token is not None
        token = settings.token.get_secret_value()
        if http:
            transport = http_transport(settings.url, token)
        else:
            transport = kafka_transport(settings.kafka_bootstrap, settings.kafka_topics[0])
        with running_postgres() as port:
            return run_and_check(Pipelines(folder, port, transport), Answers(settings, token))
    finally:
        stack.down()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.producers", description=__doc__)
    parser.add_argument("--http", action="store_true", help="send over HTTP instead of Kafka")
    parser.add_argument("--keep", action="store_true", help="keep the logs and the data even if all passes")
    arguments = parser.parse_args()
    # The checks hold for a stack with default settings.
    for name in [name for name in os.environ if name.startswith("WAKELINE_")]:
        del os.environ[name]
    folder = Path(tempfile.mkdtemp(prefix="wakeline-producers-"))
    passed = False
    try:
        with endings_as_interrupts():
            passed = run_with_servers(folder, http=arguments.http)
    except WakelineError as error:
        announce(str(error))
    except KeyboardInterrupt:
        announce("Interrupted.")
    if passed and not arguments.keep:
        shutil.rmtree(folder)
    else:
        announce(f"The logs are in {folder}. To look at the data: wakeline up --port 0 --dir {folder}/stack")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
