#!/bin/sh
# The browser tests need Chromium. Install it where that takes no password; elsewhere they skip, or fail in CI.
for name in chromium chromium-browser google-chrome; do
    command -v "$name" >/dev/null && exit 0
done
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
else
    echo "Chromium is not on PATH. Install it to run the browser tests." >&2
fi
