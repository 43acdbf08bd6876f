"""How the system itself is doing, for the System page and Prometheus."""
