"""One small configuration, and the commands to try on it. Every name starts with `@`, so that many fit in one root."""

import random
import re
from dataclasses import dataclass

from .module import Module

# The words of a command. `&&` has one command follow another, and only the last is judged.
Command = list[str]
# The judge copies the deployed root to this folder for a command that names it.
TWIN = "../@twin"
TO_ROOT = ["--to-root", "../@data"]
INTO = ["--into", "module.@part"]
COMMANDS_FOR_EACH_SCENARIO = 4


@dataclass(frozen=True)
class Scenario:
    files: dict[str, str]
    # Other values for the root's variables, as HCL.
    flipped: dict[str, str]


class Draw:
    """A scenario while it is made up. The commands in `first` are those that it was made for."""

    def __init__(self, rng: random.Random, engine: str) -> None:
        self.rng, self.root = rng, Module(rng, engine, "r")
        self.first: list[Command] = []
        self.more: list[Command] = []
        self.chores: list[Command] = [["prune", "--unused"]]

    def repeated_call(self) -> None:
        repetition, key = self.rng.choice([("count = 2", "[1]"), ('for_each = toset(["a", "b"])', '["b"]')])
        call, child = self.root.call("m", [repetition], key)
        self.first += [["mv", f"{call}.{it}", it] for it, text in child.resources.items() if not is_repeated(text)]
        self.more.append(["mv", call, *TO_ROOT])
        if repetition.startswith("count"):
            self.more.append(["for-each", call, "--keys", "x,y"])
        self.inside(call, child)

    def switched_call(self) -> None:
        call, child = self.root.switched_call("m")
        self.more += [["mv", call, "module.@new"], ["extract", call, *INTO], ["mv", call, *TO_ROOT]]
        if self.root.chance(0.2):
            self.first.append(["for-each", call, "--key", "a"] if self.root.is_tofu() else ["mv", call, *TO_ROOT])
        self.inside(call, child)

    def plain_call(self) -> None:
        # With the caller's letter, the two modules can have the same names.
        call, child = self.root.call(self.rng.choice("mmr"))
        self.first.append(["inline", call])
        if self.root.chance(0.3):
            self.root.use()
        self.chores.append(["mv", f"./{call[7:]}", "./@modules/moved"])
        self.more += [["for-each", call, "--key", "a"], ["mv", call, *TO_ROOT], ["mv", call, "module.@new"]]
        self.more += [["mv", f"{call}.{it}", f"{it}_out"] for it in child.resources]
        self.more += [["mv", it, f"{call}.{it}_in"] for it in self.root.resources]
        self.inside(call, child)

    def inside(self, call: str, child: Module) -> None:
        """The commands that act within the module that `call` calls."""
        there = ["-C", call[7:]]
        self.first += [["inline", *there, inner] for inner in child.calls]
        self.more += [["for-each", *there, it] for it, text in child.resources.items() if counts_a_list(text)]
        self.more += [["extract", *there, it, *INTO] for it in self.some(list(child.resources))]
        self.more += [["mv", *there, it, f"{it}_new"] for it in self.some(child.renamable())]

    def two_modules(self) -> None:
        """Two folders that are nearly the same, and commands that name both."""
        call, child = self.root.call("m")
        self.root.call_near_copy(call)
        both = ["-C", f"{call[7:]}*"]
        self.first += [["extract", *both, it, *INTO, "--source", "../@common"] for it in child.resources][:2]
        self.first += [["for-each", *both, it] for it, text in child.resources.items() if counts_a_list(text)]
        self.more += [["inline", *both, inner] for inner in child.calls]
        self.more += [["mv", *both, it, f"{it}_new"] for it in self.some(child.renamable())]
        self.more.append(["prune", "--unused", *both])

    def root_alone(self) -> None:
        root = self.root
        for _ in range(self.rng.randint(1, 3)):
            root.use()
        if root.chance(0.3):
            self.first.append(["extract", root.hand_written(), *INTO, "--source", "./@shared"])
        if root.chance(0.15):
            address = root.keyed()
            self.first.append(["mv", f'{address}["old"]', f'{address}["new"]'])
        if root.chance(0.25):
            self.first.append(["for-each", *root.copies(), "--as", "terraform_data.@both"])
        if root.chance(0.15):
            address = root.with_history()
            self.first.append(self.rng.choice(history_commands(address)))

    def on_resources(self) -> None:
        resources = self.root.resources
        for address, text in resources.items():
            self.more += [["extract", address, *INTO], ["mv", address, *TO_ROOT]]
            if counts_a_list(text):
                self.first.append(["for-each", address])
            elif not is_repeated(text) and self.root.chance(0.3):
                self.more.append(["for-each", address, "--key", "a"])
        if len(resources) > 1:
            self.more.append(["extract", *self.rng.sample(list(resources), 2), *INTO])
        for address in self.some(list(resources)):
            self.more.append(["mv", address, f"{address}_new"])
            self.chores.append(["mv", address, "--to-file", "other.tf"])
            self.chores.append(["extract", address, *INTO, "&&", "inline", INTO[1]])
            self.chores.append(["extract", "-C", ".", "-C", TWIN, address, *INTO, "--source", "../@common"])
        unread = [it for it in [*resources, *self.root.calls] if not self.root.is_read(it)]
        self.chores += [["forget", it] for it in self.some(unread)]

    def some(self, choices: list[str]) -> list[str]:
        return self.rng.sample(choices, min(1, len(choices)))

    def commands(self) -> list[Command]:
        self.more += self.rng.sample(self.chores, min(2, len(self.chores)))
        self.rng.shuffle(self.more)
        commands = (self.first + self.more)[:COMMANDS_FOR_EACH_SCENARIO]
        return [[*it, "--in-state"] if self.root.chance(0.05) and can_go_in_state(it) else it for it in commands]


def history_commands(address: str) -> list[Command]:
    """For a resource that a `moved` or an `import` block names. The judge commits the files before `--applied`."""
    prune = ["prune", "--applied", "HEAD"]
    return [
        prune,
        ["mv", address, f"{address}_new", "&&", *prune],
        ["extract", address, *INTO, "&&", *prune],
        ["extract", address, *INTO],
        ["for-each", address, "--key", "a"],
        ["forget", address],
        ["prune"],
    ]


def can_go_in_state(command: Command) -> bool:
    return command[0] != "prune" and not {"&&", "--to-root", "--to-file", "./@modules/moved"} & set(command)


def generate(rng: random.Random, engine: str) -> tuple[Scenario, list[Command]]:
    draw = Draw(rng, engine)
    kinds = {
        draw.repeated_call: 8,
        draw.switched_call: 4,
        draw.two_modules: 7,
        draw.plain_call: 43,
        draw.root_alone: 38,
    }
    rng.choices(list(kinds), list(kinds.values()))[0]()
    draw.on_resources()
    return Scenario(draw.root.files(), draw.root.flipped), draw.commands()


def is_repeated(resource: str) -> bool:
    return re.match("count|for_each", resource) is not None


def counts_a_list(resource: str) -> bool:
    return re.match(r"count = .*length\(.*\)( : 0)?$", resource, re.M) is not None
