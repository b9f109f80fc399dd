"""Each rule's example is deployed with the old provider and upgraded. The new provider must then plan no change."""

import argparse
import json
import re
import shlex
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import servers
from .case import Failed, require
from .sandbox import LAB, MOCK, Sandbox

PROJECT = Path(__file__).parents[2]
EXAMPLES = PROJECT / "migrations/upgrade/rules"

# An example gets the first version that its constraint admits, and the last if it has none.
VERSIONS = {
    "aws": ["4.67.0", "5.31.0", "5.100.0", "6.46.0"],
    "azurerm": ["3.62.1", "4.74.0"],
    "helm": ["2.17.0", "3.1.2"],
    "kubernetes": ["2.38.0", "3.1.0"],
    "null": ["3.2.4"],
    "template": ["2.2.0"],
}

ON_A_CLUSTER = ("helm", "kubernetes")

# aws 4 reads no endpoint from the environment, and aws 5.31 only some.
SERVICES = [
    *("autoscaling", "batch", "cloudformation", "cloudwatchlogs", "configservice", "ec2", "elasticache", "elbv2"),
    *("events", "firehose", "iam", "rds", "s3", "sts"),
]


@dataclass(frozen=True)
class Rule:
    name: str
    provider: str
    is_deployed: bool
    # It warns that the next plan is not empty.
    has_a_warning: bool

    def version(self, side: str) -> str:
        found = re.search(r'version *= "\D*([\d.]+)', (EXAMPLES / self.name / side / "main.tf").read_text())
        versions = VERSIONS[self.provider]
        return next(it for it in versions if numbers(it) >= numbers(found[1])) if found else versions[-1]

    def packages(self) -> set[str]:
        providers = {f"terraform-provider-{self.provider}={self.version(side)}" for side in ("before", "after")}
        return providers | (set(servers.KUBERNETES_PACKAGES) if self.provider in ON_A_CLUSTER else set())


def numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]


def all_rules() -> Iterator[Rule]:
    for file in sorted((PROJECT / "src/catalogue/rules").glob("*.toml")):
        for rule in tomllib.loads(file.read_text())["rule"]:
            yield Rule(rule["id"], file.stem, rule["tested"] == "deployed", "warning" in rule)


class Trial(Sandbox):
    def environment(self) -> dict[str, str]:
        cluster = {"KUBE_HOST": servers.KUBERNETES, "KUBE_TOKEN": servers.KUBERNETES_TOKEN, "KUBE_INSECURE": "true"}
        # aws 6 reads a bucket's tags from a host whose name starts with the account.
        return super().environment() | cluster | {"HTTP_PROXY": MOCK, "TFMIGRATE_REHEARSE": "never"}

    def install(self, provider: str, version: str) -> None:
        """Has `init` find this version alone."""
        mirror = self.scratch / f"mirror-{version}"
        folder = mirror / f"registry.terraform.io/hashicorp/{provider}/{version}/linux_amd64"
        folder.mkdir(parents=True, exist_ok=True)
        package = LAB / f"packages/terraform-provider-{provider}-{version}"
        program = max((it for it in package.rglob("terraform-provider-*") if it.is_file()), key=file_size)
        link = folder / f"terraform-provider-{provider}_v{version}"
        if not link.exists():
            link.symlink_to(program)
        self.must(self.engine_path, "init", "-upgrade", f"-plugin-dir={mirror}")

    @contextmanager
    def aimed_at_the_mock(self) -> Iterator[None]:
        text = (self.top / "main.tf").read_text()
        override = self.top / "mock_override.tf"
        if 'provider "aws"' in text and "endpoints {" not in text:
            endpoints = "".join(f'{service} = "{MOCK}"\n' for service in SERVICES)
            style = "" if "path_style" in text else "s3_use_path_style = true\n"
            aliases = ["", *re.findall(r'alias *= ".*"\n', text)]
            override.write_text(
                "".join(f'provider "aws" {{\n{it}{style}endpoints {{\n{endpoints}}}\n}}\n' for it in aliases)
            )
        try:
            yield
        finally:
            override.unlink(missing_ok=True)

    def require_only(self, *actions: str) -> None:
        self.must(self.engine_path, "plan", "-out=../plan")
        planned = self.output
        self.must(self.engine_path, "show", "-json", "../plan")
        plan = json.loads(self.output)
        changes = [it["change"] for it in plan.get("resource_changes", [])] + [*plan.get("output_changes", {}).values()]
        self.output = planned
        require(changes and all({*it["actions"]} <= {*actions} for it in changes), "the new provider plans a change")

    def require_one_apply(self) -> None:
        """The apply must destroy nothing, leave the output `values` as it is, and leave nothing more to do."""
        self.must(self.engine_path, "output", "values")
        values = self.output
        self.require_only("no-op", "update", "create")
        self.must(self.engine_path, "apply", "../plan")
        self.must(self.engine_path, "output", "values")
        require(self.output == values, f"the values were {values}")
        self.require_only("no-op")


