"""Disturbs a move between two states at each of its steps. Objects are told apart by their ids."""

import json
import shlex
import signal
from collections.abc import Callable
from functools import partial

from . import state, syscalls
from .case import Failed, require
from .races import Races
from .sandbox import TIMEOUT, Process, Sandbox, within

# The ids in each root's state.
Holdings = list[set[str]]
RIVAL = "managed null_resource.rival"
RIVAL_APPLY = (
    "apply",
    "-auto-approve",
    "-lock-timeout=2m",
    "-target=null_resource.rival",
    "-replace=null_resource.rival",
)

WRAPPER = """
echo "$*" >>"$HOME/engine-calls"
(($(wc -l <"$HOME/engine-calls") {test})) || exec "$ENGINE" "$@"
{first}
{then}
"""
FAIL = 'echo "Error: the backend is away" >&2; exit 1'
# Which calls a fault strikes, and what the engine's stand-in then does. An outage lasts, so the rollback fails too.
AT_A_CALL = {"kill": ("==", 'kill -KILL "$PPID"'), "failure": ("==", FAIL), "outage": (">=", FAIL)}
AT_A_WRITE = {"kill": "error=EIO:signal=KILL", "failure": "error=EIO", "outage": "error=ENOSPC"}


class Transfer:
    def __init__(self, box: Sandbox, file: str, back: str, roots: tuple[str, ...]) -> None:
        self.box, self.file, self.back, self.roots = box, file, back, roots
        self.is_remote = (box.top / "backend.tf").exists()
        self.start = self.holdings()
        box.must(box.tool, "apply", file)
        self.goal = self.holdings()
        require(self.goal != self.start, "nothing moved")
        self.ends_at(self.start, "undo")

    def ids(self, root: str) -> dict[str, str]:
        box = self.box
        if not self.is_remote:
            try:
                return state.ids(json.loads((box.top / root / "terraform.tfstate").read_bytes()))
            except ValueError:
                # A write was torn, and the engine could not read this either.
                return {}
        box.must(box.engine_path, f"-chdir={root}", "state", "pull")
        return state.ids(json.loads(box.output))

    def holdings(self) -> Holdings:
        return [{id for address, id in self.ids(root).items() if address != RIVAL} for root in self.roots]

    def ends_at(self, expected: Holdings, *command: str) -> None:
        code = self.box.call(self.box.tool, *command)
        # There may be nothing to undo.
        require(code == 0 or "nothing to undo" in self.box.output, f"the next {command[0]} exited {code}")
        output, found = self.box.output, self.holdings()
        self.box.output = output
        require(found == expected, f"after the next {command[0]} the states hold {found}, not {expected}")

    def call_with(self, command: tuple[str, ...], test: str, first: str, then: str) -> int:
        (self.box.scratch / "engine-calls").write_text("")
        self.box.wrap(WRAPPER.format(test=test, first=first, then=then))
        code = self.box.call(self.box.tool, *command)
        self.box.wrapper = None
        return code

    def engine_calls(self, command: tuple[str, ...]) -> list[str]:
        require(self.call_with(command, "== 0", "", "") == 0, f"{command[0]} failed with nothing in its way")
        return (self.box.scratch / "engine-calls").read_text().splitlines()

    def crashes(self, fault: str, command: tuple[str, ...]) -> dict[str, Callable[[], int]]:
        """Runs the command once undisturbed, and gives a run for each place at which it can crash."""
        box = self.box
        runs: dict[str, Callable[[], int]] = {}
        if self.is_remote:
            comparison, then = AT_A_CALL[fault]
            for number, call in enumerate(self.engine_calls(command), 1):
                run = partial(self.call_with, command, f"{comparison} {number}")
                runs[f"before call {number} ({call})"] = partial(run, "", then)
                if "push" in call.split():
                    once = f'(($(wc -l <"$HOME/engine-calls") > {number})) || "$ENGINE" "$@"'
                    runs[f"after call {number} ({call})"] = partial(run, once, then)
            return runs

        def inject(write: syscalls.Call) -> int:
            return box.finish(syscalls.inject(box, write, AT_A_WRITE[fault], *command, onwards=fault == "outage"))

        return {f"at {call}": partial(inject, call) for call in syscalls.record(box, *command) if call.is_write}

    def survive(self, fault: str) -> int:
        """Gives the number of crash points."""
        apply = ("apply", self.file)
        in_apply, in_undo = self.crashes(fault, apply), self.crashes(fault, ("undo",))
        for number, (place, run) in enumerate(in_apply.items()):
            try:
                self.loses_nothing(run(), self.goal)
                # Either command recovers, so they take turns.
                if number % 2:
                    self.ends_at(self.goal, *apply)
                self.ends_at(self.start, "undo")
            except Failed as failure:
                raise Failed(f"{fault} in apply {place}: {failure}") from None
        for place, run in in_undo.items():
            try:
                self.box.must(self.box.tool, *apply)
                self.loses_nothing(run(), self.start)
                self.ends_at(self.start, "undo")
            except Failed as failure:
                raise Failed(f"{fault} in undo {place}: {failure}") from None
        return len(in_apply) + len(in_undo)

    def loses_nothing(self, code: int, intended: Holdings) -> None:
        require(code in (0, 1, 3, -signal.SIGKILL), f"it exited {code}")
        found = self.holdings()
        moving = self.start[0] ^ self.goal[0]
        require(moving <= set().union(*found), f"an object is in neither state: they hold {found}")
        require(code != 0 or found == intended, "it exited 0 with its work not done")

    def race(self) -> int:
        """A real apply replaces `null_resource.rival` on one side. Gives the number of races."""
        return self.race_remotely() if self.is_remote else self.race_locally()

    def race_remotely(self) -> int:
        apply = ("apply", self.file)
        calls = self.engine_calls(apply)
        self.ends_at(self.start, "undo")
        for root in self.roots:
            rival = f'(cd "$REPO"/{shlex.quote(root)} && "$ENGINE" {shlex.join(RIVAL_APPLY)}) </dev/null >"$HOME/rival"'
            for number, call in enumerate(calls, 1):
                try:
                    code = self.call_with(apply, f"== {number}", rival, 'exec "$ENGINE" "$@"')
                    self.keeps_both(code, root, (self.box.scratch / "rival").read_text())
                    self.box.must(self.box.tool, "apply", self.back)
                except Failed as failure:
                    raise Failed(f"an apply in {root} before call {number} ({call}): {failure}") from None
        return len(self.roots) * len(calls)

    def race_locally(self) -> int:
        box, races = self.box, Races(self.box, self.file)
        count = 0

        def race(root: str, tool: Process) -> None:
            nonlocal count
            count += 1
            rival = box.start(box.engine_path, f"-chdir={root}", *RIVAL_APPLY)
            within(TIMEOUT, lambda: rival.has_ended() or "Acquiring state lock" in rival.output())
            races.resume(tool)
            box.finish(rival)
            self.keeps_both(tool.child.returncode, root, rival.output())

        for root in self.roots:
            races.after_each(races.phases, partial(race, root))
        return count

    def keeps_both(self, code: int, root: str, rivals_output: str) -> None:
        """The move is made or wholly taken back, the next run makes it, and the rival's object is the state's."""
        require(code in (0, 1), f"it exited {code}")
        found = self.holdings()
        require(found == (self.goal if code == 0 else self.start), f"it exited {code}, and the states hold {found}")
        if code != 0:
            self.ends_at(self.goal, "apply", self.file)
        # It gives up at once if it meets our lock before the lock's description is written. That loses nothing.
        if "Error acquiring the state lock" in rivals_output:
            return
        created = rivals_output.partition("Creation complete")[2]
        require(f"[id={self.ids(root)[RIVAL]}]" in created, "the rival's write is lost")
