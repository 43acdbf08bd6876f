# Every start.sh begins here, on this machine and in a container alike. It is given:
#   LAB_DATA           a folder of its own
#   LAB_BIND           the address to listen on
#   LAB_HOST           the name by which the other services reach it
#   LAB_PORT           its port; it may also use the next two
#   LAB_JARS           where its jars are, if it is a Java program
#   LAB_USER           whom it lets in
#   LAB_PASSWORD_FILE  that user's password; if the file is empty, anyone is let in
#   LAB_CERTIFICATE    a private key and its certificate, if it is to speak TLS
set -eu
umask 077
here=$(cd "$(dirname "$0")" && pwd)
password=$(cat "$LAB_PASSWORD_FILE")
# For use between double quotes.
quoted_password=$(sed 's/[\\"]/\\&/g' "$LAB_PASSWORD_FILE")
certificate=${LAB_CERTIFICATE:-}
mkdir -p "$LAB_DATA"
cd "$LAB_DATA"
