"""Has an engine deploy the first commit of each pair and plan the second, and holds `check` to that plan.

The objects are `terraform_data`, listed under `holds_data`, so every loss is one that `check` must report. To save
time, the engine runs a batch of roots as the modules of one. `check` sees them as roots, each with its own state.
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
from pathlib import Path
from typing import Any

from suite.changes.root import Writer, pair

LAB = Path(os.environ.get("TFMIGRATE_LAB", Path.home() / ".cache/tfmigrate-lab"))
ENGINES = {"terraform-1.15": "1.15", "tofu-1.11": "tofu-1.11"}
BATCH = 25
ENVIRONMENT = {"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1", "TFMIGRATE_REHEARSE": "never"}

# For each root, the objects that the engine would destroy: by their old address, whether it creates them again.
Plan = dict[str, dict[str, bool]]
Messages = dict[str, list[dict[str, Any]]]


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

    def plan(self) -> tuple[Plan, set[str]]:
        """Also gives the roots that the engine rejects."""
        rejected: set[str] = set()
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
        plan: Plan = defaultdict(dict)
        for change in (line["change"] for line in lines if line["type"] == "planned_change"):
            if change["action"] in ("delete", "replace"):
                root, address = split(change.get("previous_resource", change["resource"])["addr"])
                plan[root][address] = change["action"] == "replace"
                if change["action"] == "replace":
                    self.renamed[root, address] = split(change["resource"]["addr"])[1]
        return plan, rejected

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
        self.renamed: dict[tuple[str, str], str] = {}
        self.deploy()
        plan, rejected = self.plan()
        faults = []
        for has_state in (True, False):
            self.give_states(has_state)
            unfixed, _ = self.check()
            for root in self.pairs:
                fault = self.fault(root, plan[root], root in rejected, unfixed[root], has_state)
                faults += [(root, f"{'with' if has_state else 'without'} a state, {fault}")] if fault else []
        _, steps = self.check("--fix")
        fixed, now_rejected = self.plan()
        messages, _ = self.check()
        for root in {step["root"].split("/")[0] for step in steps} - rejected:
            saved = [
                it for it, is_replaced in plan[root].items() if not is_replaced and fixed[root].get(it) is not False
            ]
            fault = self.fault(root, fixed[root], False, messages[root], False)
            is_off = any(may_be_right_elsewhere(message, False) for message in unfixed[root])
            if root in now_rejected or not (saved or is_off) or fixed[root].keys() - plan[root].keys():
                fault = "the engine rejects the blocks, or they save nothing or do harm"
            faults += [(root, f"after --fix, {fault}")] if fault else []
        totals.update(
            pairs=len(self.pairs),
            rejected=len(rejected),
            harmful=sum(bool(plan[root]) for root in self.pairs.keys() - rejected),
            blocks=sum(len(step["details"]) for step in steps),
            wrong=len({root for root, _ in faults}),
        )
        return [f"{self.repo / root} ({self.engine}, {self.seeds[root]}): {fault}" for root, fault in faults]

    def fault(
        self, root: str, lost: dict[str, bool], is_rejected: bool, messages: list[dict[str, Any]], has_state: bool
    ) -> str | None:
        errors = [message for message in messages if message["severity"] == "error"]
        if is_rejected:
            return None if any(error["id"] == "bad-move" for error in errors) else "a rejected block is no bad-move"
        text = " ".join(f"{error['summary']} {error['why']}" for error in errors)
        lacks_a_move = any(error["id"] in ("missing-move", "bad-move") for error in errors)
        for address, is_replaced in lost.items():
            # What reads an object that lacks its move is replaced only until that is written.
            if not (is_replaced and lacks_a_move) and not is_named(self.renamed.get((root, address), address), text):
                return f"{address} is destroyed, and no error names it"
        for error in errors:
            if not lost and not may_be_right_elsewhere(error, has_state):
                return f"nothing is destroyed, and yet: {error['summary']}"
            for subject in re.findall(r"\S*terraform_data\.\w+(?:\[[^]]*\])?", error["summary"].split(" would be ")[0]):
                names = [*lost, *(self.renamed.get((root, it)) for it in lost)]
                is_about_one = error["id"] in ("destroys", "replaces") and " " not in subject and "wood" not in subject
                if is_about_one and subject not in names and not may_be_right_elsewhere(error, has_state):
                    return f"{subject} is kept, and yet: {error['summary']}"
        return None


def may_be_right_elsewhere(error: dict[str, Any], has_state: bool) -> bool:
    """A block that leads astray is bad even with no loss, and what a default switches off may exist."""
    return error["id"] == "bad-move" or (not has_state and "A default switches" in error["why"])


def is_named(address: str, text: str) -> bool:
    """By its own name, or by that of its call."""
    names = re.findall(r"(?:module|terraform_data)\.\w+", address)
    return any(
        re.search(re.escape(name) + (r"\b" if name == names[-1] else r"(\[[^]]*\])?[ ,]"), text) for name in names
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/changes")
    parser.add_argument("tfmigrate", type=Path)
    parser.add_argument("pairs", type=int)
    parser.add_argument("--seed", default="0")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    for start in range(0, arguments.pairs, BATCH):
        engine = list(ENGINES)[start // BATCH % len(ENGINES)]
        seeds = [f"{arguments.seed}/{number}" for number in range(start, min(start + BATCH, arguments.pairs))]
        scratch = Path(tempfile.mkdtemp(prefix="changes-"))
        faults = Batch(arguments.tfmigrate.resolve(), engine, scratch, seeds).judge(totals)
        for fault in faults:
            print(fault, flush=True)
        if not faults:
            shutil.rmtree(scratch)
    print(", ".join(f"{number} {name}" for name, number in totals.items()))
    return 1 if totals["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
