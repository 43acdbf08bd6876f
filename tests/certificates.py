"""A certificate for 127.0.0.1, which vouches for itself."""

import ssl
import subprocess


def make_certificate(folder):
    """Writes key.pem and ca.pem. Gives the second, and a server's context."""
    key, public = folder / "key.pem", folder / "ca.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-keyout", key, "-out", public], check=True, capture_output=True, timeout=60
    )
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(public, key)
    return public, context
