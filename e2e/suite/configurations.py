"""Seeded configurations for the chains of refactorings. They use the built-in terraform_data and the null provider."""

import json
import random
from dataclasses import dataclass, field

WORDS = ["web", "app", "db", "api", "jobs", "edge", "logs", "auth"]
TYPES = {"string": ['"7"', "7", "true"], "number": ["3", '"3"'], "any": ['"x"', "4", '["a", 1]'], "bool": ['"true"']}


@dataclass
class Module:
    """One module as it is written, block by block. Each block reads only the ones before it."""

    rng: random.Random
    is_root: bool
    blocks: list[str] = field(default_factory=list)
    # Expressions that give a string or a number, and that later blocks may read.
    scalars: list[str] = field(default_factory=list)
    # Expressions of any type.
    values: list[str] = field(default_factory=list)
    resources: list[str] = field(default_factory=list)

    def name(self, stem: str) -> str:
        return f"{stem}{len(self.blocks)}"

    def scalar(self) -> str:
        if self.scalars and self.rng.random() < 0.8:
            return self.rng.choice(self.scalars)
        return json.dumps(self.rng.choice(WORDS))

    def value(self) -> str:
        shapes = [
            self.scalar(),
            f'"${{{self.scalar()}}}-${{{self.scalar()}}}"',
            f"[for id in [{self.scalar()}] : upper(id)]",
            f"{{ left = {self.scalar()}, right = {self.rng.randrange(9)} }}",
            f'{self.scalar()} == "web" ? 1 : "other"',
        ]
        return self.rng.choice(shapes + self.values[-3:])

    def extras(self) -> str:
        roll = self.rng.random()
        if not self.resources or roll < 0.7:
            return ""
        other = self.rng.choice(self.resources)
        if roll < 0.95:
            return f"depends_on = [{other}]\n"
        return f"lifecycle {{\nreplace_triggered_by = [{other}]\n}}\n"

    def resource(self, name: str, body: str, kind: str = "terraform_data") -> str:
        self.blocks.append(f'# About {name}.\nresource "{kind}" "{name}" {{\n{body}\n{self.extras()}}}')
        self.resources.append(f"{kind}.{name}")
        return self.resources[-1]

    def add_plain(self) -> None:
        value = self.value()
        if self.rng.random() < 0.2:
            value = f"<<-TEXT\n  for ${{{self.scalar()}}}\nTEXT"
        self.scalars.append(self.resource(self.name("one"), f"input = {value}") + ".id")

    def add_null(self) -> None:
        provider = "provider = null.other\n" if self.is_root and self.rng.random() < 0.5 else ""
        body = f"{provider}triggers = {{ on = {self.scalar()} }}"
        self.scalars.append(self.resource(self.name("null"), body, "null_resource") + ".id")

    def add_copies(self) -> None:
        shared = self.scalar()
        inputs = [f"input = {{ size = {size}, peer = {self.scalar()}, shared = {shared} }}" for size in (1, 2)]
        stem = self.name("copy")
        earlier = list(self.resources)
        for letter, body in zip("ab", inputs, strict=True):
            self.resources = list(earlier)
            self.scalars.append(self.resource(f"{stem}_{letter}", body) + ".id")

    def add_local(self) -> None:
        name = self.name("value")
        self.blocks.append(f"locals {{\n{name} = {self.value()}\n}}")
        self.values.append(f"local.{name}")

    def add_list(self) -> str:
        name = self.name("items")
        elements = json.dumps(self.rng.sample(self.rng.choice([WORDS, WORDS, [8080, 443, 22]]), 2))
        if self.is_root and self.rng.random() < 0.5:
            self.blocks.append(f'variable "{name}" {{\ndefault = {elements}\n}}')
            return f"var.{name}"
        self.blocks.append(f"locals {{\n{name} = {elements}\n}}")
        return f"local.{name}"

    def add_counted(self) -> None:
        items = self.add_list()
        body = f"count = length({items})\ninput = {{ item = {items}[count.index], at = count.index }}"
        address = self.resource(self.name("many"), body)
        self.scalars += [f"{address}[1].id", f'join(",", {address}[*].id)']
        self.values.append(f"{address}[*].id")

    def add_keyed(self) -> None:
        # A key that an argument holds cannot be renamed.
        varying = self.rng.choice(["each.key", "each.value", "each.value"])
        body = f"for_each = {{ red = 1, blue = 2 }}\ninput = [{varying}, {self.scalar()}]"
        address = self.resource(self.name("keyed"), body)
        self.scalars.append(f'{address}["red"].id')

    def add_call(self, source: str, kind: str) -> None:
        name = self.name("call")
        arguments = f"label = {self.scalar()}\n"
        if self.rng.random() < 0.7:
            arguments += f"setting = {self.rng.choice(TYPES[kind])}\n"
        if self.resources and self.rng.random() < 0.2:
            arguments += f"depends_on = [{self.rng.choice(self.resources)}]\n"
        self.blocks.append(f'module "{name}" {{\nsource = "{source}"\n{arguments}}}')
        self.scalars.append(f"module.{name}.id")
        self.values.append(f"module.{name}.all")

    def add_some(self, number: int) -> None:
        kinds = [self.add_plain, self.add_null, self.add_copies, self.add_local, self.add_counted, self.add_keyed]
        for _ in range(number):
            self.rng.choice(kinds)()

    def text(self) -> str:
        outputs = [
            f'output "id" {{\nvalue = {self.scalars[-1]}\n}}',
            f'output "all" {{\nvalue = [{", ".join(self.scalars + self.values)}]\n}}',
        ]
        return "\n\n".join(self.blocks + outputs) + "\n"


def child(rng: random.Random, files: dict[str, str], folder: str, depth: int) -> str:
    """Writes a module, and returns the type of its variable `setting`."""
    kind = rng.choice(sorted(TYPES))
    module = Module(rng, is_root=False, scalars=["var.label"], values=["var.setting"])
    module.blocks.append('variable "label" {\ntype = string\n}')
    module.blocks.append(f'variable "setting" {{\ntype = {kind}\ndefault = {TYPES[kind][0]}\n}}')
    module.resource("this", "input = [var.label, var.setting]")
    module.add_some(rng.randrange(1, 3))
    if depth and rng.random() < 0.4:
        module.add_call("./inner", child(rng, files, f"{folder}/inner", depth - 1))
    files[f"{folder}/main.tf"] = module.text()
    return kind


def generate(rng: random.Random) -> dict[str, str]:
    files = {"terraform.tfvars": 'stage = "prod"\n'}
    root = Module(rng, is_root=True, scalars=["var.stage"])
    root.blocks += ['variable "stage" {\ntype = string\n}', 'provider "null" {\nalias = "other"\n}']
    root.add_some(rng.randrange(2, 4))
    for folder in ("first", "second"):
        kind = child(rng, files, folder, 1)
        for _ in range(rng.choice([1, 1, 2])):
            root.add_call(f"./{folder}", kind)
        root.add_some(rng.randrange(1, 3))
    files["main.tf"] = root.text()
    return files
