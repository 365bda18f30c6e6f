"""CPU time that --production adds, with the launcher and collection included

The machine's speed drifts by more than that, so the traced and the untraced program run at the same time.
"""
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from measure import BENCH, OUT, ROUNDS, build, figure, installed, start, traced

TOOLS = {"bare": [], "traced": traced("--production")}
CONTROL = {"bare": [], "twin": []}
CORES = sorted(os.sched_getaffinity(0))[:2]


def on_core(index):
    return ["taskset", "-c", CORES[index]]


def cpu_of(child):
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise RuntimeError(f"{' '.join(child.args)} failed")
    return usage.ru_utime + usage.ru_stime


def sqlite_race(repeats):
    """On one core, whose time they share."""
    command = ["sqlite3", ":memory:", *[f".read {BENCH}/index.sql", "drop table t"] * repeats]
    runs = [start(*on_core(0), *tool, *command, stdout=subprocess.DEVNULL) for tool in TOOLS.values()]
    return [cpu_of(run) for run in runs]


def workers_spread(server):
    """Gives each of the server's workers a core, so that they contend for its locks."""
    workers = []
    while len(workers) < len(CORES):
        if server.poll() is not None:
            raise RuntimeError("memcached did not start")
        time.sleep(0.01)
        pids = [server.pid, *Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()]
        workers = [int(name.parent.name) for pid in pids for name in Path(f"/proc/{pid}/task").glob("*/comm")
                   if name.read_text() == "mc-worker\n"]
    for worker, core in zip(sorted(workers), CORES):
        os.sched_setaffinity(worker, {core})


def memcached_race(load, tools):
    """Every thread shares a core with its twin. Left to the scheduler, two untraced servers differ by a fifth."""
    for socket in tools:
        Path(socket).unlink(missing_ok=True)
    servers = [start(*on_core(0), *tool, "memcached", "-u", "root", "-s", socket, "-t", len(CORES), "--enable-shutdown")
               for socket, tool in tools.items()]
    for server in servers:
        workers_spread(server)
    clients = [start(*on_core(-1), load, socket, 200_000) for socket in tools]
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
        compare("memcached, two million requests", lambda: memcached_race(load, TOOLS), at_most=3)
        compare("memcached, against a second untraced one", lambda: memcached_race(load, CONTROL))
