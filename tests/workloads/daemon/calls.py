"""Calls on the test's hotlined as no `hotline` would make them, for scripts to import."""

import os
import socket
import struct


def header(size):
    return struct.pack("II", 0x484f5401, size)


def call(message=b"", user=None):
    """Only root can choose the user."""
    connection = socket.socket(socket.AF_UNIX)
    if user:
        os.seteuid(user)
    connection.connect(os.environ["HOTLINE_SOCKET"])
    os.seteuid(os.getuid())
    if message:
        connection.send(message)
    return connection


def record(user):
    """Begins a recording of nothing. Returns its connection, and the start of the answer."""
    request = struct.pack("=BI9sII4s???", 5, 9, b"cpu-clock", 19, 4, b"perf", False, False, False)
    connection = call(header(len(request)) + request, user)
    return connection, connection.recv(999)
