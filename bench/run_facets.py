"""Run facets of the kinds and sizes that Spark, Airflow and dbt send. `@name@` is filled in for each run."""

from typing import Any

Facets = dict[str, dict[str, Any]]


def run_facets(integration: str, job: str, parent: str) -> Facets:
    """Each facet's own fields, by its name."""
    version, facets = _TOOLS[integration]
    engine = {"name": integration.lower(), "version": version, "openlineageAdapterVersion": "1.40.0"}
    return {"processing_engine": engine, **facets(job.removeprefix(f"{parent}."), parent)}


def _spark(_step: str, application: str) -> Facets:
    return {
        "spark_properties": {
            "properties": {"spark.master": "yarn", "spark.app.name": application},
        },
        "spark_applicationDetails": {
            "master": "yarn",
            "appName": application,
            "applicationId": "application_@parent@",
            "deployMode": "cluster",
            "driverHost": "node-17.spark.example",
            "userName": "etl",
            "uiWebUrl": "http://node-17.spark.example:4040",
            "historyUrl": "https://history.spark.example/history/application_@parent@",
        },
        "spark_jobDetails": {"jobId": "@count@", "jobDescription": "Load the partition of @started@"},
        "environment-properties": {"environment-properties": {"cluster": "batch", "queue": "nightly"}},
    }


def _airflow(task: str, dag: str) -> Facets:
    run_id = "scheduled__@scheduled@"
    tags = [{"key": tag, "value": tag, "source": "AIRFLOW"} for tag in ("warehouse", "nightly")]
    return {
        "airflow": {
            "dag": {
                "dag_id": dag,
                "description": "Builds the tables of one layer of the warehouse",
                "fileloc": f"/opt/airflow/dags/{dag}.py",
                "owner": "data-platform",
                "start_date": "2024-01-01T00:00:00+00:00",
                "tags": "['warehouse', 'nightly']",
                "timetable": {"expression": "0 * * * *", "timezone": "UTC"},
            },
            "dagRun": {
                "conf": {},
                "dag_id": dag,
                "run_id": run_id,
                "run_type": "scheduled",
                **dict.fromkeys(
                    ("data_interval_start", "data_interval_end", "logical_date", "run_after", "start_date"),
                    "@scheduled@",
                ),
            },
            "task": {
                "task_id": task,
                "operator_class": "SQLExecuteQueryOperator",
                "operator_class_path": "airflow.providers.common.sql.operators.sql.SQLExecuteQueryOperator",
                "owner": "data-platform",
                "depends_on_past": False,
                "wait_for_downstream": False,
                "ignore_first_depends_on_past": False,
                "is_setup": False,
                "is_teardown": False,
                "mapped": False,
                "executor_config": {},
                "inlets": "[]",
                "outlets": "[]",
                "upstream_task_ids": "['wait_for_sources']",
                "downstream_task_ids": "['publish']",
                "priority_weight": 1,
                "queue": "default",
                "retries": 2,
                "retry_exponential_backoff": False,
                "trigger_rule": "all_success",
                "weight_rule": "downstream",
            },
            "taskInstance": {
                "try_number": 1,
                "pool": "default_pool",
                "queued_dttm": "@started@",
                "log_url": f"https://airflow.example/dags/{dag}/runs/{run_id}/tasks/{task}?try_number=1",
            },
            "taskUuid": "@run@",
        },
        "tags": {"tags": tags},
    }


def _dbt(_model: str, project: str) -> Facets:
    return {
        "dbt_version": {"version": _TOOLS["DBT"][0]},
        "dbt_run": {
            "invocation_id": "@parent@",
            "project_name": project,
            "project_version": "1.0.0",
            "profile_name": "warehouse",
            "dbt_runtime": "core",
        },
        "tags": {"tags": [{"key": "nightly", "value": "true", "source": "DBT"}]},
    }


_TOOLS = {"SPARK": ("3.5.4", _spark), "AIRFLOW": ("3.0.2", _airflow), "DBT": ("1.9.4", _dbt)}
