"""Runs the cells of a JSON list on stdin in a new Jupyter kernel, and prints their outputs.

A cell that prints "interrupt me" is interrupted.
"""

import json
import sys

from jupyter_client import KernelManager


def run(cell):
    outputs = {}

    def receive(message):
        content = message["content"]
        if message["msg_type"] == "stream":
            outputs[content["name"]] = outputs.get(content["name"], "") + content["text"]
            if "interrupt me" in content["text"]:
                manager.interrupt_kernel()
        elif message["msg_type"] == "error":
            outputs["error"] = content["ename"]
        elif "data" in content:
            outputs[message["msg_type"]] = content["data"]

    client.execute_interactive(cell, output_hook=receive, stop_on_error=False, timeout=500)
    return outputs


cells = json.load(sys.stdin)
manager = KernelManager(transport="ipc")
manager.start_kernel(stdout=sys.stderr)
client = manager.client()
client.start_channels()
client.wait_for_ready(timeout=500)
json.dump([run(cell) for cell in cells], sys.stdout)
manager.shutdown_kernel(now=True)
