"""Keeps the tests and benchmarks away from the Hive that this machine may be set up for."""

import os


def ignore_hive_site() -> None:
    """From here on, no child process sees the variables that lead skep to a site's settings."""
    for name in ["HADOOP_CONF_DIR", "HIVE_CONF_DIR", "HIVE_OPTS"]:
        os.environ.pop(name, None)
