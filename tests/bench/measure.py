"""What the benchmarks share. Each bench_TOPIC.py has a main() that prints figures through `figure`.

`make bench` runs them all, and `make bench TOPICS='heap mpi'` some. Each runs in an empty directory of its own.
"""
import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent.parent
BUILD = Path(os.environ.get("TRACERUN_BUILD", ROOT / "build")).resolve()
TRACERUN, TRACEDUMP, TRACEREPORT, TRACEEXPORT = (
    BUILD / "bin" / name for name in ("tracerun", "tracedump", "tracereport", "traceexport"))
ROUNDS = int(os.environ.get("ROUNDS", 7))
OUT = "out"  # where every tool is told to write; `interleaved` removes it before each run

SQLITE = ["sqlite3", ":memory:", f".read {BENCH}/index.sql"]
PYTHON = ["/usr/bin/python3", BENCH / "json_round_trip.py"]
ENVIRONMENT = {
    "DEBUGINFOD_URLS": "", "PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1", "PYTHONMALLOC": "malloc",
    "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "UCX_TLS": "self,sm",
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
}


@dataclass
class Outcome:
    stdout: str
    stderr: str
    wall: float  # seconds
    cpu: float  # seconds, with every descendant that was waited for
    peak_kib: int  # of the largest process


def start(*command, env=None, **how):
    return subprocess.Popen([str(word) for word in command], env={**os.environ, **ENVIRONMENT, **(env or {})},
                            stdin=subprocess.DEVNULL, **how)


def run(*command, env=None):
    """Raises unless the command succeeds."""
    with open("stdout.txt", "w+", errors="replace") as out, open("stderr.txt", "w+", errors="replace") as err:
        began = time.monotonic()
        child = start(*command, env=env, stdout=out, stderr=err)
        _, status, usage = os.wait4(child.pid, 0)
        wall, child.returncode = time.monotonic() - began, status
        out.seek(0)
        err.seek(0)
        outcome = Outcome(out.read(), err.read(), wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
    if status:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {outcome.stderr[-500:]}")
    return outcome


def build(source, *flags, compiler="cc"):
    """Compiles a file of tests/bench, or any other path, into the current directory."""
    program = Path.cwd() / Path(source).stem
    run(compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{BUILD}/include", BENCH / source, "-o", program, *flags)
    return program


def traced(*options):
    return [TRACERUN, "-q", "-o", OUT, *options]


def interleaved(commands, reading=lambda outcome: outcome.cpu, rounds=ROUNDS):
    """The median reading of each command. They take turns, so that a drifting machine affects all alike."""
    readings = [[] for _ in commands]
    for _ in range(rounds):
        for command, kept in zip(commands, readings):
            shutil.rmtree(OUT, ignore_errors=True)
            kept.append(reading(run(*command)))
    return [median(kept) for kept in readings]


def added_percent(reading_with, tool, rounds=3 * ROUNDS):
    """For a difference that is smaller than the machine's drift: the median over pairs of neighbouring runs."""
    ratios = []
    for turn in range(rounds):
        shutil.rmtree(OUT, ignore_errors=True)
        readings = {bool(prefix): reading_with(prefix) for prefix in (([], tool) if turn % 2 else (tool, []))}
        ratios.append(readings[True] / readings[False])
    return 100 * (median(ratios) - 1)


def clock_read_ns():
    """The cost of one clock_gettime: the yardstick that carries over to other machines."""
    program = build("clock_read.c")
    return median(float(run(program).stdout) for _ in range(3))


def info(trace=OUT):
    return json.loads(run(TRACEDUMP, "--info", "--json", trace).stdout)


def size_of(path=OUT):
    path = Path(path)
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def installed(*commands):
    """Says so when one is not."""
    missing = [command for command in commands if not shutil.which(command)]
    if missing:
        print(f"  skipped a figure: {', '.join(missing)} is not installed", flush=True)
    return not missing


def figure(name, value, unit="", at_most=None, at_least=None):
    verdict = ""
    if at_most is not None:
        verdict = f"target at most {at_most}: {'met' if value <= at_most else 'MISSED'}"
    elif at_least is not None:
        verdict = f"target at least {at_least}: {'met' if value >= at_least else 'MISSED'}"
    number = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    print(f"  {name:<66} {number:>9} {unit:<8} {verdict}".rstrip(), flush=True)
