#!/bin/sh
# The MQTT tests need a broker. Install it where that takes no password; elsewhere they skip, or fail in CI.
PATH="$PATH:/usr/sbin"
command -v mosquitto >/dev/null && exit 0
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq mosquitto >/dev/null
else
    echo "Mosquitto is not on PATH. Install it to run the MQTT tests." >&2
fi
