"""The manual's pipeline and DAG, as they are written there."""

import subprocess
import sys

from tests.manual.following import blocks

_FILES = {each.file: each.text for page in ("own-workflows", "airflow") for each in blocks(f"docs/{page}.md")}
PIPELINE, DAG = _FILES["pipelines/traffic.py"], _FILES["dags/weekly_tuning.py"]


def add_traffic(workspace):
    (workspace / "pipelines/traffic.py").write_text(PIPELINE)
    with (workspace / "visits.csv").open("w") as visits:
        subprocess.run([sys.executable, "-c", _FILES["visits.py"]], stdout=visits, check=True)
