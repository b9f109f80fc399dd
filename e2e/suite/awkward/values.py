"""The pieces that configurations are made of, by the shape of a value. `$` stands for a value of that shape."""

from dataclasses import dataclass

from .block import nested


@dataclass(frozen=True)
class Shape:
    # What a variable's default can be.
    literals: list[str]
    # Any other expression of this shape. `$SHAPE` stands for a value of another shape.
    computed: list[str]
    constraints: list[str]
    # Expressions that read it, and give a string, a number or a bool.
    scalars: list[str]
    # Expressions that read it, and give anything.
    others: list[str]
    # What a `count` and a `for_each` can make of it, each with an expression that reads the instance.
    repetitions: list[tuple[str, str]]
    # The lines with which an `aws_launch_template` can read it.
    arguments: list[list[str]]


def dynamic(collection: str, *content: str) -> list[str]:
    return nested(
        'dynamic "network_interfaces"', [f"for_each = {collection}", "iterator = it", *nested("content", [*content])]
    )


ITEM = (
    "object({ name = string, port = optional(number, 80), tags = optional(list(string), []), note = optional(string) })"
)
LOOSE_ITEM = "object({ name = string, port = optional(any) })"

SHAPES = {
    "string": Shape(
        literals=['"a"', '"web-1"', '""', '"007"', "5", "true", '"1"', "1.50", '"é$${x}"', '"a\\nb"'],
        computed=[
            '"x-${$string}"',
            "lower($string)",
            'format("%s-%d", $string, 3)',
            'cidrsubnet("10.0.0.0/16", 8, 2)',
            "sha256($string)",
            'trimspace(file("${path.module}/@note.txt"))',
            'basename(abspath("${path.module}/@note.txt"))',
            "path.module",
            '"${path.module}/@note.txt"',
            'templatefile("${path.module}/@note.outer.tftpl", {})',
            "terraform.workspace",
            "$number",
            "$bool",
            "<<EOT\nline ${$string}\nEOT\n",
            "<<-EOT\n    one\n      two\n    EOT\n",
            'one(["only"])',
            'join(",", $strings)',
            'formatdate("YYYY", "2020-01-02T03:04:05Z")',
            'uuidv5("dns", $string)',
            "base64decode(base64encode($string))",
            "base64gzip($string)",
            'cidrhost("10.1.0.0/24", $number)',
            'cidrnetmask("10.0.0.0/12")',
            'dirname("${path.module}/@note.txt")',
            'filemd5("${path.module}/@note.txt")',
            'filebase64sha256("${path.module}/@note.txt")',
            'pathexpand("/srv/a")',
            'timeadd("2020-01-02T03:04:05Z", "1h")',
            'textdecodebase64(textencodebase64($string, "UTF-16LE"), "UTF-16LE")',
            'csvdecode("a,b\\n1,2")[0].b',
            "nonsensitive(sensitive($string))",
        ],
        constraints=["string", "string", "any"],
        scalars=[
            "$",
            '"n-${$}"',
            "upper($)",
            "length($)",
            '$ == "5"',
            '$ == "" ? "none" : $',
            '$ != null ? "x-${$}" : "none"',
            "$ == null ? null : md5($)",
            'coalesce($, "other")',
            'try("${$}!", "failed")',
            "can(tonumber($))",
            "jsonencode($)",
            "yamlencode({ v = $ })",
            'format("%v|%q", $, $)',
            "$bool ? $ : 7",
            '$bool ? $ : "no"',
            "$bool ? $ : $string",
            'false ? $ : "no"',
            "$ == null ? 0 : length($)",
            'contains(["5", "a", "true"], $)',
            'lookup({ a = "A", "5" = "five" }, $, "none")',
            '"%{ if $ != "" }yes ${$}%{ else }no%{ endif }"',
            "base64sha256($)",
            'startswith($, "a")',
            'replace($, "/[a-z]/", "_")',
            'templatefile("${path.module}/@note.tftpl", { name = $ })',
            "<<EOT\n${$}\nEOT\n",
            "title(strrev(chomp($)))",
            "indent(2, $)",
            'trim(trimprefix(trimsuffix($, "1"), "w"), "a")',
            "urlencode($)",
            'endswith($, "1") || strcontains($, "0")',
            '"${sha1($)}${sha512($)}${base64sha512($)}"',
            'try(regex("^[a-z]+", $), "none")',
            "try(tobool($), false)",
            'timecmp("2020-01-02T03:04:05Z", "2021-01-02T03:04:05Z") < 0 ? $ : "late"',
        ],
        others=[
            "$",
            "$",
            "[$]",
            "{ v = $ }",
            "$[*]",
            "compact([$])",
            "distinct([$, 5])",
            "toset([$])",
            'regexall("[a-z]", $)',
        ],
        repetitions=[
            ("count = $ != null ? 1 : 0", '"x-${$}"'),
            ('count = $ == "" ? 0 : 1', "substr($, 0, 1)"),
            ("for_each = toset(compact([$]))", "each.key"),
        ],
        arguments=[
            ["image_id = $"],
            ["vpc_security_group_ids = [$]"],
            ["tags = { v = $ }"],
            dynamic("$[*]", "description = it.value"),
        ],
    ),
    "number": Shape(
        literals=["0", "1", "2", '"2"', '"01"'],
        computed=["length($strings)", "$number + 1", "max($number, 1)", 'parseint("10", 2)', "ceil(1.5)"],
        constraints=["number", "number", "string", "any"],
        scalars=["$", "$ * 2", "$ == 2", '"p${$}"', "jsonencode($)", '$bool ? $ : "x"', "pow($, 2)", "signum($)"],
        others=[
            "range($)",
            "[abs(-$), floor($ / 2), log($ + 1, 2), min($, 1), sum([$, 1])]",
            "[$, 1]",
            '["a", "b", "c", "d"][$]',
            "{ n = $ }",
        ],
        repetitions=[("count = $", "count.index")],
        arguments=[
            ["image_id = $"],
            nested("network_interfaces", ["device_index = $"]),
            dynamic("range($)", "device_index = it.value"),
        ],
    ),
    "bool": Shape(
        literals=["true", "false", '"true"', '"false"'],
        computed=["!$bool", "$bool && $bool", "$bool || $bool", '$string == "a"', "length($strings) > 0"],
        constraints=["bool", "bool", "any"],
        scalars=[
            "$",
            "!$",
            "$ == true",
            '$ ? "y" : "n"',
            "$ ? 1 : 0",
            "$ ? $string : $string",
            "alltrue([$])",
            "anytrue([$])",
        ],
        others=["$ ? $strings : []", "$ ? $mapping : {}", "$ ? $strings : $strings", "$ ? $item : null", "[$]"],
        repetitions=[("count = $ ? 1 : 0", "$string"), ('for_each = $ ? { k = "v" } : {}', "each.value")],
        arguments=[["disable_api_stop = $"], ["image_id = $"], dynamic("$ ? [1] : []", "description = $string")],
    ),
    "strings": Shape(
        literals=['["b", "a"]', '["a"]', "[]", '["b", 1, true]', "[2, 10]", "[3, false]", '["c", "a", "b"]'],
        computed=[
            'toset(["b", "a"])',
            "toset($strings)",
            "tolist($strings)",
            '[$string, "z"]',
            'split(",", "b,a")',
            "keys($mapping)",
            'fileset(path.module, "@note.*")',
            '[for s in $strings : "${s}x"]',
            'concat(["k"], tolist($strings))',
            'setunion(["u"], $strings)',
            "flatten([$strings])",
            'cidrsubnets("10.0.0.0/8", 4, 4)',
            'jsondecode("[\\"q\\", 4]")',
        ],
        constraints=["list(string)", "list(string)", "set(string)", "list(any)", "any"],
        scalars=[
            "length($)",
            'join("-", $)',
            "jsonencode($)",
            "$[0]",
            "$[0]",
            'try($[0], "none")',
            "element($, 1)",
            'length($) > 0 ? $[0] : "none"',
            'contains($, "1")',
            "$ == []",
            '"%{ for s in $ }${s};%{ endfor }"',
            'join(",", $bool ? $ : [])',
            'join(",", $bool ? ["z", "y"] : $)',
            'join(",", concat($, ["z"]))',
            'join(",", formatlist("%s!", $))',
        ],
        others=[
            "$",
            "sort($)",
            "reverse($)",
            "$[*]",
            "[for i, s in $ : [i, s]]",
            "{ for s in $ : s => s... }",
            'coalescelist($, ["none"])',
            "chunklist($, 2)",
            'setproduct($, ["x"])',
            "$ == null ? [] : $",
            "slice($, 0, 1)",
            'setintersection($, ["a", "2"])',
            'setsubtract($, ["a"])',
            'matchkeys($, $, ["a"])',
            'try(index($, "a"), -1)',
            "transpose({ k = $ })",
            "try(one($), null)",
        ],
        repetitions=[
            ("count = length($)", "$[count.index]"),
            ("count = length($)", "element($, count.index)"),
            ("count = $bool ? length($) : 0", '"${count.index}-${$[count.index]}"'),
            ("for_each = toset($)", "each.value"),
            ("for_each = { for s in $ : s => s }", "each.value"),
        ],
        arguments=[
            ["vpc_security_group_ids = $"],
            ["vpc_security_group_ids = $bool ? $ : null"],
            dynamic("$", 'description = "${it.key}-${it.value}"'),
        ],
    ),
    "mapping": Shape(
        literals=[
            '{ a = "x", b = "y" }',
            "{}",
            "{ a = 1, b = false }",
            "{ a = 2, b = true }",
            '{ a = 1, b = "y" }',
            '{ a = "x", b = null }',
        ],
        computed=[
            "{ a = $string }",
            'merge($mapping, { c = "z" })',
            'tomap({ a = "m" })',
            '{ for s in $strings : s => "v" }',
            'zipmap(["a"], [$string])',
            'yamldecode(file("${path.module}/@note.yaml"))',
        ],
        constraints=["map(string)", "map(string)", "map(any)", "any"],
        scalars=[
            'lookup($, "a", "none")',
            'lookup($, "z", 5)',
            'try($.a, "none")',
            '$["a"]',
            "length($)",
            "jsonencode($)",
            'join(",", keys($))',
            'lookup(merge($, { d = 1 }), "a", "")',
        ],
        others=[
            "$",
            "keys($)",
            'merge($, { n = "m" })',
            "values($)",
            "{ for k, v in $ : k => v if v != null }",
            "$bool ? $ : {}",
        ],
        repetitions=[("for_each = $", "each.value"), ("for_each = $bool ? $ : {}", "each.key")],
        arguments=[
            ["tags = $"],
            ["tags = merge($, $mapping)"],
            dynamic("$", "description = it.key", "subnet_id = it.value"),
        ],
    ),
    "item": Shape(
        literals=['{ name = "a" }', '{ name = 5, port = "81" }', '{ name = "b", port = null, extra = 1 }'],
        computed=["{ name = $string }", "{ name = $string, port = $number }", '{ name = "t", tags = $strings }'],
        constraints=[ITEM, ITEM, LOOSE_ITEM, "object({ name = string })", "any"],
        scalars=[
            "$.name",
            "$.port",
            'try($.port, "none")',
            '$ == null ? "none" : $.name',
            "length($.tags)",
            "jsonencode($)",
            'lookup($, "note", "none")',
        ],
        others=["$", "$.note", "$[*].name", "merge($, { more = 1 })", "keys($)"],
        repetitions=[("count = $ == null ? 0 : 1", "$.name")],
        arguments=[
            ["image_id = $.name"],
            ["vpc_security_group_ids = $.tags"],
            dynamic("$[*]", "device_index = try(it.value.port, 0)"),
        ],
    ),
    "items": Shape(
        literals=[
            '[{ name = "b" }, { name = "a", port = 1 }]',
            "[]",
            '[{ name = "a" }]',
            '[{ name = "y" }, { name = 2 }]',
        ],
        computed=["[$item]", "[for s in $strings : { name = s }]"],
        constraints=[f"list({ITEM})", f"list({ITEM})", f"set({ITEM})", "list(map(string))", "any"],
        scalars=["length($)", "jsonencode($)", 'try($[0].port, "none")', 'join(",", $[*].name)'],
        others=["$", "$[*].name", "{ for it in $ : it.name => it }", "[for it in $ : it.port]"],
        repetitions=[
            ("count = length($)", "$[count.index].name"),
            ("count = $bool ? length($) : 0", '[$[count.index].name, lookup($[count.index], "port", 0)]'),
            ("for_each = { for it in $ : it.name => it }", "each.value"),
            ("for_each = { for it in $ : it.name => merge(it, { k = 1 }) }", "each.value.port"),
        ],
        arguments=[dynamic("$", "description = it.value.name", "device_index = try(it.value.port, null)")],
    ),
    "named": Shape(
        literals=['{ x = { name = "a" }, y = { name = "b", port = 2 } }', "{}", '{ x = { name = "a" } }'],
        computed=["{ x = $item }", "{ for s in $strings : s => { name = s } }"],
        constraints=[f"map({ITEM})", f"map({ITEM})", "map(map(string))", "any"],
        scalars=["length($)", "jsonencode($)", 'try($.x.port, "none")', 'try($["x"].name, "none")'],
        others=["$", "values($)[*].name", "{ for k, it in $ : k => it.name }"],
        repetitions=[("for_each = $", "each.value.name"), ("for_each = $", "each.value")],
        arguments=[dynamic("$", "description = it.key", "subnet_id = it.value.name")],
    ),
}

# What the stand-in providers must serve.
PROVIDER_SAMPLE = """
resource "null_resource" "a" {}
resource "aws_launch_template" "a" {
  network_interfaces {}
}
"""

DATA_FILES = {
    "@note.txt": "a note\n",
    "@note.yaml": "a: text\nb: 3\n",
    "@note.json": '{"version": 4, "serial": 1, "outputs": {"id": {"value": ["a"], "type": ["list", "string"]}}}',
    "@note.outer.tftpl": '${file("@note.txt")}',
    "@note.tftpl": "name: ${jsonencode(name)}\n",
}
