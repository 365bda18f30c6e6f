"""CPU time that --production adds, with the launcher and collection included"""
import shutil
from pathlib import Path
from statistics import median

from measure import BENCH, OUT, ROUNDS, build, figure, installed, run, start, traced

SQLITE = ["sqlite3", ":memory:", *[f".read {BENCH}/index.sql", "drop table t"] * 5]
MEMCACHED = ["memcached", "-u", "root", "-s", "socket", "-t", "2", "--enable-shutdown"]


def added_percent(cpu_of):
    """The median over pairs of neighbouring runs: the difference is smaller than the machine's drift."""
    ratios = []
    for turn in range(3 * ROUNDS):
        shutil.rmtree(OUT, ignore_errors=True)
        tools = ([], traced("--production"))
        cpu = {bool(tool): cpu_of(tool) for tool in (tools if turn % 2 else reversed(tools))}
        ratios.append(cpu[True] / cpu[False])
    return 100 * (median(ratios) - 1)


def main():
    load = build("memcached_load.c")

    def memcached_cpu(tool):
        Path("socket").unlink(missing_ok=True)
        client = start(load, "socket", 100_000)
        cpu = run(*tool, *MEMCACHED).cpu
        if client.wait():
            raise RuntimeError("the load on memcached failed")
        return cpu

    if installed("sqlite3"):
        figure("SQLite", added_percent(lambda tool: run(*tool, *SQLITE).cpu), "%", at_most=3)
    if installed("memcached"):
        figure("memcached, a million requests", added_percent(memcached_cpu), "%", at_most=3)
