"""Runs the servers on this machine, without Docker, from the files in infra/lab."""
