#!/bin/sh
. "$(dirname "$0")/../prelude.sh"

{
    cat "$here/redis.conf"
    echo "bind $LAB_BIND"
    if [ -n "$certificate" ]; then
        printf '%s\n' "port 0" "tls-port $LAB_PORT" "tls-auth-clients no" \
            "tls-cert-file \"$certificate\"" "tls-key-file \"$certificate\""
    else
        echo "port $LAB_PORT"
    fi
    if [ -n "$password" ]; then
        [ "$LAB_USER" = default ] || echo "user default off"
        printf 'user %s on ">%s" ~* &* +@all\n' "$LAB_USER" "$quoted_password"
    fi
} >redis.conf
exec redis-server ./redis.conf
