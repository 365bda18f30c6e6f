"""one lock and unlock, and one malloc and free, under each tracer

With CHART set to a file's name, gnuplot draws the figures there as SVG.
"""
import os
import shutil
import subprocess
from pathlib import Path
from statistics import median

from measure import OUT, ROUNDS, build, figure, installed, run, size_of, start, traced

PAIRS = 2_000_000


def lttng_cpu(wrapper, command):
    """With the daemons that store the events. The channel blocks when full, since the other tools lose nothing."""
    home = {"LTTNG_HOME": os.getcwd(), "LTTNG_UST_ALLOW_BLOCKING": "1"}
    daemon = start("lttng-sessiond", "--no-kernel", "--quiet", env=home)
    try:
        run("sh", "-c", "for n in $(seq 99); do lttng --no-sessiond list && exit; sleep 0.05; done; exit 1", env=home)
        for words in (f"create bench --output={OUT}", "enable-channel -u --blocking-timeout=inf --subbuf-size=1M all",
                      "enable-event -u -c all -a", "add-context -u -c all -t vtid", "start"):
            run("lttng", "--no-sessiond", *words.split(), env=home)
        cpu = run(*command, env={**home, "LD_PRELOAD": f"liblttng-ust-{wrapper}-wrapper.so.1"}).cpu
        run("lttng", "--no-sessiond", "destroy", env=home)
    finally:
        daemon.terminate()
        usage = os.wait4(daemon.pid, 0)[2]
    return cpu + usage.ru_utime + usage.ru_stime


def under(*tool):
    return lambda command: run(*tool, *command).cpu


def tools(work):
    is_lock = work == "lock"
    yield "tracerun", "tracerun", under(*traced())
    yield "tracerun, no stacks", "tracerun", under(*traced("-m", "-stack"))
    if not is_lock:
        yield "heaptrack", "heaptrack", under("heaptrack", "-o", f"{OUT}/peer")
    yield "LTTng-UST", "lttng-sessiond", lambda command: lttng_cpu("pthread" if is_lock else "libc", command)
    yield "uftrace", "uftrace", under("uftrace", "record", "--force", "--no-event", "-d", f"{OUT}/peer")
    yield "EZTrace", "eztrace", under("eztrace", "-o", OUT, "-t", "pthread" if is_lock else "memory")


def costs(work, command):
    bare = median(run(*command).cpu for _ in range(ROUNDS))
    for name, program, cpu_of in tools(work):
        if program != "tracerun" and not installed(program):
            continue
        readings = []
        for _ in range(min(ROUNDS, 5)):
            shutil.rmtree(OUT, ignore_errors=True)
            os.mkdir(OUT)
            readings.append(cpu_of(command))
        added = (median(readings) - bare) * 1e9 / PAIRS
        figure(f"{work}: CPU time that {name} adds to a pair", added, "ns")
        figure(f"{work}: bytes that {name} stores for a pair", size_of() / PAIRS)
        yield name, added


def chart_draw(path, panels):
    script = ["set terminal svg size 860,250 font 'sans-serif,13' background 'white'", f"set output '{path}'",
              "set multiplot layout 1,2; unset key; unset xtics; set border 2; set ytics scale 0",
              "set style fill solid noborder; set yrange [5.7:-0.7]"]
    for number, (title, rows) in enumerate(panels.items()):
        script += [f"$rows{number} << END", *(f'"{name}" {ns:.0f}' for name, ns in rows), "END",
                   f"set title '{title}: CPU time added, in ns'; set xrange [0:{1.2 * max(ns for _, ns in rows)}]",
                   f"plot $rows{number} using 2:0:(0):2:($0-0.35):($0+0.35):($0 < 2 ? 0x2563eb : 0x9ca3af):ytic(1) "
                   "with boxxyerror lc rgb variable, '' using 2:0:2 with labels left offset 0.5,0"]
    subprocess.run(["gnuplot"], input="\n".join(script), text=True, check=True)


def main():
    panels = {"Lock and unlock": list(costs("lock", [build("lock_loop.c"), 1, PAIRS])),
              "malloc and free": list(costs("heap", [build("heap_loop.c"), PAIRS]))}
    if "CHART" in os.environ:
        chart_draw(Path(os.environ["PWD"], os.environ["CHART"]), panels)
