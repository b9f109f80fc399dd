"""Has an engine deploy the first commit of each pair and plan the second, and holds `check` to that plan.

The providers are the rehearsal's stand-ins, which replace an object where the catalogue says so. To save time, the
engine runs a batch of roots as the modules of one. `check` sees them as roots, each with its own state.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suite.changes.kinds import BY_NAME, SAMPLE
from suite.changes.root import Writer, pair
from suite.stand_in import stand_ins

LAB = Path(os.environ.get("TFMIGRATE_LAB", Path.home() / ".cache/tfmigrate-lab"))
ENGINES = {"terraform-1.15": "1.15", "tofu-1.11": "tofu-1.11"}
BATCH = 25
ENVIRONMENT = {"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1", "TFMIGRATE_REHEARSE": "never"}
SWITCHED_OFF = "A default switches"
KEY = r"(?:\[[^]]*\])?"
RESOURCE = rf"(?:module\.\w+{KEY}\.)?\b(?!module\.)\w+\.\w+{KEY}"

Message = dict[str, Any]
Messages = dict[str, list[Message]]


@dataclass
class Outcome:
    """What the engine plans for one root."""

    is_rejected: bool = False
    destroyed: set[str] = field(default_factory=set)
    created: set[str] = field(default_factory=set)
    replaced: dict[str, str] = field(default_factory=dict)  # By the old address, the new one.

    def lost(self) -> dict[str, str]:
        return {address: address for address in self.destroyed} | self.replaced


def run(cwd: Path, *command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=cwd, env=ENVIRONMENT, text=True, capture_output=True, check=False)


def split(address: str) -> tuple[str, str]:
    _, root, rest = address.split(".", 2)
    return root, rest


class Batch:
    def __init__(self, tool: Path, engine: str, scratch: Path, seeds: list[str]) -> None:
        self.tool, self.engine = tool, engine
        self.repo, self.outer = scratch / "repo", scratch / "outer"
        self.pairs = {f"r{position}": pair(seed) for position, seed in enumerate(seeds)}
        self.seeds = dict(zip(self.pairs, seeds, strict=True))
        self.outer.mkdir()

    def lay(self, version: int) -> None:
        for root, both in self.pairs.items():
            shutil.rmtree(self.repo / root, ignore_errors=True)
            (self.repo / root / "m").mkdir(parents=True)
            for name, text in both[version].files.items():
                (self.repo / root / name).write_text(text)

    def call(self, writers: dict[str, Writer]) -> None:
        calls = {root: {"source": f"../repo/{root}", **writer.tfvars} for root, writer in writers.items()}
        (self.outer / "main.tf.json").write_text(json.dumps({"module": calls}))
        self.run_engine("get")

    def run_engine(self, *words: str) -> subprocess.CompletedProcess[str]:
        return run(self.outer, LAB / "bin" / self.engine, *words)

    def deploy(self) -> None:
        self.lay(0)
        (self.repo / "tfmigrate.toml").write_text('[check]\nholds_data = ["terraform_data"]\n')
        for words in (
            ["init"],
            ["add", "-A"],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m."],
        ):
            run(self.repo, "git", *words).check_returncode()
        self.call({root: old for root, (old, _) in self.pairs.items()})
        done = self.run_engine("apply", "-auto-approve", "-no-color", "-parallelism=50")
        assert done.returncode == 0, done.stderr
        self.lay(1)

    def plan(self, left_out: set[str]) -> dict[str, Outcome]:
        """The roots in `left_out` count as rejected."""
        rejected = set(left_out)
        while True:
            self.call({root: new for root, (_, new) in self.pairs.items() if root not in rejected})
            done = self.run_engine("plan", "-refresh=false", "-json")
            lines = [json.loads(line) for line in done.stdout.splitlines()]
            errors = json.dumps([line for line in lines if line["@level"] == "error"])
            if done.returncode == 0:
                break
            named = set(re.findall(r"repo/(r\d+)/", errors)) - rejected
            assert named, errors
            rejected |= named
        plan = {root: Outcome(root in rejected) for root in self.pairs}
        for change in (line["change"] for line in lines if line["type"] == "planned_change"):
            root, new = split(change["resource"]["addr"])
            _, old = split(change.get("previous_resource", change["resource"])["addr"])
            if change["action"] == "delete":
                plan[root].destroyed.add(old)
            elif change["action"] == "create":
                plan[root].created.add(new)
            elif change["action"] == "replace":
                plan[root].replaced[old] = new
        return plan

    def give_states(self, are_given: bool) -> None:
        whole = json.loads((self.outer / "terraform.tfstate").read_text())
        for root in self.pairs:
            (self.repo / root / "terraform.tfstate").unlink(missing_ok=True)
            own = []
            for resource in whole["resources"]:
                _, name, *rest = resource["module"].split(".", 2)
                if name == root:
                    inner = {key: value for key, value in resource.items() if key != "module"}
                    own.append(inner | {"module": rest[0]} if rest else inner)
            if are_given:
                (self.repo / root / "terraform.tfstate").write_text(json.dumps(whole | {"resources": own}))

    def check(self, *flags: str) -> tuple[Messages, list[dict[str, Any]]]:
        done = run(self.repo, self.tool, "check", "--to", ENGINES[self.engine], "--format", "json", *flags)
        assert done.returncode in (0, 3), done.stderr
        report = json.loads(done.stdout)
        messages: Messages = defaultdict(list)
        for message in report["diagnostics"]:
            messages[message["file"].split("/")[0]].append(message)
        return messages, report["steps"]

    def judge(self, totals: Counter[str]) -> list[str]:
        self.deploy()
        plan = self.plan(set())
        rejected = {root for root, outcome in plan.items() if outcome.is_rejected}
        found = []
        for has_state in (True, False):
            self.give_states(has_state)
            unfixed, _ = self.check()
            when = "with a state" if has_state else "without a state"
            found += [(root, when, fault(plan[root], unfixed[root], has_state)) for root in self.pairs]
        _, steps = self.check("--fix")
        fixed = self.plan(rejected)
        messages, _ = self.check()
        for root in {step["root"].split("/")[0] for step in steps} - rejected:
            of_blocks = fault_of_blocks(plan[root], fixed[root], unfixed[root])
            found.append((root, "after --fix", of_blocks or fault(fixed[root], messages[root], False)))
        faults = [(root, f"{when}, {what}") for root, when, what in found if what]
        totals.update(
            pairs=len(self.pairs),
            rejected=len(rejected),
            harmful=sum(bool(plan[root].lost()) for root in self.pairs.keys() - rejected),
            blocks=sum(len(step["details"]) for step in steps),
            wrong=len({root for root, _ in faults}),
        )
        return [f"{self.repo / root} ({self.engine}, {self.seeds[root]}): {what}" for root, what in faults]


def fault(outcome: Outcome, messages: list[Message], has_state: bool) -> str | None:
    errors = [message for message in messages if message["severity"] == "error"]
    if outcome.is_rejected:
        return None if any(error["id"] == "bad-move" for error in errors) else "a rejected block is no bad-move"
    findings = [message for message in messages if message["severity"] != "note"]
    lacks_a_move = any(error["id"] in ("missing-move", "bad-move") for error in errors)
    for old, new in outcome.lost().items():
        stake = BY_NAME[names_in(old)[-1].split(".")[0]].stake
        # What reads an object that lacks its move is replaced only until that is written.
        if old in outcome.replaced and (lacks_a_move or stake == "other"):
            continue
        if not any(is_named(it, errors if stake == "data" else findings) for it in (old, new)):
            return f"{old} is destroyed, and no finding of its rank names it"
    # With a move missing, a replacement is named by the address that the object is to have.
    lost = {*outcome.lost(), *outcome.lost().values(), *(outcome.created if lacks_a_move else ())}
    for finding in (it for it in findings if not may_be_right_elsewhere(it, has_state)):
        if finding["severity"] == "error" and not outcome.lost():
            return f"nothing is destroyed, and yet: {finding['summary']}"
        subjects, is_sure, _ = finding["summary"].partition(" would be ")
        for subject in re.findall(RESOURCE, subjects):
            if is_sure and finding["id"] in ("destroys", "replaces") and subject not in lost:
                return f"{subject} is kept, and yet: {finding['summary']}"
    return None


def fault_of_blocks(before: Outcome, after: Outcome, unfixed: list[Message]) -> str | None:
    if after.is_rejected:
        return "the engine rejects the blocks"
    if after.lost().keys() - before.lost().keys():
        return "the blocks do harm"
    is_for_other_inputs = any(it["id"] == "missing-move" and SWITCHED_OFF in it["why"] for it in unfixed)
    return None if before.destroyed - after.destroyed or is_for_other_inputs else "the blocks save nothing"


def may_be_right_elsewhere(finding: Message, has_state: bool) -> bool:
    """A block that leads astray is bad even with no loss, and what a default switches off may exist."""
    return finding["id"] == "bad-move" or (not has_state and SWITCHED_OFF in finding["why"])


def names_in(address: str) -> list[str]:
    return re.findall(r"\w+\.\w+", address)


def is_named(address: str, findings: list[Message]) -> bool:
    """By its own name, or by that of its call."""
    text = " ".join(f"{finding['summary']} {finding['why']}" for finding in findings)
    *calls, own = map(re.escape, names_in(address))
    return any(re.search(pattern, text) for pattern in [rf"{own}\b", *(rf"{call}{KEY}[ ,]" for call in calls)])


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/changes")
    parser.add_argument("tfmigrate", type=Path)
    parser.add_argument("pairs", type=int)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--first", type=int, default=0, help="the number of the first pair")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    end = arguments.first + arguments.pairs
    with stand_ins(SAMPLE) as reattach:
        ENVIRONMENT.update(reattach)
        for start in range(arguments.first, end, BATCH):
            engine = list(ENGINES)[start // BATCH % len(ENGINES)]
            seeds = [f"{arguments.seed}/{number}" for number in range(start, min(start + BATCH, end))]
            scratch = Path(tempfile.mkdtemp(prefix="changes-"))
            faults = Batch(arguments.tfmigrate.resolve(), engine, scratch, seeds).judge(totals)
            for line in faults:
                print(line, flush=True)
            if not faults:
                shutil.rmtree(scratch)
    print(", ".join(f"{number} {name}" for name, number in totals.items()))
    return 1 if totals["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
