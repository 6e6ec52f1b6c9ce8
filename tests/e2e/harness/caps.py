"""The caps under which tests with the `limit` mark run Hotline. Unit tests have the same."""

MEMORY_BYTES = 512 << 20  # Heap and threads' stacks.
CPU_SECONDS = 20

# Goes before a command. These are soft limits, so a worker of the daemon can set its own.
CAPS = ["prlimit", f"--data={MEMORY_BYTES}:", f"--cpu={CPU_SECONDS}:"]
