"""Small configurations that use what differs between two schemas of a type, in each way that it can be written."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

# A body has the text of each argument, and a list of bodies for each kind of nested block.
Body = dict[str, Any]
Path = tuple[str, ...]
Errors = list[tuple[int, str]]

# Some types nest without end.
DEEPEST = 4
HUGE_SCHEMA_BYTES = 300_000
MOST_SURVEYED_LINES = 400
MOST_DIFFERENCES = 40
UNKNOWN = "var.any"


@dataclass
class Subject:
    keyword: str
    kind: str
    old: Any
    new: Any

    @property
    def name(self) -> str:
        return f"data.{self.kind}" if self.keyword == "data" else self.kind

    @cached_property
    def is_huge(self) -> bool:
        """The engine takes seconds for each block of such a type."""
        return any(len(json.dumps(schema)) > HUGE_SCHEMA_BYTES for schema in (self.old, self.new))

    def block(self, body: Body, is_dynamic: bool = False) -> str:
        text = "".join(line for _, line in lines(body, (), is_dynamic))
        if self.keyword == "provider":
            return f'provider "{self.kind}" {{\n{text}alias = "MYNAME"\n}}\n{USERS[self.kind]}'
        return f'{self.keyword} "{self.kind}" "MYNAME" {{\n{text}}}\n'

    def case(self, what: str, body: Body, more: str = "") -> "Case":
        return Case(f"{self.name}{what}", {".tf": self.block(body) + more}, self, body)


# The engine validates only a provider configuration that something uses.
USERS = {
    provider: f'{block} "MYNAME" {{\nprovider = {provider}.MYNAME\n{arguments}}}\n'
    for provider, block, arguments in (
        ("aws", 'data "aws_partition"', ""),
        ("azurerm", 'data "azurerm_client_config"', ""),
        ("google", 'data "google_client_config"', ""),
        ("helm", 'resource "helm_release"', 'name = "a"\nchart = "a"\n'),
        ("kubernetes", 'data "kubernetes_all_namespaces"', ""),
    )
}


@dataclass
class Case:
    title: str
    # By the ending of each file's name. MYNAME stands for a name that no other case has.
    files: dict[str, str]
    subject: Subject
    body: Body = field(default_factory=dict)


def lines(body: Body, above: Path, is_dynamic: bool = False) -> Iterator[tuple[Path, str]]:
    for name, value in body.items():
        path = (*above, name)
        if isinstance(value, str):
            yield path, f"{name} = {value}\n"
            continue
        for nested in value:
            yield path, f'dynamic "{name}" {{\nfor_each = [1]\ncontent {{\n' if is_dynamic else f"{name} {{\n"
            yield from lines(nested, path, is_dynamic)
            yield path, "}\n}\n" if is_dynamic else "}\n"


def as_json(body: Body, is_dynamic: bool = False) -> Body:
    found: Body = {name: f"${{{value}}}" for name, value in body.items() if isinstance(value, str)}
    for name, blocks in body.items():
        if not isinstance(blocks, str) and is_dynamic:
            found.setdefault("dynamic", {})[name] = {"for_each": [1], "content": as_json(blocks[0], is_dynamic)}
        elif not isinstance(blocks, str):
            found[name] = [as_json(nested) for nested in blocks]
    return found


def fields(schema: Any) -> dict[str, Any]:
    return {**schema.get("attributes", {}), **schema.get("block_types", {})}


def is_argument(described: Any) -> bool:
    return bool("block" in described or described.get("required") or described.get("optional"))


def least(schema: Any) -> Body:
    body: Body = {name: UNKNOWN for name, it in schema.get("attributes", {}).items() if it.get("required")}
    for name, it in schema.get("block_types", {}).items():
        if it.get("min_items"):
            body[name] = [least(it["block"])] * it["min_items"]
    return body


def with_values(schema: Any, above: Path, values: Body) -> Body:
    """The least body that has these values in the block at a path."""
    if not above:
        return least(schema) | values
    return least(schema) | {above[0]: [with_values(fields(schema)[above[0]]["block"], above[1:], values)]}


def literal(kind: Any) -> str:
    if isinstance(kind, str):
        return {"number": "1", "bool": "true"}.get(kind, '"junk"')
    if kind[0] == "object":
        return "{ " + ", ".join(f"{name} = {literal(member)}" for name, member in kind[1].items()) + " }"
    return f"{{ a = {literal(kind[1])} }}" if kind[0] == "map" else f"[{literal(kind[1])}]"


def constraint(kind: Any) -> str:
    if isinstance(kind, str):
        return "any" if kind == "dynamic" else kind
    if kind[0] == "object":
        return "object({ " + ", ".join(f"{name} = {constraint(member)}" for name, member in kind[1].items()) + " })"
    return f"{kind[0]}({constraint(kind[1])})"


def differences(old: Any, new: Any, above: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """Each field of the old schema that is gone or differs, and each block that gains a required field."""
    compared = ("type", "required", "optional", "sensitive", "nesting_mode", "min_items", "max_items")
    for name, was in fields(old).items():
        now = fields(new).get(name, {})
        has_blocks = "block" in was and "block" in now
        if any(was.get(key) != now.get(key) for key in compared) or (
            has_blocks and least(was["block"]).keys() != least(now["block"]).keys()
        ):
            yield (*above, name), was, now
        if has_blocks and len(above) < DEEPEST:
            yield from differences(was["block"], now["block"], (*above, name))


def steps_into(kind: Any, now: Any) -> Iterator[str]:
    """Ways to select from a value of the old type, with `@` for the value. They reach each member that differs."""
    if isinstance(kind, str) or kind == now:
        return
    inner = now[1] if isinstance(now, list) else None
    if kind[0] == "object":
        for name, member in kind[1].items():
            twin = inner.get(name) if isinstance(inner, dict) else None
            if twin != member:
                yield from (step.replace("@", f"@.{name}") for step in ("@", *steps_into(member, twin)))
        return
    first = {"list": "@[0]", "set": "tolist(@)[0]", "map": '@["a"]'}.get(kind[0], "@")
    for step in ("@", *steps_into(kind[1], inner)):
        yield step.replace("@", first)


def reference(schema: Any, path: Path, text: str) -> str:
    for name in path[:-1]:
        nesting = fields(schema)[name]["nesting_mode"]
        text = {"list": f"{text}.{name}[0]", "set": f"tolist({text}.{name})[0]"}.get(nesting, f"{text}.{name}")
        schema = fields(schema)[name]["block"]
    return f"{text}.{path[-1]}"


def reads(subject: Subject, path: Path, was: Any, now: Any) -> Iterator[Case]:
    steps = ["@", *steps_into(was.get("type", "string"), now.get("type"))][:4]
    if "block" in was:
        first = {"list": "@[0]", "set": "tolist(@)[0]"}.get(was["nesting_mode"], "@")
        steps += [f"{first}.{name}" for name in list(fields(was["block"]))[:1]]
    whole = f"{subject.name}.MYNAME"
    for step in steps:
        for how, start in (("read", whole), ("read through a local", "local.MYNAME")):
            value = step.replace("@", reference(subject.old, path, start))
            local = f"locals {{\nMYNAME = {whole}\n}}\n" if start != whole else ""
            output = f'output "MYNAME" {{\nvalue = {value}\nsensitive = {json.dumps(was.get("sensitive", False))}\n}}\n'
            yield subject.case(f".{'.'.join(path)} {how} as {step}", least(subject.old), local + output)
    ignored = reference(subject.old, path, "")[1:]
    if subject.keyword == "resource" and "(" not in reference(subject.old, path, ""):
        body = least(subject.old) | {"lifecycle": [{"ignore_changes": f"[{ignored}]"}]}
        yield subject.case(f".{'.'.join(path)} ignored", body)


def writes(subject: Subject, path: Path, was: Any) -> Iterator[Case]:
    dotted = f".{'.'.join(path)}"

    def setting(value: Any) -> Body:
        return with_values(subject.old, path[:-1], {path[-1]: value})

    if "block" in was:
        body = setting([least(was["block"])])
        names = [name for name, it in was["block"].get("attributes", {}).items() if it.get("optional")]
        many = [least(was["block"]) | dict.fromkeys(names[:1], UNKNOWN)] * (was.get("max_items") or 3)
        if was["nesting_mode"] != "single":
            yield subject.case(f"{dotted} repeated", setting(many[:30]))
    else:
        body = setting(UNKNOWN)
        kind = was.get("type", "dynamic")
        yield subject.case(f"{dotted} literal", setting(literal(kind)))
        yield subject.case(f"{dotted} null", setting("null"))
        yield subject.case(
            f"{dotted} typed", setting("var.MYNAME"), f'variable "MYNAME" {{\ntype = {constraint(kind)}\n}}\n'
        )
        if kind[0] in ("list", "set") and kind[1][0] == "object":
            yield subject.case(f"{dotted} as a block", setting([dict.fromkeys(kind[1][1], UNKNOWN)]))
    yield subject.case(f"{dotted} set", body)
    if len(path) > 1:
        yield subject.case(f"{dotted} left out", with_values(subject.old, path[:-1], {}))
    if subject.keyword == "provider":
        return
    plain = subject.block(least(subject.old))
    yield Case(f"{subject.name}{dotted} overridden", {".tf": plain, "_override.tf": subject.block(body)}, subject)
    for is_dynamic in {False, len(path) > 1 or "block" in was}:
        text = json.dumps({subject.keyword: {subject.kind: {"MYNAME": as_json(body, is_dynamic)}}})
        yield Case(f"{subject.name}{dotted} in JSON{' dynamic' * is_dynamic}", {".tf.json": text}, subject)
        if is_dynamic:
            yield Case(f"{subject.name}{dotted} dynamic", {".tf": subject.block(body, is_dynamic)}, subject)


def cases_of(subject: Subject) -> Iterator[Case]:
    yield subject.case(" with only what it requires", least(subject.old))
    found = list(differences(subject.old, subject.new)) if subject.new else []
    # The engine starts the provider once more for each configuration of it, so those cases are slow too.
    if subject.is_huge or subject.keyword == "provider":
        for above, alike in itertools.groupby(found, lambda difference: difference[0][:-1]):
            for path, was, _ in itertools.islice(alike, 1 if above else MOST_DIFFERENCES):
                if is_argument(was) and len(path) <= 2:
                    yield from (case for case in writes(subject, path, was) if case.title.endswith(" set"))
        return
    for path, was, now in found[:MOST_DIFFERENCES]:
        if is_argument(was) and path != ("id",):
            yield from writes(subject, path, was)
        if was.get("type") != now.get("type") or "block" in was or not now:
            yield from reads(subject, path, was, now)


def full(old: Any, new: Any, depth: int) -> Body:
    """Every argument that both versions take, with a value of its type that is most likely wrong."""
    body: Body = {}
    for name, was in fields(old).items():
        now = fields(new).get(name, {})
        if "block" in was and "block" in now and depth > 0 and name != "timeouts":
            body[name] = [full(was["block"], now["block"], depth - 1)]
        elif "type" in was and was["type"] == now.get("type") and is_argument(was) and is_argument(now):
            body[name] = literal(was["type"])
    body.pop("id", None)
    return {name: value for name, value in least(old).items() if name in fields(new)} | body


def survey_of(subject: Subject) -> Iterator[Case]:
    """With all arguments set, conflicts and lists of values show. With every other one, what an argument needs does."""
    if subject.keyword != "resource" or not subject.new or subject.is_huge:
        return
    body = full(subject.old, subject.new, DEEPEST)
    if len(list(lines(body, ()))) > MOST_SURVEYED_LINES:
        body = full(subject.old, subject.new, 1)
    yield subject.case("", body)
    required = least(subject.old)
    optional = [name for name in body if name not in required]
    if len(optional) > 2:
        flat = full(subject.old, subject.new, 0)
        for half in (optional[::2], optional[1::2]):
            yield subject.case("", {name: it for name, it in flat.items() if name in required or name in half})


def listed_values(words: str) -> set[str]:
    found = re.search(r"one of:? \[(.*?)\]", words.replace('\\"', ""))
    return set(re.findall(r'"(.*?)"', found[1]) or found[1].split()) if found else set()


def derived_from(survey: Case, before: Errors, after: Errors) -> Iterator[Case]:
    """A case for each value that is no longer listed, and for each new complaint about a combination of arguments."""
    subject = survey.subject
    paths = [(), (), *(path for path, _ in lines(survey.body, ())), ()]
    texts = dict(lines(survey.body, ()))
    old_values = {line: listed_values(words) for line, words in before if listed_values(words)}
    for line, words in after:
        path = paths[line]
        if not path or " = " not in texts[path]:
            continue
        written = texts[path].split(" = ", 1)[1].strip()
        gone = old_values.get(line, set()) - listed_values(words) if listed_values(words) else set()
        for value in sorted(gone):
            body = with_values(subject.old, path[:-1], {path[-1]: written.replace('"junk"', json.dumps(value))})
            yield subject.case(f".{'.'.join(path)} = {value}", body)
        if re.search("conflicts with|must be specified|can be specified", words) and (line, words) not in before:
            named = re.findall(r"\w+", words.split(":")[-1])
            others = [name for name in named if " = " in texts.get((*path[:-1], name), "") and name != path[-1]]
            for other in others or [path[-1]]:
                values = {name: texts[(*path[:-1], name)].split(" = ", 1)[1].strip() for name in (path[-1], other)}
                yield subject.case(f".{'.'.join(path)} with {other}", with_values(subject.old, path[:-1], values))
