"""`make producers`: real Spark, dbt and Airflow against a stack, and checks of the answers."""
