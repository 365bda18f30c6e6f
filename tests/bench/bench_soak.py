"""ten minutes in a 16 MiB ring, with threads and processes coming and going"""
import os
import signal
import time
from pathlib import Path

from measure import OUT, ROOT, build, figure, info, start, traced

ONLY_WHEN_NAMED = True
MINUTES = 10


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])


def first_child(pid):
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0])


def disk_kib():
    total = 0
    for file in Path(OUT).glob("*/*"):
        try:
            total += file.stat().st_blocks // 2
        except FileNotFoundError:  # the ring has just dropped it
            pass
    return total


def main():
    launcher = start(*traced("--ring", "16M"), build(ROOT / "tests/programs/record/churn.c"))
    readings = []
    for _ in range(MINUTES):
        time.sleep(60)
        program = first_child(first_child(launcher.pid))
        readings.append((resident_kib(program), resident_kib(launcher.pid), disk_kib()))
    os.kill(program, signal.SIGKILL)
    launcher.wait()
    for name, values in zip(("the program's memory", "the launcher's memory", "disk, with the spool"), zip(*readings)):
        print(f"  {name}, in KiB after each minute: {' '.join(map(str, values))}")
    headers = info()
    figure("events recorded", headers["events"] + headers["overwritten_events"])
    figure("events lost", headers["lost_events"], at_most=0)
