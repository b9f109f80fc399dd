"""Compares an action of a migration file with the engine's own command."""

import json
import shlex
from typing import Any

from . import state
from .case import require
from .sandbox import Sandbox

COMMANDS = {
    "mv": ("state", "mv"),
    "rm": ("state", "rm"),
    "import": ("import",),
    "replace-provider": ("state", "replace-provider", "-auto-approve"),
}


def objects(box: Sandbox) -> dict[str, Any]:
    """Each object with its provider, less `dependencies`: the engine erases those, and tfmigrate rewrites them."""
    pulled = state.pull(box)
    if pulled["version"] == 3:
        return dict(state.instances(pulled))
    return {
        f"{r.get('module', '')} {r['mode']} {r['type']}.{r['name']} {i.get('index_key', '')!r}": (
            r["provider"],
            {name: value for name, value in i.items() if name != "dependencies"},
        )
        for r in pulled["resources"]
        for i in r["instances"]
    }


def compare(box: Sandbox, action: str) -> None:
    """Leaves tfmigrate's result. After ` = ` come the engine's actions, with `; ` between them, if they are others."""
    ours, _, theirs = action.partition(" = ")
    path = box.cwd / "terraform.tfstate"
    original, before = path.read_bytes(), objects(box)
    for verb, *words in map(shlex.split, (theirs or ours).split("; ")):
        box.must(box.engine_path, *COMMANDS[verb], *words)
    expected = objects(box)
    require(expected != before, "the engine's command changed nothing")

    path.write_bytes(original)
    file = box.scratch / "action.json"
    body = {"skip_plan": True, "actions": [ours.replace("${", "$${")]}
    file.write_text(json.dumps({"migration": {"state": {"action": body}}}))
    box.must(box.tool, "apply", str(file))
    actual = objects(box)
    wrong = {
        name: (expected.get(name), actual.get(name))
        for name in {*expected, *actual}
        if expected.get(name) != actual.get(name)
    }
    require(not wrong, f"the engine's result and ours differ: {wrong}")
