"""memory in the traced program and in the launcher"""
from measure import build, figure, info, interleaved, traced

THREADS = 200


def main():
    program = build("busy_threads.c")
    bare_one, bare_many, one, many = interleaved(
        [[*tool, program, count] for tool in ([], traced()) for count in (1, 1 + THREADS)],
        lambda outcome: int(outcome.stdout), rounds=1)
    figure("resident memory added to a process with one busy thread", one - bare_one, "KiB")
    figure("and for each further busy thread", (many - one - bare_many + bare_one) / THREADS, "KiB", at_most=1024)
    program = build("lock_loop.c")
    for pairs in (2_000_000, 200_000_000):
        # The program's parent is the launcher, whose peak is read just before the program ends.
        script = f"{program} 1 {pairs}; grep VmHWM /proc/$PPID/status"
        peak, = interleaved([[*traced(), "sh", "-c", script]], lambda outcome: int(outcome.stdout.split()[1]), rounds=1)
        figure(f"the launcher's peak while recording {info()['events']:,} events", peak, "KiB")
