#!/bin/sh
# Gives each server a random password in a folder, once. Each image runs as another user, and all must read them.
set -eu
for server in kafka redis cassandra influxdb spark postgres airflow web; do
    [ -s "$1/$server" ] && continue
    od -An -N24 -tx1 /dev/urandom | tr -d ' \n' >"$1/$server.new"
    chmod 444 "$1/$server.new"
    mv "$1/$server.new" "$1/$server"
done
