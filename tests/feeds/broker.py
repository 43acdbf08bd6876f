"""Mosquitto on a loopback port."""

import getpass
import os
import shutil
import socket
import subprocess

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.feeds.serving import PATIENCE, until


def _program(name):
    if found := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")


class Broker:
    """With a `password`, it lets in only the user ana. Its sessions outlast a restart."""

    def __init__(self, folder, password=None):
        self._folder, self._password = folder, password
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"mqtt://{'ana@' if password else ''}127.0.0.1:{self._port}"
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {folder}/"]
        lines += [f"listener {self._port} 127.0.0.1", f"allow_anonymous {'false' if password else 'true'}"]
        if password:
            command = [_program("mosquitto_passwd"), "-b", "-c", folder / "passwords", "ana", password]
            subprocess.run(command, check=True, timeout=PATIENCE, capture_output=True)
            lines.append(f"password_file {folder}/passwords")
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def publish(self, *messages, retain=False):
        """Each is a topic and a payload."""
        client = Client(CallbackAPIVersion.VERSION2)
        if self._password:
            client.username_pw_set("ana", self._password)
        client.connect("127.0.0.1", self._port)

        def wait(condition):
            until(lambda: (client.loop_read(), client.loop_write()) and condition(), pause=0.001)

        wait(client.is_connected)
        for topic, payload in messages:
            wait(client.publish(topic, payload, 1, retain).is_published)
        client.disconnect()

    def start(self):
        command = [_program("mosquitto"), "-c", self._folder / "mosquitto.conf"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        until(self._listens)

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def _listens(self):
        assert self.process.poll() is None, "mosquitto has ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait(PATIENCE)
