"""Kills tfmigrate, or fills its disk, at each of its writes."""

import json
import signal

from . import syscalls
from .case import Failed, require
from .sandbox import Sandbox, Tree, differences, without_serials

EFFECTS = {"kill": "error=EIO:signal=KILL", "full-disk": "error=ENOSPC"}


def serials(tree: Tree) -> dict[str, int]:
    return {name: json.loads(data)["serial"] for name, (_, data) in tree.items() if name.endswith(".tfstate")}


class Crashes:
    """The crashes of one command, from the repository as it is now. It is `change`, or the `undo` of that."""

    def __init__(self, box: Sandbox, fault: str, command: str, change: str) -> None:
        self.box, self.fault, self.command, self.change = box, fault, command, change
        self.restore = box.checkpoint()
        self.start = box.tree()
        self.writes = [call for call in syscalls.record(box, command) if call.is_write]
        self.goal = box.tree()
        require(differences(self.start, self.goal), f"{command} changed nothing")
        self.migrated = self.goal if command == change else self.start

    def survive_all(self) -> None:
        hits = 0
        for call in self.writes:
            # A full disk may stay full, and then the clean-up fails too.
            may_last = self.fault == "full-disk" and call.name in syscalls.FILLS
            for onwards in (False, True) if may_last else (False,):
                try:
                    hits += self.survive(call, onwards)
                except Failed as failure:
                    raise Failed(f"{self.fault} {'from' if onwards else 'at'} {call}: {failure}") from None
        require(hits, "strace injected no fault")
        self.restore()

    def is_at(self, tree: Tree) -> bool:
        return without_serials(self.box.tree()) == without_serials(tree)

    def survive(self, call: syscalls.Call, onwards: bool) -> bool:
        """Tells whether the fault struck: threads may share out their calls differently in each run."""
        box = self.box
        self.restore()
        code = box.finish(syscalls.inject(box, call, EFFECTS[self.fault], self.command, onwards=onwards))
        struck = code == -signal.SIGKILL or "(INJECTED)" in syscalls.trace_text(box)
        require(code in (0, 1, 3, -signal.SIGKILL), f"{self.command} exited {code}")
        require(code != 0 or self.is_at(self.goal), f"{self.command} exited 0 with its work not done")

        crashed, restore_crashed = box.tree(), box.checkpoint()
        code = box.call(box.tool, "plan")
        require(code in (0, 1, 3), f"plan then exited {code}")
        require(box.tree() == crashed, "plan then wrote something")
        self.recover(self.change)
        restore_crashed()
        self.recover("undo")
        return struck

    def recover(self, command: str) -> None:
        code = self.box.call(self.box.tool, command)
        # There may be nothing left to undo.
        require(code in ((0,) if command == self.change else (0, 1)), f"the next {command} exited {code}")
        tree = self.box.tree()
        to_start, to_goal = (differences(without_serials(tree), without_serials(t)) for t in (self.start, self.goal))
        require(not to_start or not to_goal, f"after the next {command}, {to_start} changed and {to_goal} are not done")
        stale = [str(path) for path in self.box.top.rglob(".*.lock.info")]
        require(not stale or self.fault != "kill", f"after the next {command}, {stale} stay")
        require(command == "undo" or self.is_at(self.migrated), f"the next {command} exited 0 with its work not done")
        now = serials(tree)
        require(all(now[name] >= serial for name, serial in serials(self.start).items()), "a serial fell")
