#!/bin/sh
# One of Airflow's four services. Beside the prelude's, it is given:
#   LAB_ROLE                    api-server, scheduler, dag-processor or triggerer
#   LAB_AIRFLOW_HOME            the folder that all four share, for the tasks' logs
#   LAB_DATABASE                PostgreSQL's HOST:PORT
#   LAB_DATABASE_PASSWORD_FILE  its password, of letters and digits, from which Airflow's keys are made too
# LAB_HOST and LAB_PORT are the API server's. Tasks get the VASTREAM_ variables.
. "$(dirname "$0")/../prelude.sh"

key() { python -c "import base64, hmac, sys; print(base64.urlsafe_b64encode(hmac.digest(sys.stdin.buffer.read(), b'$1', '$2')).decode())" <"$LAB_DATABASE_PASSWORD_FILE"; }
login="$LAB_USER:$(cat "$LAB_DATABASE_PASSWORD_FILE")"

set -a
. "$here/settings.env"
# A process's title would else be written over its variables, by which `vastream lab down` knows it.
SPT_NOENV=1
AIRFLOW_HOME=$LAB_AIRFLOW_HOME
AIRFLOW__CORE__DAGS_FOLDER=$VASTREAM_WORKSPACE/dags
AIRFLOW__CORE__EXECUTION_API_SERVER_URL=http://$LAB_HOST:$LAB_PORT/execution/
AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=$LAB_USER:admin
AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=$AIRFLOW_HOME/passwords.json
AIRFLOW__CORE__FERNET_KEY=$(key fernet sha256)
AIRFLOW__API__SECRET_KEY=$(key api sha256)
AIRFLOW__API_AUTH__JWT_SECRET=$(key jwt sha512)
AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=postgresql+psycopg://$login@$LAB_DATABASE/airflow_$VASTREAM_PROFILE
# The scheduler's level is also its tasks'. The others would log every request and every parse.
[ "$LAB_ROLE" = scheduler ] || AIRFLOW__LOGGING__LOGGING_LEVEL=WARNING
set +a

case $LAB_ROLE in
api-server)
    printf '{"%s": "%s"}\n' "$LAB_USER" "$quoted_password" >"$AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE"
    airflow db migrate
    exec airflow api-server --host "$LAB_BIND" --port "$LAB_PORT"
    ;;
dag-processor) exec airflow dag-processor ;;
# Their log servers would listen on every address. The API server reads the shared folder.
*) exec airflow "$LAB_ROLE" --skip-serve-logs ;;
esac
