"""What a process used. Standard library only."""

import subprocess
import sys
import time
from typing import NamedTuple

# A child starts with its parent's peak of memory, so a small process stands between.
BETWEEN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(command: list[str]) -> Usage:
    start = time.perf_counter()
    cpu_seconds, kilobytes = subprocess.check_output([sys.executable, "-S", "-c", BETWEEN, *command]).split()
    return Usage(time.perf_counter() - start, float(cpu_seconds), int(kilobytes) / 1024)
