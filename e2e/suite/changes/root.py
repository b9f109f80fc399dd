"""A small root, the edits that people make to one, and the `moved` blocks that they write or forget."""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass, field
from random import Random

from suite.changes.kinds import BUILT_IN, KINDS, Kind

SHAPES = ["once", "once", "count", "for_each", "switch"]
SOURCES = ["literal", "local", "default", "tfvars", "file"]
ITEMS = ["ash", "birch", "cedar", "dog wood", "elm"]


@dataclass
class Block:
    """A resource or a call. `role` stays the same through every edit, and is in the values of its objects."""

    role: str
    name: str
    shape: str
    items: list[str]
    source: str
    is_on: bool = True
    is_in_module: bool = False
    version: int = 0
    note: int = 0
    ignores_changes: bool = False
    reads: str | None = None
    kind: Kind = BUILT_IN

    def instances(self) -> dict[str, str]:
        """By the item that an instance stands for, its key with brackets."""
        if self.shape == "count":
            return {item: f"[{index}]" for index, item in enumerate(self.items)}
        if self.shape == "for_each":
            return {item: f'["{item}"]' for item in self.items}
        return {self.items[0]: "" if self.shape == "once" else "[0]"} if self.shape == "once" or self.is_on else {}


@dataclass
class Root:
    call: Block
    blocks: list[Block]
    moves: list[tuple[str, str]] = field(default_factory=list)

    def objects(self) -> dict[tuple[str, str, str], str]:
        """Each object's address, by what it stands for."""
        found = {}
        for block in self.blocks:
            calls = {item: f"module.{self.call.name}{key}." for item, key in self.call.instances().items()}
            for outer, prefix in (calls if block.is_in_module else {self.call.items[0]: ""}).items():
                for item, key in block.instances().items():
                    found[block.role, outer, item] = f"{prefix}{block.kind.name}.{block.name}{key}"
        return found


class Writer:
    """The files of a root."""

    def __init__(self, root: Root) -> None:
        self.root = root
        self.files = {"main.tf": "", "m/main.tf": 'variable "site" {}\n'}
        self.tfvars: dict[str, object] = {}
        self.inputs = ""

    def value(self, block: Block, name: str, value: object) -> str:
        """An expression that has `value`, from the block's source. The module gets it through a variable."""
        name, written = f"{block.role}_{name}", json.dumps(value)
        if block.source == "local":
            self.files["main.tf"] += f"locals {{\n  {name} = {written}\n}}\n"
            written = f"local.{name}"
        elif block.source == "default":
            self.files["main.tf"] += f'variable "{name}" {{\n  default = {written}\n}}\n'
            written = f"var.{name}"
        elif block.source == "tfvars":
            self.files["main.tf"] += f'variable "{name}" {{}}\n'
            self.tfvars[name] = value
            written = f"var.{name}"
        elif block.source == "file":
            self.files[f"{name}.json"] = written
            written = f'jsondecode(file("${{path.module}}/{name}.json"))'
        if not block.is_in_module or block.source == "literal":
            return written
        self.files["m/main.tf"] += f'variable "{name}" {{}}\n'
        self.inputs += f"  {name} = {written}\n"
        return f"var.{name}"

    def repetition(self, block: Block) -> tuple[str, str]:
        """The meta-argument, and the expression for an instance's item."""
        if block.shape == "once":
            return "", json.dumps(block.items[0])
        if block.shape == "switch":
            return f"  count = {self.value(block, 'on', block.is_on)} ? 1 : 0\n", json.dumps(block.items[0])
        items = self.value(block, "items", block.items)
        if block.shape == "count":
            return f"  count = length({items})\n", f"{items}[count.index]"
        return f"  for_each = toset({items})\n", "each.key"

    def resource(self, block: Block) -> None:
        repetition, item = self.repetition(block)
        site = "var.site" if block.is_in_module else json.dumps(self.root.call.items[0])
        parts = [site, json.dumps(block.role), item]
        version = self.value(block, "version", block.version)
        for other in self.root.blocks:
            if other.role == block.reads and other.shape == "once" and other.is_in_module == block.is_in_module:
                parts.append(f"{other.kind.name}.{other.name}.id")
        body = block.kind.body.replace("; ", "\n  ").replace("NOTE", str(block.note + 1)).replace("VERSION", version)
        body = body.replace("NAME", f'join("-", [{", ".join(parts)}])')
        text = f'resource "{block.kind.name}" "{block.name}" {{\n{repetition}  {body}\n'
        text += f"  lifecycle {{\n    ignore_changes = [{block.kind.ignorable}]\n  }}\n" * block.ignores_changes
        self.files["m/main.tf" if block.is_in_module else "main.tf"] += text + "}\n"

    def write(self) -> Writer:
        for block in self.root.blocks:
            self.resource(block)
        repetition, site = self.repetition(self.root.call)
        call = f'module "{self.root.call.name}" {{\n  source = "./m"\n{repetition}  site = {site}\n{self.inputs}}}\n'
        self.files["main.tf"] += call
        self.files["moved.tf"] = "".join(
            f"moved {{\n  from = {old}\n  to = {new}\n}}\n" for old, new in self.root.moves
        )
        self.files["terraform.tfvars.json"] = json.dumps(self.tfvars)
        return self