def file_size(path: Path) -> int:
    return path.stat().st_size


def check(rule: Rule, trial: Trial, keeps_states: bool) -> None:
    example = EXAMPLES / rule.name
    state = trial.top / "terraform.tfstate"
    shutil.copytree(example / "before", trial.top, dirs_exist_ok=True)
    trial.install(rule.provider, rule.version("before"))
    with trial.aimed_at_the_mock():
        trial.must(trial.engine_path, *(("apply", "-auto-approve") if rule.is_deployed else ("validate",)))
    deployed = state.read_bytes() if rule.is_deployed else b""
    trial.must(trial.tool, *shlex.split((example / "command").read_text()))
    require(rule.name in trial.output, "the rule did not run")
    if keeps_states and rule.is_deployed and state.read_bytes() != deployed:
        (example / state.name).write_bytes(deployed)
    trial.must(trial.engine_path, "fmt", "-check", "-recursive")
    trial.install(rule.provider, rule.version("after"))
    with trial.aimed_at_the_mock():
        if rule.has_a_warning:
            trial.require_one_apply()
        elif rule.is_deployed:
            trial.require_only("no-op")
        else:
            trial.must(trial.engine_path, "validate")


def passes(rule: Rule, tool: str, keeps_states: bool) -> bool:
    trial = Trial(tool, "terraform-1.15", Path(tempfile.mkdtemp(prefix="tfmigrate-rule-")))
    try:
        check(rule, trial, keeps_states)
    except Failed as failure:
        print(f"FAIL {rule.name}: {failure}\n{trial.output[-3000:]}\nkept in {trial.scratch}", flush=True)
        return False
    finally:
        trial.close()
    print(f"ok   {rule.name} ({'deployed' if rule.is_deployed else 'validated'})", flush=True)
    shutil.rmtree(trial.scratch)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/rules")
    parser.add_argument("tfmigrate", type=Path)
    parser.add_argument("rules", nargs="*")
    parser.add_argument(
        "--keep-states", action="store_true", help="store each state that a rule changes, for the tests"
    )
    parser.add_argument("--packages", action="store_true", help="only print the packages that are needed")
    args = parser.parse_args()
    rules = [rule for rule in all_rules() if not args.rules or rule.name in args.rules]
    if len(rules) < len(set(args.rules)):
        parser.error(f"the rules are {', '.join(rule.name for rule in all_rules())}")
    if args.packages:
        print("\n".join(sorted({package for rule in rules for package in rule.packages()})))
        return 0
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for providers, server in ((("aws",), servers.moto), (ON_A_CLUSTER, servers.kubernetes)):
            if any(rule.provider in providers and rule.is_deployed for rule in rules):
                stack.enter_context(server(logs))
        results = list(pool.map(lambda rule: passes(rule, str(args.tfmigrate.absolute()), args.keep_states), rules))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
