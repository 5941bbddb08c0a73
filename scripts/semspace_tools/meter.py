"""Runs a command, and writes its seconds and its peak resident MiB to a file: `meter.py FILE COMMAND…`.

The kernel never gives a process a lower peak than that of the one that started it. So a command is started from this
small process, and not from one that holds pandas or a corpus.
"""

import resource
import subprocess
import sys
import time


def main() -> None:
    figures, *command = sys.argv[1:]
    start = time.perf_counter()
    code = subprocess.call(command)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    with open(figures, "w") as file:
        print(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10), file=file)
    sys.exit(code)


if __name__ == "__main__":
    main()