def some_block(random: Random, role: str) -> Block:
    items = random.sample(ITEMS, random.randint(1, 3))
    return Block(role, role, random.choice(SHAPES), items, random.choice(SOURCES), is_on=random.random() < 0.8)


def some_root(random: Random) -> Root:
    blocks = [some_block(random, role) for role in random.sample(["db", "logs", "queue", "disk"], random.randint(1, 4))]
    for position, block in enumerate(blocks):
        block.is_in_module = random.random() < 0.4
        block.ignores_changes = random.random() < 0.1
        block.reads = random.choice(blocks[:position]).role if position and random.random() < 0.4 else None
    return Root(some_block(random, "site"), blocks)


def edit(random: Random, root: Root) -> None:
    block = random.choice([root.call, *root.blocks, *root.blocks])
    kinds = ["rename", "rename", "reshape", "cross", "drop", "insert", "switch", "version", "note", "source", "delete"]
    match random.choice(kinds):
        case "rename":
            block.name += "_new"
        case "reshape":
            block.shape = random.choice(SHAPES)
        case "cross" if block is not root.call:
            block.is_in_module = not block.is_in_module
        case "drop" if len(block.items) > 1:
            block.items.pop(random.randrange(len(block.items)))
        case "insert":
            block.items.insert(random.randint(0, len(block.items)), f"fir{len(block.items)}")
            block.items = list(dict.fromkeys(block.items))
        case "switch":
            block.is_on = not block.is_on
        case "version":
            block.version += 1
        case "source":
            block.source = random.choice(SOURCES)
        case "delete" if block is not root.call:
            root.blocks.remove(block)
        case _:
            block.note += 1


def without_last_key(address: str) -> str:
    return address[: address.rindex("[")] if address.endswith("]") else address


def type_of(address: str) -> str:
    return address.split(".")[-2]


def moves(random: Random, old: Root, new: Root) -> list[tuple[str, str]]:
    """The right blocks, none, or the right ones with a mistake."""
    were, are = old.objects(), new.objects()
    right = [(were[it], are[it]) for it in were if it in are and were[it] not in are.values()]
    way = random.choice(["right", "right", "none", "none", "whole", "call", "misspelt", "crossed", "short", "all"])
    if way == "call" and old.call.name != new.call.name:
        return [(f"module.{old.call.name}", f"module.{new.call.name}")]
    if way == "all":
        return [(were[it], are[it]) for it in were if it in are and were[it] != are[it]]
    if way == "none" or not right:
        return []
    if way == "whole":
        wholes = dict.fromkeys((without_last_key(was), without_last_key(now)) for was, now in right)
        return [(was, now) for was, now in wholes if was != now]
    if way == "misspelt":
        right[0] = (right[0][0], ".x".join(right[0][1].rsplit(".", 1)))
    # Whether an object can move to another type is for a real provider to say.
    if way == "crossed" and len(right) > 1 and type_of(right[0][0]) == type_of(right[1][0]):
        right[:2] = [(right[0][0], right[1][1]), (right[1][0], right[0][1])]
    return right[1:] if way == "short" else right


def pair(seed: str) -> tuple[Writer, Writer]:
    random = Random(seed)
    old = some_root(random)
    # With few types in one root, its objects can be taken for each other.
    of_kinds = Random(f"{seed}/kinds")
    kinds = of_kinds.sample(KINDS, of_kinds.randint(1, 3))
    for block in old.blocks:
        block.kind = of_kinds.choice(kinds)
    new = copy.deepcopy(old)
    for _ in range(random.randint(1, 3)):
        edit(random, new)
    new.moves = moves(random, old, new)
    return Writer(old).write(), Writer(new).write()
