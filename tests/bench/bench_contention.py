"""how much tracing distorts a lock that two threads fight over"""
import json

from measure import OUT, TRACEREPORT, build, figure, interleaved, run, traced


def main():
    program = build("contended.c")
    for name, steps in (("brief", 300), ("longer", 5000)):
        command = [program, steps, steps]
        bare, production, full = interleaved([command, [*traced("--production"), *command], [*traced(), *command]],
                                             lambda outcome: tuple(map(float, outcome.stdout.split())))
        lock = json.loads(run(TRACEREPORT, "--json", "--locks", OUT).stdout)["locks"][0]
        figure(f"{name} holds: hold time by the untraced program's own clock", bare[1], "ns")
        figure(f"{name} holds: mean hold time in the report", lock["hold_ns"] / lock["acquisitions"], "ns")
        figure(f"{name} holds: throughput traced, over untraced", full[0] / bare[0])
        figure(f"{name} holds: the same with --production", production[0] / bare[0])
