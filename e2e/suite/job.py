"""One case on one engine and backend. The runner starts this module in a namespace that has only loopback."""

import shlex
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from . import servers
from .case import Case, Failed, Refused, require
from .sandbox import Sandbox
from .steps import Steps


def play(case: Case, box: Sandbox, backend: str) -> None:
    require(len(Path("/proc/self/net/route").read_text().splitlines()) <= 1, "there is a network: use e2e/run")
    with ExitStack() as stack:
        if "aws" in case.needs or backend == "s3":
            stack.enter_context(servers.moto(box.scratch / "logs"))
        if backend == "s3":
            servers.create_bucket("states")
        if backend == "pg":
            stack.enter_context(servers.postgresql(box.scratch / "logs"))
        stack.callback(box.close)

        box.write(case.layer("") | ({} if backend == "local" else {"backend.tf": servers.BACKENDS[backend]}))
        box.must("git", "init", "-q", "--template=", "--initial-branch=main")
        steps = Steps(case, box)
        for step in (["commit"], *case.steps):
            try:
                steps.run(*step)
            except Refused:
                return
            except Failed as failure:
                raise Failed(f"{shlex.join(step)}: {failure}") from None


def main(tool: str, path: str, engine: str, backend: str) -> int:
    # A shell's background job ignores Ctrl-C, and the commands of a case would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    box = Sandbox(tool, engine, Path(tempfile.mkdtemp(prefix="tfmigrate-case-")))
    try:
        play(Case.read(Path(path)), box, backend)
    except Failed as failure:
        print(failure, *(f"| {line}" for line in box.output.strip().splitlines()[-25:]), f"kept in {box.top}", sep="\n")
        return 1
    shutil.rmtree(box.scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
