"""Stops tfmigrate in the middle of `apply`, lets a rival run, and then lets it go on."""

import json
import signal
from collections.abc import Callable

from . import state, syscalls
from .case import Failed, require
from .sandbox import TIMEOUT, Process, Sandbox, differences, within, without_serials


class Races:
    def __init__(self, box: Sandbox, *files: str) -> None:
        self.box, self.command = box, ("apply", *files)
        self.restore = box.checkpoint()
        self.start = box.tree()
        calls = syscalls.record(box, *self.command)
        self.goal = box.tree()
        self.locks = [call for call in calls if call.is_lock]
        require(self.locks, "apply took no lock")
        # Each phase of an apply begins with a lock or ends with a sync.
        self.phases = [call for call in calls if call.is_lock or call.name in syscalls.SYNCS]

    def after_each(self, calls: list[syscalls.Call], race: Callable[[Process], None]) -> None:
        races = 0
        for call in calls:
            self.restore()
            tool = syscalls.inject(self.box, call, "signal=STOP", *self.command)
            try:
                if self.stops(tool):
                    races += 1
                    race(tool)
            except Failed as failure:
                raise Failed(f"stopped after {call}: {failure}") from None
        require(races, "strace never stopped tfmigrate")
        self.restore()

    def stops(self, tool: Process) -> bool:
        waited = within(TIMEOUT, lambda: tool.has_ended() or "stopped by SIGSTOP" in syscalls.trace_text(self.box))
        require(waited, "tfmigrate hangs")
        return not tool.has_ended()

    def resume(self, tool: Process) -> None:
        def has_ended() -> bool:
            # Another thread may reach the same count, and stop it again.
            tool.send(signal.SIGCONT)
            return tool.has_ended()

        require(within(TIMEOUT, has_ended), "tfmigrate hangs")
        self.ends_in_order(tool)

    def ends_in_order(self, tool: Process) -> None:
        code = self.box.finish(tool)
        require(code in (0, 1, 3), f"tfmigrate exited {code}")

    def with_the_engine(self, tool: Process) -> None:
        """The engine waits for the lock and replaces every `terraform_data.rival`. That write must not be lost."""
        box = self.box
        old = state.ids(json.loads(self.start["terraform.tfstate"][1]))
        rival = box.start(
            box.engine_path, "apply", "-auto-approve", "-lock-timeout=2m", "-replace=terraform_data.rival"
        )
        within(TIMEOUT, lambda: rival.has_ended() or "Acquiring state lock" in rival.output())
        self.resume(tool)
        # It may have read half of the edits and refused them, which loses nothing.
        expected = ["managed terraform_data.rival"] if box.finish(rival) == 0 else []
        box.must(box.tool, "apply")
        new = state.instances(state.pull(box))
        replaced = [address for address in old if address not in new or new[address][1] != old[address]]
        require(replaced == expected, f"the engine replaced {expected}, but the state shows {replaced}")
        require(not any(provider.startswith("module.") for provider, _ in new.values()), "not all are rebound")

    def with_another_tfmigrate(self, tool: Process) -> None:
        box = self.box
        rival = box.start(box.tool, "apply")
        # It may refuse at once, or wait for its turn.
        within(1, rival.has_ended)
        self.resume(tool)
        self.ends_in_order(rival)
        for command, expected in (("apply", self.goal), ("undo", self.start)):
            box.must(box.tool, command)
            wrong = differences(without_serials(box.tree()), without_serials(expected))
            require(not wrong, f"after the next {command}, {wrong} are wrong")

    def with_an_editor(self, name: str, tool: Process) -> None:
        path, line = self.box.top / name, "# Written while tfmigrate ran.\n\n"
        path.write_text(line + path.read_text())
        self.resume(tool)
        require(path.read_text().startswith(line), f"the edit to {name} was overwritten")
        self.box.must(self.box.tool, "apply")
        path.write_text(path.read_text().removeprefix(line))
        wrong = differences(without_serials(self.box.tree()), without_serials(self.goal))
        require(not wrong, f"after the next apply, {wrong} are wrong")
