"""CPU time that --production adds, with the launcher and collection included"""
from pathlib import Path

from measure import BENCH, added_percent, build, figure, installed, run, start, traced

SQLITE = ["sqlite3", ":memory:", *[f".read {BENCH}/index.sql", "drop table t"] * 5]
MEMCACHED = ["memcached", "-u", "root", "-s", "socket", "-t", "2", "--enable-shutdown"]


def main():
    load, tool = build("memcached_load.c"), traced("--production")

    def memcached_cpu(prefix):
        Path("socket").unlink(missing_ok=True)
        client = start(load, "socket", 100_000)
        cpu = run(*prefix, *MEMCACHED).cpu
        if client.wait():
            raise RuntimeError("the load on memcached failed")
        return cpu

    if installed("sqlite3"):
        figure("SQLite", added_percent(lambda prefix: run(*prefix, *SQLITE).cpu, tool), "%", at_most=3)
    if installed("memcached"):
        figure("memcached, a million requests", added_percent(memcached_cpu, tool), "%", at_most=3)
