"""Interrupts a run at each of its calls to the engine, and then gives the same command again."""

from . import state
from .case import Failed, require
from .sandbox import Sandbox, Tree, differences

# A terminal sends Ctrl-C to the whole foreground group. Each command here leads a session, and so that group.
FAULTS = {
    "ctrl-c": 'read -ra stat </proc/$$/stat; kill -INT -- "-${stat[5]}"; exit 130',
    "failure": 'echo "Error: the engine failed" >&2; exit 1',
}

WRAPPER = """
echo "$*" >>"$HOME/engine-calls"
[[ $(wc -l <"$HOME/engine-calls") == {number} ]] || exec "$ENGINE" "$@"
{first}
{fault}
"""


def outcome(box: Sandbox) -> tuple[Tree, dict[str, tuple[str, str]]]:
    files = {name: file for name, file in box.tree().items() if not name.endswith(".tfstate")}
    return files, state.instances(state.pull(box))


def run(box: Sandbox, args: tuple[str, ...], number: int, first: str, fault: str) -> tuple[int, list[str]]:
    """The exit code, and the engine's calls."""
    log = box.scratch / "engine-calls"
    log.write_text("")
    box.wrap(WRAPPER.format(number=number, first=first, fault=fault))
    code = box.call(box.tool, *args)
    box.wrapper = None
    return code, log.read_text().splitlines()


def resume_after_each(box: Sandbox, fault: str, args: tuple[str, ...]) -> None:
    """Whatever the interruption, the second run must leave the files and objects that one whole run leaves."""
    restore = box.checkpoint()
    code, calls = run(box, args, 0, "", "")
    require(code == 0, f"tfmigrate exited {code} with nothing in its way")
    require(calls, "tfmigrate never ran the engine")
    files, instances = outcome(box)

    for number, call in enumerate(calls, 1):
        # Only a call that writes leaves another situation behind it than before it.
        writes = {"apply", "destroy", "rm", "push"} & set(call.split())
        for first in ("", '"$ENGINE" "$@"') if writes else ("",):
            restore()
            try:
                code, made = run(box, args, number, first, FAULTS[fault])
                require(code != 101, "tfmigrate panicked")
                require(code != 0 or not (writes or fault == "ctrl-c"), "tfmigrate exited 0")
                require(fault != "ctrl-c" or len(made) == number, f"tfmigrate went on to {made[number:]}")
                if code != 0:
                    box.must(box.tool, *args)
                actual_files, actual_instances = outcome(box)
                require(actual_files == files, f"{differences(actual_files, files)} differ from a whole run's")
                require(actual_instances == instances, f"the state holds {actual_instances}, not {instances}")
            except Failed as failure:
                raise Failed(f"{fault} {'after' if first else 'at'} call {number} ({call}): {failure}") from None
