"""What the checks read from a state."""

import json
from typing import Any

from .sandbox import Sandbox


def pull(box: Sandbox) -> Any:
    box.must(box.engine_path, "state", "pull")
    return json.JSONDecoder().raw_decode(box.output, box.output.index("{"))[0]


def instances(state: Any) -> dict[str, tuple[str, str]]:
    """The provider address and the id of each resource instance."""
    if state["version"] == 3:
        return {
            f"{module['path']} {name}": (resource["provider"], resource["primary"]["id"])
            for module in state["modules"]
            for name, resource in module["resources"].items()
        }
    return {
        f"{r.get('module', '')} {r['mode']} {r['type']}.{r['name']} {i.get('index_key', '')}".strip(): (
            i.get("provider") or r["provider"],
            i.get("attributes", {}).get("id", ""),
        )
        for r in state["resources"]
        for i in r["instances"]
    }


def bindings(state: Any) -> dict[str, str]:
    return {address: provider for address, (provider, _) in instances(state).items()}


def ids(state: Any) -> dict[str, str]:
    return {address: identifier for address, (_, identifier) in instances(state).items()}


def planned_changes(plan: Any) -> dict[str, list[str]]:
    """What a plan does to objects and to the outputs that exist."""
    changes = {change["address"]: change["change"]["actions"] for change in plan.get("resource_changes", [])}
    for name, change in plan.get("output_changes", {}).items():
        if change["actions"] != ["create"]:
            changes[f"output.{name}"] = change["actions"]
    return {address: actions for address, actions in changes.items() if actions not in (["no-op"], ["read"])}


def without_bindings(value: object) -> object:
    """A state less the two things that a migration may change in it."""
    if isinstance(value, dict):
        return {
            key: item if key == "attributes" else without_bindings(item)
            for key, item in value.items()
            if key not in ("provider", "serial")
        }
    return [without_bindings(item) for item in value] if isinstance(value, list) else value
