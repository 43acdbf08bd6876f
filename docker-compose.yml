# The lab in containers: `docker compose up`, then open http://127.0.0.1:8050. docs/lab.md has more.
# Each server runs the start.sh that `vastream lab up` runs.
name: vastream

x-secrets: &secrets {type: volume, source: secrets, target: /secrets, read_only: true, volume: {nocopy: true}}
x-scripts: &scripts {type: bind, source: ./infra/lab, target: /lab, read_only: true}

x-listening: &listening
  test: [CMD, bash, -c, "exec 3</dev/tcp/$${LAB_HOST}/$${LAB_PORT}"]
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 3m

x-server: &server
  init: true
  restart: unless-stopped
  healthcheck: *listening
  depends_on:
    secrets: {condition: service_completed_successfully}

x-server-variables: &server-variables
  LAB_BIND: 0.0.0.0
  LAB_USER: vastream

x-image: &image
  build: {context: ., dockerfile: infra/Dockerfile}
  user: vastream
  init: true

x-vastream: &vastream
  <<: *image
  restart: unless-stopped
  volumes: [*secrets]
  depends_on:
    prepare: {condition: service_completed_successfully}
    spark: {condition: service_healthy}
  environment: &vastream-variables
    VASTREAM_PROFILE: lab
    VASTREAM_KAFKA_ADDRESS: kafka:9094
    VASTREAM_KAFKA_PASSWORD_FILE: /secrets/kafka
    VASTREAM_REDIS_ADDRESS: redis:6379
    VASTREAM_REDIS_PASSWORD_FILE: /secrets/redis
    VASTREAM_CASSANDRA_ADDRESS: cassandra:9042
    VASTREAM_CASSANDRA_PASSWORD_FILE: /secrets/cassandra
    VASTREAM_INFLUXDB_ADDRESS: influxdb:8086
    VASTREAM_INFLUXDB_PASSWORD_FILE: /secrets/influxdb
    VASTREAM_SPARK_ADDRESS: spark:7077
    VASTREAM_SPARK_PASSWORD_FILE: /secrets/spark
    VASTREAM_SPARK_CORES: "2"
    VASTREAM_AIRFLOW_ADDRESS: airflow:8080
    VASTREAM_AIRFLOW_PASSWORD_FILE: /secrets/airflow

x-airflow: &airflow
  <<: [*image, *server]
  entrypoint: [sh, /lab/airflow/start.sh]
  volumes: [*scripts, *secrets, "airflow:/airflow"]
  depends_on:
    airflow: {condition: service_healthy}
    prepare: {condition: service_completed_successfully}
  # The API server knows whether each of the others has been heard from.
  healthcheck:
    <<: *listening
    test:
      - CMD
      - python
      - -c
      - >-
        import json, os, urllib.request as web; at = os.environ;
        found = json.load(web.urlopen(f"http://{at['LAB_HOST']}:{at['LAB_PORT']}/api/v2/monitor/health"));
        exit(found.get(at["LAB_ROLE"].replace("-", "_"), found["metadatabase"])["status"] != "healthy")

x-airflow-variables: &airflow-variables
  <<: [*server-variables, *vastream-variables]
  LAB_DATA: /airflow
  LAB_HOST: airflow
  LAB_PORT: "8080"
  LAB_PASSWORD_FILE: /secrets/airflow
  LAB_AIRFLOW_HOME: /airflow
  LAB_DATABASE: postgres:5432
  LAB_DATABASE_PASSWORD_FILE: /secrets/postgres
  VASTREAM_HOME: /home/vastream/data
  VASTREAM_WORKSPACE: /home/vastream
  VASTREAM_PYTHON: /opt/venv/bin/python

x-spark: &spark
  <<: [*image, *server]
  entrypoint: [sh, /lab/spark/start.sh]
  volumes: [*scripts, *secrets]

x-spark-variables: &spark-variables
  <<: *server-variables
  LAB_DATA: /home/vastream/spark
  LAB_PORT: "7077"
  LAB_PASSWORD_FILE: /secrets/spark
  LAB_MASTER: spark:7077

