"""A top-level block, in HCL and in JSON."""

import json
import re
from dataclasses import dataclass
from typing import Any

ARGUMENT = re.compile(r"([\w@]+) = (.*)", re.S)
# JSON has these as they are, and any other value as a template.
LITERAL = {"source", "sensitive", "ephemeral"}


@dataclass(frozen=True)
class Block:
    header: str
    # Each is an argument, or one line of a nested block.
    lines: tuple[str, ...]

    def hcl(self) -> str:
        return "\n".join([f"{self.header} {{", *(f"  {line.rstrip()}" for line in self.lines), "}\n"])

    def fits_json(self) -> bool:
        is_flat = all(ARGUMENT.fullmatch(line) and not line.startswith("providers") for line in self.lines)
        return is_flat and self.header.split()[0] in ("resource", "module", "locals", "output")

    def add_to(self, document: dict[str, Any]) -> None:
        body = document
        for word in self.header.split():
            body = body.setdefault(word.strip('"'), {})
        for line in self.lines:
            name, value = line.split(" = ", 1)
            body[name] = json_value(name, value)


def json_value(name: str, value: str) -> Any:
    if name in LITERAL:
        return json.loads(value)
    if name == "depends_on":
        return [value[1:-1]]
    return value if name == "provider" else "${" + value + "}"


def nested(header: str, lines: list[str]) -> list[str]:
    return [f"{header} {{", *(f"  {line}" for line in lines), "}"]
