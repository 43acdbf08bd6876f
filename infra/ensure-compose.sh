#!/bin/sh
# One test reads docker-compose.yml with Compose itself, which needs no Docker engine for that.
command -v docker-compose >/dev/null || docker compose version >/dev/null 2>&1 || [ -d .tools/compose ] && exit 0
if command -v micromamba >/dev/null; then
    micromamba create -qy -p "$PWD/.tools/compose" --override-channels -c conda-forge docker-compose
else
    echo "Docker Compose is not on PATH. Install it to test docker-compose.yml." >&2
fi
