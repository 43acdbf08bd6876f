"""Shows a broken pipeline as a DAG import error in Airflow. The other pipelines keep their DAGs."""

from vastream.airflow import broken_pipelines

if problems := broken_pipelines():
    raise ImportError("\n".join(["These pipelines have no DAGs until they are mended:", *problems]))
