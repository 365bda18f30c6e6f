"""Runs the named benchmarks, or all. Use an idle machine."""
import importlib
import os
import sys
import tempfile

from measure import BENCH


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in BENCH.glob("bench_*.py"))
    unknown = [topic for topic in sys.argv[1:] if topic not in known]
    if unknown:
        sys.exit(f"no benchmark is named {unknown[0]}; there are: {' '.join(known)}")
    for topic in sys.argv[1:] or known:
        module = importlib.import_module(f"bench_{topic}")
        if sys.argv[1:] or not getattr(module, "ONLY_WHEN_NAMED", False):
            print(f"{topic}: {module.__doc__.splitlines()[0]}", flush=True)
            with tempfile.TemporaryDirectory() as directory:
                os.chdir(directory)
                module.main()


if __name__ == "__main__":
    main()
