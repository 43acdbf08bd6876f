#!/bin/sh
# Installs the programs that some tests need, where that takes no password. Elsewhere they skip, or fail in CI.
PATH="$PATH:/usr/sbin"

has() {
    for name; do command -v "$name" >/dev/null && return; done
    return 1
}

from_debian() {
    [ "$(id -u)" = 0 ] && has apt-get && apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >/dev/null
}

from_conda_forge() {
    has micromamba && micromamba create -qy -p "$2" --override-channels -c conda-forge "$1"
}

has chromium chromium-browser google-chrome || from_debian chromium ||
    echo "Chromium is not on PATH. Install it to run the browser tests." >&2
has mosquitto || from_debian mosquitto ||
    echo "Mosquitto is not on PATH. Install it to run the MQTT tests." >&2
# One test reads docker-compose.yml with Compose itself, which needs no Docker engine for that.
has docker-compose || docker compose version >/dev/null 2>&1 || [ -d .tools/compose ] ||
    from_conda_forge docker-compose "$PWD/.tools/compose" ||
    echo "Docker Compose is not on PATH. Install it to test docker-compose.yml." >&2
