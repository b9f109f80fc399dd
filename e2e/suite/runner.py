"""Finds the cases, runs their jobs side by side, and prints the results."""

import argparse
import hashlib
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from .case import Case

E2E = Path(__file__).resolve().parent.parent

# A case, an engine and a backend.
Job = tuple[Case, str, str]


def sample(jobs: list[Job], size: int, seed: str) -> list[Job]:
    """That many jobs, no two of one case. A new case displaces at most one other from a seed's sample."""

    def rank(*words: str) -> bytes:
        return hashlib.sha256(" ".join([seed, *words]).encode()).digest()

    by_case: dict[Path, Job] = {}
    for job in sorted(jobs, key=lambda job: rank(job[0].path.name, job[1], job[2])):
        by_case.setdefault(job[0].path, job)
    return sorted(by_case.values(), key=lambda job: rank(job[0].path.name))[:size]


def run_job(tool: Path, case: Case, engine: str, backend: str) -> tuple[bool, str]:
    command = [str(E2E / "loopback"), sys.executable, "-Bm", "suite.job", str(tool), str(case.path), engine, backend]
    start = time.monotonic()
    done = subprocess.run(command, cwd=E2E, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    passed = done.returncode == 0
    label = f"{case.path.parent.name}/{case.path.stem} on {engine}" + ("" if backend == "local" else f", {backend}")
    heading = f"{'ok  ' if passed else 'FAIL'} {label} ({time.monotonic() - start:.0f} s)\n"
    return passed, heading + textwrap.indent(done.stdout, " " * 5)


def main() -> int:
    parser = argparse.ArgumentParser(description="Runs a tfmigrate binary against real Terraform and OpenTofu.")
    parser.add_argument("-j", "--jobs", type=int, default=2, help="how many to run at once (default: 2)")
    parser.add_argument("-e", "--engine", help="only this engine, such as terraform-1.15")
    parser.add_argument("--sample", type=int, metavar="N", help="only N cases, each on one engine and backend")
    parser.add_argument("--seed", default="", help="draws another sample")
    parser.add_argument("binary", type=Path)
    parser.add_argument("cases", type=Path, nargs="*", default=[E2E / "cases"], help="files or folders (default: all)")
    options = parser.parse_args()
    for path in (options.binary, *options.cases):
        if not path.exists():
            parser.error(f"{path} does not exist")

    paths = [path for given in options.cases for path in (sorted(given.rglob("*.case")) if given.is_dir() else [given])]
    jobs = [
        (case, engine, backend)
        for case in (Case.read(path.resolve()) for path in paths)
        for engine in case.engines
        for backend in case.backends
        if options.engine in (None, engine)
    ]
    if not jobs:
        parser.error("no case matches")
    if options.sample:
        jobs = sample(jobs, options.sample, options.seed)

    subprocess.run([E2E / "install-lab"], check=True)
    failures = 0
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for future in as_completed([pool.submit(run_job, options.binary.resolve(), *job) for job in jobs]):
            passed, report = future.result()
            failures += not passed
            print(report, end="", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"{len(jobs) - failures} passed, {failures} failed")
    return 1 if failures else 0
