"""The application that services/web.py mounts."""

from flask import Flask

PREFIX = "/api/v1"

api = Flask(__name__, static_folder=None)
