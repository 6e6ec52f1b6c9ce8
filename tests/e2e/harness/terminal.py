"""A real terminal: tmux, on a socket of its own."""

import re
import shlex
import time

from .machine import program


class Terminal:
    def __init__(self, workspace, command):
        self.workspace = workspace
        script = f"{shlex.join(map(str, command))}; echo status $?; stty -a; read line"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "110", "-y", "30",
                  "sh", "-c", script)

    def tmux(self, *words):
        return self.workspace.run(program("tmux"), "-S", self.workspace / "tmux", *words)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def await_screen(self, pattern, without="(?!)"):
        deadline = time.monotonic() + 60
        while not re.search(pattern, screen := self.screen(), re.M) or re.search(without, screen):
            assert time.monotonic() < deadline, f"{pattern} did not appear:\n{screen}"
            time.sleep(0.1)
        return screen
