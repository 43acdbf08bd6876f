#!/bin/sh
# A standalone master, or with LAB_MASTER one of its workers. Executors use the Python that is on PATH.
. "$(dirname "$0")/../prelude.sh"

cp "$here/log4j2.properties" "$here/spark-defaults.conf" .
if [ -n "$password" ]; then
    printf 'spark.authenticate true\nspark.network.crypto.enabled true\nspark.authenticate.secret %s\n' \
        "$(sed 's/\\/&&/g' "$LAB_PASSWORD_FILE")" >>spark-defaults.conf
fi
SPARK_HOME=$(find_spark_home.py)
export SPARK_HOME SPARK_CONF_DIR="$PWD" SPARK_LOCAL_DIRS="$PWD" SPARK_DAEMON_MEMORY=256m SPARK_LOCAL_IP="$LAB_HOST"
run() { exec "$SPARK_HOME/bin/spark-class" "$@" --host "$LAB_HOST" --port "$LAB_PORT" --webui-port $((LAB_PORT + 1)); }

[ -n "${LAB_MASTER:-}" ] || run org.apache.spark.deploy.master.Master
# More is offered than one application takes, so that a replay can run beside the stream worker.
run org.apache.spark.deploy.worker.Worker "spark://$LAB_MASTER" --cores 4 --memory 4g --work-dir "$PWD/work"
