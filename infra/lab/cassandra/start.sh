#!/bin/sh
# One node. `vastream lab prepare` makes LAB_USER, and shuts the default user out.
. "$(dirname "$0")/../prelude.sh"

cat "$here/cassandra.yaml" - >cassandra.yaml <<END
rpc_address: $LAB_BIND
broadcast_rpc_address: $LAB_HOST
native_transport_port: $LAB_PORT
storage_port: $((LAB_PORT + 1))
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{seeds: "127.0.0.1:$((LAB_PORT + 1))"}]
authenticator: $([ -n "$password" ] && echo PasswordAuthenticator || echo AllowAllAuthenticator)
END
[ -z "$certificate" ] || cat >>cassandra.yaml <<END
client_encryption_options:
  enabled: true
  keystore: "$certificate"
  truststore: "$certificate"
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
END

mkdir -p triggers
exec java "@$here/jvm.options" -javaagent:"$(ls "$LAB_JARS"/jamm-*.jar)" -Dlogback.configurationFile="$here/logback.xml" \
    -cp ".:$LAB_JARS/*" org.apache.cassandra.service.CassandraDaemon
