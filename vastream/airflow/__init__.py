"""vastream in Airflow DAGs. It needs Airflow and the standard library alone: all work is done by commands."""

from vastream.airflow.dags import broken_pipelines, workflow_dags, workflow_group
from vastream.airflow.operators import VastreamOperator

__all__ = ["VastreamOperator", "broken_pipelines", "workflow_dags", "workflow_group"]
