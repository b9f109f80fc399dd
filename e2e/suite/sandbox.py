"""A scratch repository, and the processes that run in it."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .case import Failed, require

LAB = Path(os.environ.get("TFMIGRATE_LAB", Path.home() / ".cache/tfmigrate-lab")).absolute()
MOCK_PORT = 5000
MOCK = f"http://127.0.0.1:{MOCK_PORT}"
TIMEOUT = 300
BOOKKEEPING = re.compile(
    r"(^|/)(\.git|\.tfmigrate|\.terraform|\.terragrunt-cache)/|\.backup$|\.terraform\.lock\.hcl$|\.lock\.info$"
)

# By path: the mode, and the content or a link's target.
Tree = dict[str, tuple[int, bytes]]


def within(seconds: float, condition: Callable[[], object]) -> bool:
    """Waits until the condition holds, and tells whether it came to."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def differences(one: Tree, other: Tree) -> list[str]:
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))


def without_serials(tree: Tree) -> Tree:
    """A state's serial rises even when its content is put back."""
    return {
        name: (mode, re.sub(rb'"serial": ?\d+', b"", data, count=1) if name.endswith(".tfstate") else data)
        for name, (mode, data) in tree.items()
    }


class Process:
    """A command in a process group of its own, as a shell would start it."""

    def __init__(self, command: tuple[str, ...], cwd: Path, env: dict[str, str], logs: Path) -> None:
        self.name = Path(command[0]).name
        with tempfile.NamedTemporaryFile(dir=logs, prefix=f"{self.name}-", delete=False) as log:
            self.log = Path(log.name)
            self.child = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def output(self) -> str:
        return self.log.read_text(encoding="utf-8", errors="replace")

    def has_ended(self) -> bool:
        return self.child.poll() is not None

    def send(self, number: signal.Signals) -> None:
        if not self.has_ended():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.child.pid, number)


class Sandbox:
    def __init__(self, tool: str, engine: str, scratch: Path) -> None:
        self.tool, self.engine, self.scratch = tool, engine, scratch
        self.top = self.cwd = scratch / "repo"
        self.wrapper: Path | None = None
        self.processes: list[Process] = []
        # Of the last command to finish.
        self.output = ""
        for name in ("repo", "logs", "tmp"):
            (scratch / name).mkdir()

    @property
    def engine_path(self) -> str:
        return str(LAB / "bin" / self.engine)

    @property
    def reads_a_mirror(self) -> bool:
        return self.engine not in ("terraform-0.11", "terraform-0.12")

    def environment(self) -> dict[str, str]:
        return {
            "PATH": f"{Path(self.engine_path).parent}:{os.environ['PATH']}",
            "HOME": str(self.scratch),
            "TMPDIR": str(self.scratch / "tmp"),
            "NO_COLOR": "1",
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
            "TF_CLI_ARGS": "-no-color",
            # Making a key for each provider process is most of the time of a small apply.
            "TF_DISABLE_PLUGIN_TLS": "1",
            "TG_TF_PATH": self.engine_path,
            "TG_NON_INTERACTIVE": "true",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_REGION": "ap-south-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": MOCK,
            "AWS_ENDPOINT_URL_STS": MOCK,
            "GIT_AUTHOR_NAME": "test",
            "GIT_AUTHOR_EMAIL": "test@example.com",
            "GIT_COMMITTER_NAME": "test",
            "GIT_COMMITTER_EMAIL": "test@example.com",
            "REPO": str(self.top),
            "ENGINE": self.engine_path,
            "TFMIGRATE": self.tool,
            # So that the prover is judged alone, unless the suite is run with another value.
            "TFMIGRATE_REHEARSE": os.environ.get("TFMIGRATE_REHEARSE", "never"),
            "TFMIGRATE_EXEC_PATH": str(self.wrapper or self.engine_path),
        } | ({"TF_CLI_CONFIG_FILE": str(LAB / "cli.tfrc")} if self.reads_a_mirror else {})

    def start(self, *command: str) -> Process:
        self.processes.append(Process(command, self.cwd, self.environment(), self.scratch / "logs"))
        return self.processes[-1]

    def finish(self, process: Process) -> int:
        try:
            return process.child.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            raise Failed(f"{process.name} ran for more than {TIMEOUT} s") from None
        finally:
            self.output = process.output()

    def call(self, *command: str) -> int:
        return self.finish(self.start(*command))

    def must(self, *command: str) -> None:
        code = self.call(*command)
        require(code == 0, f"{Path(command[0]).name} {command[1]} exited {code}")

    def close(self) -> None:
        for process in self.processes:
            process.send(signal.SIGKILL)

    def wrap(self, script: str) -> None:
        """Has tfmigrate run this bash script in place of the engine, under the engine's name."""
        self.wrapper = self.scratch / self.engine
        self.wrapper.write_text(f"#!/usr/bin/env bash\n{script}")
        self.wrapper.chmod(0o755)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(text, encoding="utf-8")

    def tree(self) -> Tree:
        paths = {str(path.relative_to(self.top)): path for path in self.top.rglob("*")}
        return {
            name: (path.lstat().st_mode, bytes(path.readlink()) if path.is_symlink() else path.read_bytes())
            for name, path in paths.items()
            if (path.is_symlink() or path.is_file()) and not BOOKKEEPING.search(name)
        }

    def checkpoint(self) -> Callable[[], None]:
        """Copies the repository, and returns what puts that copy back."""
        copy = Path(tempfile.mkdtemp(prefix="checkpoint-", dir=self.scratch))
        shutil.copytree(self.top, copy, symlinks=True, dirs_exist_ok=True)

        def restore() -> None:
            shutil.rmtree(self.top)
            shutil.copytree(copy, self.top, symlinks=True)

        return restore
