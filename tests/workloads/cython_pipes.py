"""Makes cython_work.relay wait 1.5 s to read and 0.5 s to write."""

import subprocess

import cython_work

peer = subprocess.Popen("sleep 1.5; echo; sleep 0.5; cat >/dev/null", shell=True,
                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
cython_work.relay(peer.stdout.fileno(), peer.stdin.fileno(), 1 << 17)  # More than a pipe holds.
peer.communicate()
