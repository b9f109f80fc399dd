"""The rehearsal's stand-in providers, for a test that runs the engine itself."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

PROGRAM = Path(os.environ.get("TFMIGRATE_STAND_IN", Path(__file__).parents[2] / "target/debug/tfmigrate-stand-in"))


@contextlib.contextmanager
def stand_ins(sample: str) -> Iterator[dict[str, str]]:
    """Gives the environment in which an engine of 1.5 or later uses stand-ins, with no provider installed.

    `sample` is a configuration that uses each provider, type and nested block that is to be served. A type in the
    catalogue has all its arguments. Any other has those that the sample sets or reads.
    """
    if not PROGRAM.exists():
        raise SystemExit(f"{PROGRAM} is missing: run `cargo build --package tfmigrate-stand-in`")
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "main.tf").write_text(sample)
        with subprocess.Popen([PROGRAM, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
            reattach = server.stdout.readline().strip() if server.stdout else ""
            if not reattach:
                raise SystemExit("the stand-in providers did not start")
            yield {"TF_REATTACH_PROVIDERS": reattach}
