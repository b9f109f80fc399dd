"""Has the real engine and the real AWS provider say which edits replace an object."""

import copy
import json
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from .case import Failed, require
from .sandbox import LAB, MOCK, Sandbox
from .servers import moto

EDITS = Path(__file__).parents[2] / "testdata/catalogue/edits.toml"

Object = dict[str, Any]


class Aws6(Sandbox):
    def environment(self) -> dict[str, str]:
        # S3 Control puts the account in front of the host name, which only a proxy can take to the mock.
        return super().environment() | {"TF_CLI_CONFIG_FILE": str(LAB / "cli-aws-6.tfrc"), "HTTP_PROXY": MOCK}

    def run(self, *args: str) -> None:
        code = self.call(self.engine_path, *args)
        require(code == 0, f"{args[0]} exited {code}:\n{self.output[-3000:]}")


def edited(arguments: Object, edit: Object) -> Object:
    arguments = block = copy.deepcopy(arguments)
    *above, name = edit["argument"].split(".")
    for nested in above:
        block = block[nested][0]
    block[name] = edit.get("to")
    return arguments


def write(sandbox: Sandbox, objects: list[Object], edits: dict[int, Object]) -> None:
    resources = []
    for index, item in enumerate(objects):
        arguments = edited(item["arguments"], edits[index]) if index in edits else item["arguments"]
        resources.append({item["type"]: {f"o{index}": arguments}})
    provider = {"aws": {"region": "eu-west-1", "s3_use_path_style": True}}
    sandbox.write({"main.tf.json": json.dumps({"provider": provider, "resource": resources})})


def replaced(sandbox: Aws6) -> set[str]:
    """The names of the resources that the engine would replace."""
    sandbox.run("plan", "-json", "-refresh=false")
    changes = [event["change"] for event in map(json.loads, sandbox.output.splitlines()) if "change" in event]
    return {change["resource"]["resource_name"] for change in changes if change["action"] == "replace"}


def count_wrong(sandbox: Aws6, objects: list[Object]) -> int:
    write(sandbox, objects, {})
    sandbox.run("init")
    sandbox.run("apply", "-auto-approve", "-parallelism=30")
    sandbox.run("apply", "-auto-approve", "-refresh-only")
    require(not replaced(sandbox), "the engine would replace an object with no edit")
    wrong = 0
    # No object reads another, so one plan tries an edit of each.
    for turn in range(max(len(item["edits"]) for item in objects)):
        edits = {index: item["edits"][turn] for index, item in enumerate(objects) if turn < len(item["edits"])}
        write(sandbox, objects, edits)
        names = replaced(sandbox)
        for index, edit in edits.items():
            if (f"o{index}" in names) != edit["replaces"]:
                print(f"the engine disagrees: {objects[index]['type']} {edit}")
                wrong += 1
    return wrong


def main() -> int:
    objects = tomllib.loads(EDITS.read_text())["object"]
    if "--quick" in sys.argv:
        objects = [item for item in objects if not item.get("is_slow")]
    with tempfile.TemporaryDirectory(prefix="tfmigrate-e2e-") as scratch:
        sandbox = Aws6("", "terraform-1.15", Path(scratch))
        try:
            with moto(sandbox.scratch / "logs"):
                wrong = count_wrong(sandbox, objects)
        except Failed as failure:
            print(failure)
            return 1
        finally:
            sandbox.close()
    print(f"{sum(len(item['edits']) for item in objects) - wrong} passed, {wrong} failed")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
