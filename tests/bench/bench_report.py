"""The speed of reports beside heaptrack_print, and their memory against the trace's length."""
import shutil
from pathlib import Path

from measure import OUT, PYTHON, SQLITE, TRACEREPORT, build, figure, info, installed, interleaved, run, traced

TRACE = "kept.trace"


def record(*command, options=()):
    shutil.rmtree(TRACE, ignore_errors=True)
    run(*traced(*options), *command)
    Path(OUT).rename(TRACE)


def report_times(name, command):
    record(*command, options=["-m", "alloc,stack"])
    run("heaptrack", "-o", name, *command)
    printing = ["heaptrack_print", next(Path().glob(f"{name}.*"))]
    ours, peer = interleaved([[TRACEREPORT, "--heap", TRACE], printing], lambda outcome: outcome.wall)
    figure(f"{name}: heap report", ours * 1e3, "ms")
    figure(f"{name}: heap report, over heaptrack_print's time", ours / peer, at_most=0.2)
    record(*command)
    ours, whole, peer = interleaved([[TRACEREPORT, TRACE], [TRACEREPORT, "--all", TRACE], printing],
                                    lambda outcome: outcome.wall)
    figure(f"{name}: first screen of a full trace, over heaptrack_print's time", ours / peer, at_most=1)
    figure(f"{name}: all its sections, over heaptrack_print's time", whole / peer)
    figure(f"{name}: all its sections, per event", whole * 1e9 / info(TRACE)["events"], "ns")


def peak_kib(*command):
    """GNU time's figure, since a child of Python starts with Python's memory."""
    return int(run("/usr/bin/time", "-f", "%M", *command).stderr.split()[-1])


def memory_against_length():
    program = build("shared_table.c")
    peaks = []
    for rounds in (2_500_000, 25_000_000):
        record(program, rounds)
        peaks.append(peak_kib(TRACEREPORT, "--heap", "--locks", TRACE))
        events = f"{info(TRACE)['events']:,} events"
        figure(f"memory of --heap --locks on {events}", peaks[-1] / 1024, "MiB")
        figure(f"memory of the default report on {events}", peak_kib(TRACEREPORT, TRACE) / 1024, "MiB")
    figure("memory of --heap --locks, for ten times the events", peaks[1] / peaks[0], at_most=1.5)


def main():
    if installed("heaptrack", "sqlite3"):
        report_times("SQLite", SQLITE)
        report_times("Python", PYTHON)
    memory_against_length()
