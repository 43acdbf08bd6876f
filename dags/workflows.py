"""The Airflow DAGs: inspect, explain and refine for each file in pipelines/, and rollback and maintenance."""

from vastream.airflow import workflow_dags

globals().update(workflow_dags())
