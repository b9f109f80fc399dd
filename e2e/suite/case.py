"""The format of a case file."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

HEADERS = ("engines", "backends", "needs")


class Failed(Exception):
    """A step of a case did not go as the case says."""


class Refused(Exception):
    """tfmigrate refused where a refusal is a right answer, so the rest of the script does not apply."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise Failed(message)


@dataclass(frozen=True)
class Case:
    path: Path
    engines: list[str]
    backends: list[str]
    needs: list[str]
    steps: list[list[str]]
    files: dict[str, str]

    @staticmethod
    def read(path: Path) -> "Case":
        script, *rest = re.split(r"^-- (\S+) --\n", path.read_text(encoding="utf-8"), flags=re.M)
        lines = [words for line in script.splitlines() if (words := shlex.split(line, comments=True))]
        headers = {words[0]: words[1:] for words in lines if words[0] in HEADERS}
        require(headers.get("engines"), f"{path} names no engine")
        return Case(
            path=path,
            engines=headers["engines"],
            backends=headers.get("backends", ["local"]),
            needs=headers.get("needs", []),
            steps=[words for words in lines if words[0] not in HEADERS],
            files=dict(zip(rest[::2], rest[1::2], strict=True)),
        )

    def layer(self, name: str) -> dict[str, str]:
        """The files under `@name/`, or with no name the files that a case begins with."""
        if not name:
            return {path: text for path, text in self.files.items() if not path.startswith("@")}
        prefix = f"@{name}/"
        return {path.removeprefix(prefix): text for path, text in self.files.items() if path.startswith(prefix)}
