#!/bin/sh
# One process as broker and controller. LAB_PORT is for this machine, and two above it for other services.
. "$(dirname "$0")/../prelude.sh"

protocol=${password:+SASL_}$([ -n "$certificate" ] && echo SSL || echo PLAINTEXT)
controller=127.0.0.1:$((LAB_PORT + 1))
export LAB_LOGIN="org.apache.kafka.common.security.plain.PlainLoginModule required
    username=\"$LAB_USER\" password=\"$quoted_password\" \"user_$LAB_USER\"=\"$quoted_password\";"
cat "$here/server.properties" - >server.properties <<END
listeners=OUTSIDE://$LAB_BIND:$LAB_PORT,INSIDE://$LAB_BIND:$((LAB_PORT + 2)),CONTROLLER://$controller
advertised.listeners=OUTSIDE://127.0.0.1:$LAB_PORT,INSIDE://$LAB_HOST:$((LAB_PORT + 2))
listener.security.protocol.map=OUTSIDE:$protocol,INSIDE:$protocol,CONTROLLER:PLAINTEXT
controller.quorum.voters=1@$controller
${certificate:+ssl.keystore.location=$certificate}
${certificate:+ssl.truststore.location=$certificate}
END

run() { exec java -Xmx512m -XX:+UseSerialGC -Dlog4j2.configurationFile="$here/log4j2.properties" -cp "$LAB_JARS/*" "$@"; }
[ -f topics/meta.properties ] || (run kafka.tools.StorageTool format -c server.properties -t dmFzdHJlYW0ta2Fma2EtMQ)
run kafka.Kafka server.properties
