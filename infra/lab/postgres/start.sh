#!/bin/sh
# Airflow's own databases: one for each profile, since the runs of one are not about the other's streams.
# PostgreSQL does not run as root. Where there is no other user, a user namespace gives it one.
[ "$(id -u)" != 0 ] || exec unshare --user --map-user=1000 --map-group=1000 sh "$0"
. "$(dirname "$0")/../prelude.sh"

if [ ! -d cluster ]; then
    rm -rf new
    initdb -D new -U "$LAB_USER" --pwfile "$LAB_PASSWORD_FILE" -A scram-sha-256 -E UTF8 --locale C
    printf 'CREATE DATABASE airflow_%s\n' laptop lab | postgres --single -D new postgres >/dev/null
    echo "host all all all scram-sha-256" >new/pg_hba.conf
    mv new cluster
fi
exec postgres -D cluster -h "$LAB_BIND" -p "$LAB_PORT" -k "" -c shared_buffers=64MB
