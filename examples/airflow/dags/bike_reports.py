"""Fills the report tables from dbt's models. With the conf `{"fail": true}`, the north's report fails."""

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.sdk import DAG


def district_report(district: str, divisor: str = "1") -> str:
    return f"""
        insert into reports.{district}
        select district, takings / {divisor} as takings
        from marts.district_takings where district = '{district}'
    """


with DAG("bike_reports", params={"fail": False}, default_args={"conn_id": "bikes", "owner": "operations"}):
    check_marts = SQLExecuteQueryOperator(task_id="check_marts", sql="select count(*) from marts.charges")
    # One task, mapped twice: both runs have the same job name, and each writes its own table.
    districts = SQLExecuteQueryOperator.partial(task_id="districts").expand(
        sql=[district_report("north", divisor="{{ 0 if params.fail else 1 }}"), district_report("south")]
    )
    city = SQLExecuteQueryOperator(
        task_id="city",
        sql="""
            insert into reports.city
            select district, takings from reports.north
            union all
            select district, takings from reports.south
        """,
    )
    best_riders = SQLExecuteQueryOperator(
        task_id="best_riders",
        sql="insert into reports.best_riders select phone, spent from marts.rider_totals where spent > 7",
    )
    check_marts >> districts >> city
    check_marts >> best_riders
