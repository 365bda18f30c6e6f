"""What an annotated zone costs the program's own thread, in clock_gettime calls."""
from measure import build, clock_read_ns, figure, info, interleaved, traced

ZONES = 3_000_000


def main():
    program, clock = build("zone_loop.c"), clock_read_ns()
    untraced, masked, plain = interleaved(
        [[program, 30 * ZONES], [*traced("--user-mask", 2), program, 30 * ZONES], [*traced(), program, ZONES]],
        lambda outcome: float(outcome.stdout.split()[0]))
    if info()["events"] < 4 * ZONES:
        raise RuntimeError("the trace lacks zones")
    (with_arguments,) = interleaved([[*traced(), program, ZONES]], lambda outcome: float(outcome.stdout.split()[1]))
    figure("A traced zone", plain / clock, "clocks", at_most=1.5)
    figure("A traced zone with an integer and a string", with_arguments / clock, "clocks")
    figure("An untraced zone", untraced / clock, "clocks", at_most=0.05)
    figure("A zone that the user mask leaves out", masked / clock, "clocks", at_most=0.05)
