"""The two things that run workflows: the embedded queue, and Airflow through its REST API."""
