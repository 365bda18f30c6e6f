"""CPU time that --production adds, with the launcher and collection included

The machine's speed drifts by more than that, so the traced and the untraced program run at the same time.
"""
import os
import shutil
import subprocess
from pathlib import Path
from statistics import median

from measure import BENCH, OUT, ROUNDS, build, figure, installed, start, traced

TOOLS = {"bare": [], "traced": traced("--production")}


def cpu_of(child):
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise RuntimeError(f"{' '.join(child.args)} failed")
    return usage.ru_utime + usage.ru_stime


def sqlite_race(repeats):
    """On one core, whose time they share."""
    command = ["sqlite3", ":memory:", *[f".read {BENCH}/index.sql", "drop table t"] * repeats]
    runs = [start("taskset", "-c", min(os.sched_getaffinity(0)), *tool, *command, stdout=subprocess.DEVNULL)
            for tool in TOOLS.values()]
    return [cpu_of(run) for run in runs]


def memcached_race(load):
    """On all cores, since locks are hardly contended on one."""
    for socket in TOOLS:
        Path(socket).unlink(missing_ok=True)
    clients = [start(load, socket, 200_000) for socket in TOOLS]
    servers = [start(*tool, "memcached", "-u", "root", "-s", socket, "-t", 2, "--enable-shutdown")
               for socket, tool in TOOLS.items()]
    return [cpu_of(child) for child in servers + clients][:len(servers)]


def compare(name, race, **target):
    results = []
    for _ in range(ROUNDS):
        shutil.rmtree(OUT, ignore_errors=True)
        results.append(race())
    figure(f"{name}: CPU time untraced", median(bare for bare, _ in results), "s")
    figure(f"{name}: added", 100 * (median(ours / bare for bare, ours in results) - 1), "%", **target)


def main():
    load = build("memcached_load.c")
    if installed("sqlite3"):
        compare("SQLite, a short run", lambda: sqlite_race(4))
        compare("SQLite", lambda: sqlite_race(24), at_most=3)
    if installed("memcached"):
        compare("memcached, two million requests", lambda: memcached_race(load), at_most=3)
