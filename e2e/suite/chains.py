"""Deploys a generated configuration, makes five random refactorings, and requires that the engine plans no change."""

import argparse
import random
import re
import shlex
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from . import configurations
from .case import Case, Failed, require
from .sandbox import LAB, Sandbox
from .steps import Steps

ENGINES = ["terraform-1.5", "terraform-1.15", "tofu-1.11"]
LENGTH = 5
# How many commands a chain may try, since some are rightly refused.
TRIES = 40


class Folder:
    """The blocks of one module, as `terraform fmt` lays them out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = "\n".join(file.read_text() for file in sorted(path.glob("*.tf")))
        self.blocks = {
            ".".join(re.findall(r'"(.*?)"', header))
            if keyword == "resource"
            else f"module.{header.strip(chr(34))}": body
            for keyword, header, body in re.findall(r"^(resource|module) ([^\n]*) \{\n(.*?)^\}", self.text, re.M | re.S)
        }

    def having(self, pattern: str) -> list[str]:
        return [address for address, body in self.blocks.items() if re.search(pattern, body, re.M)]

    def plain(self) -> list[str]:
        return [address for address in self.blocks if address not in self.having(r"^  (count|for_each) ")]

    def calls(self) -> list[str]:
        return [address for address in self.plain() if address.startswith("module.")]

    def called(self, call: str) -> "Folder":
        return Folder(self.path / re.findall(r'source += "(.*)"', self.blocks[call])[0])

    def names(self) -> list[str]:
        variables = [f"var.{name}" for name in re.findall(r'^variable "(.*)"', self.text, re.M)]
        bodies = re.findall(r"^locals \{\n(.*?)^\}", self.text, re.M | re.S)
        return variables + [f"local.{name}" for body in bodies for name in re.findall(r"^  (\w+) +=", body, re.M)]


def commands(rng: random.Random, root: Folder, fresh: str) -> list[list[str]]:
    """One command of each kind that fits the files. `fresh` is a name that nothing has."""

    def one(choices: list[str]) -> list[str]:
        return rng.sample(choices, min(1, len(choices)))

    def renamed(address: str) -> str:
        return f"{address.rsplit('.', 1)[0]}.{fresh}"

    blocks = list(root.blocks)
    found = [
        ["prune"],
        ["extract", *rng.sample(blocks, min(len(blocks), rng.randrange(1, 4))), "--into", f"module.{fresh}"],
    ]
    found += [["mv", address, renamed(address)] for address in one(blocks) + one(root.names())]
    found += [["mv", f'{it}["red"]', f'{it}["{fresh}"]'] for it in one(root.having(r"for_each += \{ red = "))]
    found += [["for-each", address, "--key", "web"] for address in one(root.plain())]
    found += [["for-each", address] for address in one(root.having(r"^  count "))]
    for first in one([address for address in root.plain() if re.search(r"copy\d+_a$", address)]):
        if first[:-1] + "b" in root.plain():
            found.append(["for-each", first, first[:-1] + "b", "--as", renamed(first)])
    for call in one(root.calls()):
        child = root.called(call)
        found.append(["inline", call])
        found += [["mv", it, f"{call}.{renamed(it)}"] for it in one([it for it in blocks if it != call])]
        found += [["mv", f"{call}.{it}", renamed(it)] for it in one(list(child.blocks))]
        found += [["mv", f"{call}.{it}", f"{call}.{renamed(it)}"] for it in one(list(child.blocks) + child.names())]
        found += [["for-each", f"{call}.{it}"] for it in one(child.having(r"^  count "))]
    return found


def reason(output: str) -> str:
    """The first blocker, without its addresses."""
    summary = re.findall(r"blocked\[[a-z-]+\]: (.*)", output)[0]
    return re.sub(r"\S*\w[.\[]\S+", "_", summary)


def chain(box: Sandbox, seed: int, tally: Counter[str], made: list[str]) -> None:
    rng = random.Random(seed)
    steps = Steps(Case(box.scratch, [], [], [], [], {}), box)
    box.write(configurations.generate(rng))
    box.must(str(LAB / "bin/terraform-1.15"), "fmt", "-recursive")
    steps.do_deploy()
    done = 0
    for attempt in range(TRIES):
        command = rng.choice(commands(rng, Folder(box.top), f"new{attempt}"))
        if command[0] != "prune" and rng.random() < 0.15:
            command.append("--in-state")
        made.append(shlex.join(command))
        before = steps.before = box.tree()
        code = box.call(box.tool, *command)
        steps.expect("0,3", code)
        if code == 3:
            steps.do_untouched()
            tally[f"{command[0]} refused: {reason(box.output)}"] += 1
            made[-1] += "  # refused"
        elif box.tree() != before:
            tally[command[0]] += 1
            done += 1
            # Some states are ahead of others when the next refactoring comes.
            if done == LENGTH or rng.random() < 0.2:
                steps.do_unchanged()
                made.append("# applied")
        if done == LENGTH:
            break
    require(done == LENGTH, "too many commands were refused")
    box.must(str(LAB / "bin/terraform-1.15"), "fmt", "-check", "-diff", "-recursive")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("chains", type=int, help="how many; the engines take turns")
    parser.add_argument("--seed", type=int, default=0, help="that of the first chain")
    options = parser.parse_args()
    tally: Counter[str] = Counter()
    failures = 0
    for seed in range(options.seed, options.seed + options.chains):
        engine = ENGINES[seed % len(ENGINES)]
        box = Sandbox(str(options.binary.resolve()), engine, Path(tempfile.mkdtemp(prefix="tfmigrate-chain-")))
        made: list[str] = []
        try:
            chain(box, seed, tally, made)
        except Failed as failure:
            failures += 1
            tail = [f"| {line}" for line in box.output.strip().splitlines()[-15:]]
            print(
                f"FAIL seed {seed} on {engine}: {failure}",
                *made,
                *tail,
                f"kept in {box.top}",
                sep="\n     ",
                flush=True,
            )
        else:
            shutil.rmtree(box.scratch)
    for name, times in sorted(tally.items()):
        print(f"{times:6} {name}")
    print(f"{options.chains - failures} chains passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
