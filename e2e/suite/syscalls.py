"""Finds the system calls of a run with strace, and does something to one of them in another run."""

import re
from collections import Counter
from dataclasses import dataclass

from .case import require
from .sandbox import LAB, Process, Sandbox

SYNCS = ("fsync", "fdatasync")
FILLS = ("write", "writev", "pwrite64", "pwritev", "copy_file_range", "sendfile", "fallocate")
CHANGES = (
    *FILLS,
    *SYNCS,
    *("ftruncate", "rename", "renameat", "renameat2", "unlink", "unlinkat", "mkdir", "mkdirat", "rmdir"),
    *("link", "linkat", "symlink", "symlinkat", "chmod", "fchmod", "fchmodat"),
)
OPENS = ("open", "openat")
LOCKS = ("fcntl", "flock")


@dataclass(frozen=True)
class Call:
    name: str
    # strace counts each system call apart, in each thread, from one.
    number: int
    arguments: str

    def __str__(self) -> str:
        return f"{self.name} #{self.number} ({self.arguments[:160]})"

    @property
    def is_write(self) -> bool:
        if self.name in OPENS:
            return bool(re.search(r"O_CREAT|O_TRUNC|O_TMPFILE", self.arguments))
        # Not standard output or error, nor a pipe.
        return self.name in CHANGES and not re.match(r"[12]<|\d+<[^/]", self.arguments)

    @property
    def is_lock(self) -> bool:
        return self.name in LOCKS and bool(re.search(r"SETLK.*F_WRLCK|LOCK_EX", self.arguments))


def start_traced(box: Sandbox, args: tuple[str, ...], *options: str) -> Process:
    trace = box.scratch / "trace"
    trace.write_text("")
    # `?` skips the calls that this architecture lacks. Programs that tfmigrate starts are left alone.
    names = ",".join(f"?{name}" for name in (*CHANGES, *OPENS, *LOCKS))
    strace = (str(LAB / "bin/strace"), "-f", "-qq", "-y", "--detach-on=execve", "-o", str(trace), f"--trace={names}")
    return box.start(*strace, *options, box.tool, *args)


def trace_text(box: Sandbox) -> str:
    return (box.scratch / "trace").read_text(errors="replace")


def record(box: Sandbox, *args: str) -> list[Call]:
    """Runs tfmigrate undisturbed, and returns its writes and locks in order."""
    code = box.finish(start_traced(box, args))
    require(code == 0, f"tfmigrate {args[0]} exited {code} with nothing in its way")
    counts: Counter[tuple[str, str]] = Counter()
    calls: dict[tuple[str, int], Call] = {}
    for thread, name, arguments in re.findall(r"^(\d+) +(\w+)\((.*)", trace_text(box), flags=re.M):
        counts[thread, name] += 1
        call = Call(name, counts[thread, name], arguments.replace(str(box.top), "."))
        if call.is_write or call.is_lock:
            calls.setdefault((name, call.number), call)
    require(any(call.is_write for call in calls.values()), f"tfmigrate {args[0]} wrote nothing")
    return list(calls.values())


def inject(box: Sandbox, call: Call, effect: str, *args: str, onwards: bool = False) -> Process:
    """Starts tfmigrate with one of strace's effects on that call, or on it and all later ones of its name."""
    return start_traced(box, args, f"--inject={call.name}:{effect}:when={call.number}{'+' if onwards else ''}")
