#!/bin/sh
# `vastream lab prepare` makes LAB_USER. Until then, a server that wants a login lets nobody read or write.
. "$(dirname "$0")/../prelude.sh"

export INFLUXDB_HTTP_BIND_ADDRESS="$LAB_BIND:$LAB_PORT" INFLUXDB_BIND_ADDRESS="127.0.0.1:$((LAB_PORT + 1))"
[ -z "$password" ] || export INFLUXDB_HTTP_AUTH_ENABLED=true
[ -z "$certificate" ] || export INFLUXDB_HTTP_HTTPS_ENABLED=true INFLUXDB_HTTP_HTTPS_CERTIFICATE="$certificate"
exec influxd run -config "$here/influxdb.conf"
