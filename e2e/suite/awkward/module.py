"""Makes up the blocks of one module, and of those that it calls."""

import json
import random
import re
from dataclasses import dataclass, field
from typing import Any

from .block import Block, nested
from .values import DATA_FILES, SHAPES

PLACEHOLDER = re.compile(r"\$(string|number|bool|strings|mapping|items|item|named)\b")
VALUE = re.compile(r"(?<!\$)\$(?![$\w{])")
# What can be wrong with a module that nothing has called yet, and that no engine has therefore seen.
FAULTS = [
    Block('variable "@unfit"', ("type = number", 'default = "many"')),
    Block('variable "@untyped"', ("type = lst(string)", "default = []")),
    Block('variable "@misspelled"', ('defualt = "a"', 'default = "a"')),
    Block('output "@empty"', ('description = "It has no value."',)),
    Block('output "@dangling"', ("value = local.@none",)),
    Block("locals", ('@unknown = uppper("a")',)),
    Block('resource "terraform_data" "@off"', ("count = 0", 'inputs = "a"')),
]


@dataclass
class Module:
    """The blocks of one module while they are made up."""

    rng: random.Random
    engine: str
    # What tells its names from those of the other modules.
    letter: str
    caller: "Module | None" = None
    blocks: list[Block] = field(default_factory=list)
    # The files of the modules that it calls, and any others that are not made of `blocks`.
    other_files: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    flipped: dict[str, str] = field(default_factory=dict)
    # By shape: the references that give a value of it.
    known: dict[str, list[str]] = field(default_factory=dict)
    resources: dict[str, str] = field(default_factory=dict)
    calls: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    names: int = 0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def name(self, word: str) -> str:
        self.names += 1
        return f"@{self.letter}{word}{self.names}"

    def add(self, header: str, *lines: str) -> None:
        self.blocks.append(Block(header, lines))

    def text(self) -> str:
        return "\n".join(block.hcl() for block in self.blocks)

    def is_tofu(self) -> bool:
        return self.engine.startswith("tofu")

    def is_read(self, address: str) -> bool:
        return re.search(rf"{re.escape(address)}\b", self.text()) is not None

    def renamable(self) -> list[str]:
        references = re.findall(r"\b(?:var|local)\.@\w+", self.text())
        return [*self.resources, *sorted(set(references)), *(f"output.{name}" for name in self.outputs)]

    def fill(self, pattern: str, depth: int, value: str = "") -> str:
        text = VALUE.sub(lambda _: value, pattern)
        return PLACEHOLDER.sub(lambda found: operand(self.value(found[1], depth + 1)), text)

    def value(self, shape: str, depth: int = 0) -> str:
        pick = self.rng.random()
        if pick < 0.35 and shape in self.known:
            return self.rng.choice(self.known[shape])
        if depth > 1 or 0.35 <= pick < 0.5:
            return self.rng.choice(SHAPES[shape].literals)
        if pick < 0.2 or 0.5 <= pick < 0.7:
            return self.reference(shape, depth)
        if pick < 0.88:
            return self.fill(self.rng.choice(SHAPES[shape].computed), depth)
        if pick < 0.95:
            return self.fill(f"sensitive(${shape})", depth)
        return self.fill(f"$bool ? ${shape} : " + self.rng.choice(["null", f"${shape}"]), depth)

    def reference(self, shape: str, depth: int) -> str:
        pick = self.rng.random()
        if pick < (0.85 if self.caller else 0.6):
            reference = self.variable(shape, depth)
        elif pick < (0.95 if self.caller else 0.8):
            reference = f"local.{self.name('local')}"
            self.add("locals", f"{reference[6:]} = {self.value(shape, depth + 1)}")
        else:
            reference = self.resource([f"input = {self.value(shape, depth + 1)}"]) + ".output"
        self.known.setdefault(shape, []).append(reference)
        return reference

    def variable(self, shape: str, depth: int) -> str:
        name, literals = self.name("var"), SHAPES[shape].literals
        lines = [f"type = {self.rng.choice(SHAPES[shape].constraints)}"] if self.chance(0.85) else []
        is_nullable = self.chance(0.7)
        default = "null" if is_nullable and self.chance(0.15) else self.rng.choice(literals)
        lines.append(f"default = {default}")
        if not is_nullable:
            lines.append("nullable = false")
        if self.chance(0.1):
            lines.append("sensitive = true")
        if self.chance(0.05):
            lines += condition("validation", f"var.{name}")
        self.add(f'variable "{name}"', *lines)
        if self.chance(0.02):
            override = Block(f'variable "{name}"', (f"default = {self.rng.choice(literals)}",))
            self.other_files["override.tf"] = self.other_files.get("override.tf", "") + override.hcl()
        if self.caller is None:
            self.flipped[name] = "null" if self.chance(0.1) else self.rng.choice(literals)
        elif self.chance(0.8):
            self.arguments.append(f"{name} = {'null' if self.chance(0.05) else self.caller.value(shape, depth)}")
        return f"var.{name}"

    def resource(self, lines: list[str], kind: str = "terraform_data") -> str:
        name = self.name("res")
        self.add(f'resource "{kind}" "{name}"', *lines)
        self.resources[f"{kind}.{name}"] = "\n".join(lines)
        return f"{kind}.{name}"

    def output(self, value: str, *more: str) -> None:
        name = self.name("out")
        is_marked = self.caller is None or self.chance(0.15)
        self.add(f'output "{name}"', f"value = {value}", *(["sensitive = true"] if is_marked else []), *more)
        self.outputs.append(name)

    def use(self) -> None:
        """Makes up a value, and something that the engine evaluates it for."""
        shape = self.rng.choice([*SHAPES, "string", "strings"])
        value = self.reference(shape, 0)
        scalar = self.rng.choice(SHAPES[shape].scalars)
        anything = self.rng.choice(SHAPES[shape].scalars + SHAPES[shape].others)
        pick = self.rng.random()
        if self.chance(0.04):
            self.remote_state(value)
        elif pick < 0.1:
            self.typed(shape, value)
        elif pick < 0.3:
            triggers = "{\n    v = " + self.fill(scalar, 0, value) + "\n  }"
            if shape == "mapping" and self.chance(0.6):
                triggers = self.fill(self.rng.choice(["$", "$bool ? $ : {}", "merge($, $mapping)"]), 0, value)
            self.resource([f"triggers = {triggers}", *self.meta_arguments()], "null_resource")
        elif pick < 0.45:
            self.resource([f"input = {self.fill(anything, 0, value)}", *self.meta_arguments()])
        elif pick < 0.75:
            self.repeated(shape, value)
        elif pick < 0.82:
            self.output(self.fill(anything, 0, value), *(condition("precondition", value) if self.chance(0.2) else []))
        elif pick < 0.86:
            self.add("locals", f"{self.name('unread')} = {self.fill(anything, 0, value)}")
        elif pick < 0.91:
            name = "@check" if '"@check"' not in self.text() else self.name("check")
            self.add(f'check "{name}"', *self.scoped_data(), *condition("assert", value, self.fill(scalar, 0, value)))
        elif pick < 0.96:
            kind = self.rng.choice(["precondition", "postcondition"])
            self.resource(nested("lifecycle", condition(kind, value, self.fill(scalar, 0, value))))
        else:
            self.switched(self.fill(anything, 0, value))

    def typed(self, shape: str, value: str) -> None:
        """A resource whose schema converts its arguments, now and then with a provider configuration of its own."""
        lines = [self.fill(line, 0, value) for line in self.rng.choice(SHAPES[shape].arguments)]
        if self.caller is None and self.chance(0.3):
            lines.insert(0, f"provider = {self.provider()}")
        self.resource(lines, "aws_launch_template")

    def provider(self) -> str:
        alias = self.name("alias")
        self.add('provider "aws"', f'alias = "{alias}"', f'profile = "{alias}"')
        return f"aws.{alias}"

    def scoped_data(self) -> list[str]:
        """Now and then, a data source for a `check` block."""
        if self.chance(0.7):
            return []
        header = f'data "terraform_remote_state" "{self.name("scoped")}"'
        return nested(header, ['backend = "local"', 'config = { path = "${path.module}/@note.json" }'])

    def repeated(self, shape: str, value: str) -> None:
        repetition, read = (self.fill(it, 0, value) for it in self.rng.choice(SHAPES[shape].repetitions))
        if self.chance(0.5) and "[" not in read[:1]:
            self.resource([repetition, f"triggers = {{\n    v = {read}\n  }}"], "null_resource")
            return
        address = self.resource([repetition, f"input = {read}"])
        if repetition.startswith("count"):
            reads = [
                'join("", $[*].id)',
                "$[*].output",
                "$.*.input",
                "length($) > 0 ? $[0].output : null",
                "try($[0].input, null)",
            ]
        else:
            reads = ["values($)[*].output", "{ for k, it in $ : k => it.input }", 'try($["a"].output, null)', "keys($)"]
        self.read(self.fill(self.rng.choice(reads), 0, address))

    def remote_state(self, default: str) -> None:
        """Its outputs can have any type, whatever their names, and its defaults keep theirs."""
        name = self.name("state")
        config = 'config = { path = "${path.module}/@note.json" }'
        self.add(
            f'data "terraform_remote_state" "{name}"', 'backend = "local"', config, f"defaults = {{ v = {default} }}"
        )
        outputs = f"data.terraform_remote_state.{name}.outputs"
        read = self.rng.choice([f"{outputs}.id[0]", f"jsonencode({outputs}.v)", f'try({outputs}.none, "none")'])
        self.resource([f"triggers = {{\n    v = {read}\n  }}"], "null_resource")

    def keyed(self) -> str:
        """A resource whose keys are written out, and something else that reads them."""
        name = self.name("local")
        self.add("locals", f"{name} = {{ old = {self.value('string')}, other = 2 }}")
        address = self.resource([f"for_each = local.{name}", "input = each.value"])
        read = self.rng.choice([f"local.{name}.old", f'{address}["old"].output', f"local.{name}.other"])
        if self.chance(0.5):
            self.add(f'check "{self.name("check")}"', *condition("assert", read))
        else:
            self.add("locals", f"{self.name('unread')} = {read}")
        return address

    def read(self, value: str) -> None:
        if self.chance(0.5):
            self.resource([f"input = {value}"])
        elif self.chance(0.6):
            self.output(value)

    def switched(self, value: str) -> None:
        """A resource that a switch turns off, and a reference to it behind that switch."""
        switch = self.reference("bool", 0)
        if self.is_tofu():
            address = self.resource([f"input = {value}", *nested("lifecycle", [f"enabled = {switch}"])])
        else:
            address = self.resource([f"count = {switch} ? 1 : 0", f"input = {value}"]) + "[0]"
        self.resource([f"input = {switch} ? {address}.output : null"])

    def meta_arguments(self) -> list[str]:
        if self.chance(0.75) or not self.resources:
            return []
        other = self.rng.choice(list(self.resources))
        choices = [
            [f"depends_on = [{other}]"],
            nested("lifecycle", [f"replace_triggered_by = [{other}]"]),
            nested("lifecycle", ["create_before_destroy = true"]),
            nested("lifecycle", ["ignore_changes = all"]),
            nested('provisioner "local-exec"', ["when = destroy", 'command = "echo ${self.id}"']),
        ]
        if self.engine != "terraform-1.5" and self.caller is None:
            name = self.name("token")
            self.add(f'variable "{name}"', 'default = "t"', "ephemeral = true")
            choices.append(nested("connection", ['host = "localhost"', f"password = var.{name}"]))
        return self.rng.choice(choices)

    def copies(self) -> list[str]:
        shape = self.rng.choice(list(SHAPES))
        return [self.resource([f"input = {self.value(shape)}", 'triggers_replace = "same"']) for _ in range(2)]

    def with_history(self) -> str:
        """A resource that a `moved` or an `import` block names, which has done its work once it is deployed."""
        address = self.resource([f"input = {self.value('string')}"])
        if self.chance(0.5):
            self.add("moved", f"from = {address}_old", f"to = {address}")
        else:
            provider = ["provider = terraform"] if self.chance(0.3) else []
            self.add("import", f"to = {address}", 'id = "imported"', *provider)
        return address

    def call(self, letter: str, meta: list[str] | None = None, key: str = "", guard: str = "") -> tuple[str, "Module"]:
        """`key` picks the instance whose outputs are read, and `guard` holds while that exists."""
        child = Module(self.rng, self.engine, letter, self)
        for _ in range(self.rng.randint(1, 3)):
            child.use()
        if self.caller is None and self.chance(0.12):
            child.call("n")
        name = self.name("call")
        order = [f"depends_on = [{next(iter(self.resources))}]"] if self.resources and self.chance(0.1) else []
        is_passed = self.caller is None and "aws_launch_template" in child.text() and self.chance(0.5)
        providers = [f"providers = {{ aws = {self.provider()}, null = null }}"] if is_passed else []
        self.add(f'module "{name}"', f'source = "./{name}"', *child.arguments, *order, *providers, *(meta or []))
        self.calls.append(f"module.{name}")
        for output in child.outputs:
            value = f"module.{name}{key}.{output}"
            self.read(f"{guard} ? {value} : null" if guard else value)
        if self.chance(0.05):
            self.resource([f"depends_on = [module.{name}]"])
        if not meta and self.chance(0.05):
            self.read(f"module.{name}")
        self.other_files |= {f"{name}/{path}": text for path, text in child.files().items()}
        return f"module.{name}", child

    def switched_call(self, letter: str) -> tuple[str, "Module"]:
        switch = self.reference("bool", 0)
        if self.is_tofu():
            return self.call(letter, nested("lifecycle", [f"enabled = {switch}"]), "", switch)
        return self.call(letter, [f"count = {switch} ? 1 : 0"], "[0]", switch)

    def call_near_copy(self, call: str) -> None:
        """Calls a copy of the module of `call`, in which some literals differ."""
        name = call[7:]
        old, new = self.rng.choice([('"a"', '"z"'), ('"none"', '"nil"'), ("n-", "o-"), (", 1)", ", 0)"), ("", "")])
        for path, text in list(self.other_files.items()):
            if path.startswith(f"{name}/"):
                self.other_files[path.replace(name, f"{name}b", 1)] = text.replace(old, new) if ".tf" in path else text
        original = next(block for block in self.blocks if block.header == f'module "{name}"')
        self.add(f'module "{name}b"', f'source = "./{name}b"', *original.lines[1:])

    def hand_written(self) -> str:
        """A resource that a module which nothing calls has too, with a variable that may convert its argument."""
        shape = self.rng.choice(list(SHAPES))
        shared = Module(self.rng, self.engine, "s", Module(self.rng, self.engine, "t"))
        pattern = self.rng.choice(["$", "{ v = $ }", '[$, "x"]'])
        shared.resource([f"input = {self.fill(pattern, 0, shared.variable(shape, 2))}"])
        if self.chance(0.12):
            shared.blocks.append(self.rng.choice(FAULTS))
        self.other_files |= {f"@shared/{path}": text for path, text in shared.files().items()}
        address = self.resource([f"input = {self.fill(pattern, 0, self.value(shape))}"])
        self.read(f"{address}.output")
        return address

    def files(self) -> dict[str, str]:
        has_json = self.chance(0.08)
        document: dict[str, Any] = {}
        texts = []
        for block in self.blocks:
            if has_json and block.fits_json() and self.chance(0.6):
                block.add_to(document)
            else:
                texts.append(block.hcl())
        text = "\n".join(texts)
        files = {"main.tf": text.replace("\n", "\r\n") if self.chance(0.1) else text, **self.other_files}
        if document:
            files["more.tf.json"] = json.dumps(document, indent=2, ensure_ascii=False)
        return files | (DATA_FILES if "@note" in self.text() else {})


def operand(text: str) -> str:
    return f"({text})" if re.search(r" [?&|=>+*]|^<<", text) and not text.startswith(("[", "{")) else text


def condition(kind: str, reference: str, value: str = "") -> list[str]:
    return nested(kind, [f'condition = jsonencode([{value or reference}]) != "x"', 'error_message = "It is wrong."'])
