"""The DAGs that Airflow loads."""
