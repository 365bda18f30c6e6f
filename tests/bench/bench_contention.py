"""how much tracing distorts a lock that two threads fight over"""
import json
import shutil
from statistics import median

from measure import OUT, ROUNDS, TRACEREPORT, build, figure, run, traced


def printed(*command):
    """Rounds a second, and the mean hold by the program's own clock."""
    shutil.rmtree(OUT, ignore_errors=True)
    return tuple(map(float, run(*command).stdout.split()))


def readings(command):
    """Each traced run is compared with the untraced one beside it, since the machine's speed drifts."""
    production, _ = printed(*traced("--production"), *command)
    bare, own_hold = printed(*command)
    full, _ = printed(*traced(), *command)
    lock = json.loads(run(TRACEREPORT, "--json", "--locks", OUT).stdout)["locks"][0]
    return own_hold, lock["hold_ns"] / lock["acquisitions"] - own_hold, full / bare, production / bare


def main():
    program = build("contended.c")
    for name, steps in (("brief", 300), ("longer", 5000)):
        rounds = [readings([program, steps, steps]) for _ in range(3 * ROUNDS)]
        hold, added, full, production = map(median, zip(*rounds))
        figure(f"{name} holds: hold time by the untraced program's own clock", hold, "ns")
        figure(f"{name} holds: the report's mean hold is longer by", added, "ns")
        figure(f"{name} holds: throughput traced, over untraced", full)
        figure(f"{name} holds: the same with --production", production)