services:
  secrets:
    <<: *image
    entrypoint: [sh, /lab/make-passwords.sh, /secrets]
    volumes: [*scripts, "secrets:/secrets"]

  kafka:
    <<: *server
    image: apache/kafka:4.4.0
    user: appuser
    entrypoint: [sh, /lab/kafka/start.sh]
    volumes: [*scripts, *secrets, "kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    environment:
      <<: *server-variables
      LAB_DATA: /var/lib/kafka/data
      LAB_HOST: kafka
      LAB_PORT: "9092"
      LAB_JARS: /opt/kafka/libs
      LAB_PASSWORD_FILE: /secrets/kafka

  redis:
    <<: *server
    image: redis:7.0.15
    user: redis
    entrypoint: [sh, /lab/redis/start.sh]
    volumes: [*scripts, *secrets, "redis:/data"]
    environment:
      <<: *server-variables
      LAB_DATA: /data
      LAB_HOST: redis
      LAB_PORT: "6379"
      LAB_PASSWORD_FILE: /secrets/redis

  cassandra:
    <<: *server
    image: cassandra:5.0.9
    user: cassandra
    entrypoint: [sh, /lab/cassandra/start.sh]
    volumes: [*scripts, *secrets, "cassandra:/var/lib/cassandra"]
    stop_grace_period: 1m
    environment:
      <<: *server-variables
      LAB_DATA: /var/lib/cassandra
      LAB_HOST: cassandra
      LAB_PORT: "9042"
      LAB_JARS: /opt/cassandra/lib
      LAB_PASSWORD_FILE: /secrets/cassandra

  influxdb:
    <<: *server
    image: influxdb:1.12.4
    user: influxdb
    entrypoint: [sh, /lab/influxdb/start.sh]
    volumes: [*scripts, *secrets, "influxdb:/var/lib/influxdb"]
    ports: ["127.0.0.1:8086:8086"]
    environment:
      <<: *server-variables
      LAB_DATA: /var/lib/influxdb
      LAB_HOST: influxdb
      LAB_PORT: "8086"
      LAB_PASSWORD_FILE: /secrets/influxdb

  # Executors need vastream and its Python, so Spark runs from this project's image, which has pyspark.
  spark:
    <<: *spark
    environment: {<<: *spark-variables, LAB_HOST: spark, LAB_MASTER: ""}

  spark-worker-1:
    <<: *spark
    environment: {<<: *spark-variables, LAB_HOST: spark-worker-1}

  spark-worker-2:
    <<: *spark
    environment: {<<: *spark-variables, LAB_HOST: spark-worker-2}

  postgres:
    <<: *server
    image: postgres:15.14
    user: postgres
    entrypoint: [sh, /lab/postgres/start.sh]
    volumes: [*scripts, *secrets, "postgres:/var/lib/postgresql/data"]
    stop_signal: SIGINT
    environment:
      <<: *server-variables
      LAB_DATA: /var/lib/postgresql/data
      LAB_HOST: postgres
      LAB_PORT: "5432"
      LAB_PASSWORD_FILE: /secrets/postgres

  # Sign in as vastream, with the password from: docker compose exec airflow cat /secrets/airflow
  airflow:
    <<: *airflow
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
    environment: {<<: *airflow-variables, LAB_ROLE: api-server}

  airflow-scheduler:
    <<: *airflow
    environment: {<<: *airflow-variables, LAB_ROLE: scheduler}

  airflow-dag-processor:
    <<: *airflow
    environment: {<<: *airflow-variables, LAB_ROLE: dag-processor}

  airflow-triggerer:
    <<: *airflow
    environment: {<<: *airflow-variables, LAB_ROLE: triggerer}

  prepare:
    <<: *vastream
    command: [vastream, lab, prepare, --new]
    restart: "no"
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
      cassandra: {condition: service_healthy}
      influxdb: {condition: service_healthy}

  # Simulated posts and gauges. It comes to rest after two hours, to spare the disk.
  ingest:
    <<: *vastream
    command: [python, -m, services.ingest, events, rivers]
    restart: on-failure

  # Each stream has one at work, and the other ready to take over.
  worker:
    <<: *vastream
    command: [vastream, worker]
    deploy: {replicas: 2}
    stop_grace_period: 1m
    # Whether it can reach and log in to every server. A stream that is stuck says so on its page.
    healthcheck: {test: [CMD, vastream, doctor], interval: 2m, timeout: 1m, start_period: 1m}

  # Sign in as admin, with the password from: docker compose exec web cat /secrets/web
  web:
    <<: *vastream
    command: [vastream, serve, --no-worker, --host, 0.0.0.0]
    ports: ["127.0.0.1:8050:8050"]
    # Its home holds the users, feeds and alerts.
    volumes: [*secrets, "web:/home/vastream/data"]
    environment:
      <<: *vastream-variables
      VASTREAM_HOME: /home/vastream/data
      VASTREAM_WEB_URL: http://127.0.0.1:8050
      VASTREAM_WEB_ADMIN_PASSWORD_FILE: /secrets/web
    healthcheck:
      <<: *listening
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8050/health')"]

volumes:
  secrets:
  kafka:
  redis:
  cassandra:
  influxdb:
  postgres:
  airflow:
  web:
