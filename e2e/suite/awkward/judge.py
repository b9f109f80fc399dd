"""Has the engine plan many scenarios at once, side by side in one root."""

import json
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..sandbox import LAB, TIMEOUT
from .scenario import TWIN, Command, Scenario

PREFIX = re.compile(r"t\d+_")
SETTINGS = re.compile(r"^terraform \{.*?^\}", re.M | re.S)
# Those that a scenario sets. The providers compute the others.
ARGUMENTS = [
    "input",
    "triggers",
    "image_id",
    "disable_api_stop",
    "vpc_security_group_ids",
    "tags",
    "network_interfaces",
]
STATE = "terraform.tfstate"
# What a plan has for one scenario: the text of an error, or else one entry for each object, output and check.
Outcome = str | list[dict[str, Any]]


@dataclass
class Root:
    """The files of one scenario, and its part of the state."""

    prefix: str
    path: Path
    flipped: str = ""

    def configuration(self) -> list[Path]:
        return [*self.path.glob("*.tf"), *self.path.glob("*.tf.json")]

    def state(self) -> dict[str, Any]:
        path = self.path / STATE
        return dict(json.loads(path.read_text())) if path.exists() else {"resources": [], "outputs": {}}


@dataclass
class Trial:
    scenario: Scenario
    command: Command
    verdict: str = "invalid"
    reason: str = ""
    has_late_keys: bool = False
    roots: list[Root] = field(default_factory=list)

    def forgets(self, entry: dict[str, Any]) -> bool:
        if self.command[0] != "forget":
            return False
        address = self.command[1].replace("@", self.roots[0].prefix)
        return re.match(rf"{re.escape(address)}\b", entry["name"]) is not None

    def kept(self, outcome: Outcome) -> Outcome:
        """Without what the command forgets."""
        return outcome if isinstance(outcome, str) else [entry for entry in outcome if not self.forgets(entry)]

    def not_forgotten(self, outcome: Outcome) -> str:
        entries = [] if isinstance(outcome, str) else outcome
        left = [entry for entry in entries if self.forgets(entry) and entry["actions"] != ["forget"]]
        return f"{'-'.join(left[0]['actions'])} in place of forget {left[0]['name']}" if left else ""


class Judge:
    def __init__(self, tool: Path, engine: str, scratch: Path, providers: dict[str, str]) -> None:
        self.tool, self.engine, self.scratch = tool, engine, scratch
        self.env = {"HOME": str(scratch), "CHECKPOINT_DISABLE": "1", "TF_CLI_ARGS": "-no-color", **providers}
        self.env |= {"TF_INPUT": "0", "TFMIGRATE_REHEARSE": "never", "NO_COLOR": "1", "PATH": "/usr/bin:/bin"}
        # The engine spends much of a short run collecting garbage.
        self.env["GOGC"] = "400"

    def run(self, cwd: Path, *command: object) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        return subprocess.run(words, cwd=cwd, env=self.env, text=True, capture_output=True, timeout=TIMEOUT)

    def call_engine(self, cwd: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run(cwd, LAB / "bin" / self.engine, *arguments)

    def write(self, scenario: Scenario, prefix: str) -> Root:
        path = Path(tempfile.mkdtemp(dir=self.scratch)) / f"{prefix}app"
        for name, text in scenario.files.items():
            file = path / name.replace("@", prefix)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.replace("@", prefix).encode())
        flipped = "".join(f"{name} = {value}\n" for name, value in scenario.flipped.items())
        return Root(prefix, path, flipped.replace("@", prefix))

    def merge(self, roots: list[Root], is_flipped: bool) -> Path:
        """One root with the files and the objects of all. With other values for the variables it has no objects."""
        merged = Path(tempfile.mkdtemp(dir=self.scratch)) / "merged"
        merged.mkdir()
        state: dict[str, Any] = {"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "merged"}
        state |= {"resources": [], "outputs": {}}
        for root in roots:
            shutil.copytree(root.path, merged, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.tfstate*"))
            for file in root.configuration():
                (merged / file.name).unlink()
                (merged / f"{root.prefix}{file.name}").write_bytes(without_settings(file).encode())
            for sibling in root.path.parent.glob(f"{root.prefix}*"):
                (merged.parent / sibling.name).symlink_to(sibling)
            state["resources"] += root.state()["resources"]
            state["outputs"] |= root.state()["outputs"]
        if is_flipped:
            (merged / "flipped.auto.tfvars").write_text("".join(root.flipped for root in roots))
        else:
            (merged / STATE).write_text(json.dumps(state))
        return merged

    def plan(self, roots: list[Root], is_flipped: bool = False, applies: bool = False) -> dict[str, Outcome]:
        """By prefix. A scenario that fails is taken out, and the others are planned again."""
        if not roots:
            return {}
        merged = self.merge(roots, is_flipped)
        steps = [["init"], ["plan", "-out=plan", "-refresh=false"], *([["apply", "plan"]] if applies else [])]
        for step in steps:
            done = self.call_engine(merged, *step)
            if done.returncode:
                return self.plan_without_failures(roots, done.stderr, is_flipped, applies)
        if applies:
            share_out(json.loads((merged / STATE).read_text()), roots)
        entries = by_prefix(json.loads(self.call_engine(merged, "show", "-json", "plan").stdout))
        shutil.rmtree(merged.parent)
        return {root.prefix: entries[root.prefix] for root in roots}

    def plan_without_failures(self, roots: list[Root], errors: str, *options: bool) -> dict[str, Outcome]:
        failed: dict[str, Outcome] = {}
        for error in errors.split("Error: ")[1:]:
            if found := PREFIX.search(error):
                failed.setdefault(found[0], " ".join(error.split()))
        rest = [root for root in roots if root.prefix not in failed]
        if len(rest) < len(roots):
            return self.plan(rest, *options) | failed
        if len(roots) == 1:
            return {roots[0].prefix: " ".join(errors.split())}
        half = len(roots) // 2
        return self.plan(roots[:half], *options) | self.plan(roots[half:], *options)

    def judge(self, groups: list[list[Trial]]) -> None:
        """Gives each trial its verdict. Those of one group have one scenario, which is deployed once."""
        roots = [self.write(group[0].scenario, f"t{number}_") for number, group in enumerate(groups)]
        deployed = self.plan(roots, applies=True)
        before = self.plan([root for root in roots if not isinstance(deployed[root.prefix], str)])
        valid = [
            (root, group) for root, group in zip(roots, groups, strict=True) if not change(before.get(root.prefix))
        ]
        flipped = self.plan([root for root, _ in valid], is_flipped=True)
        for turn in range(max(map(len, groups))):
            trials = [self.refactor(root, group[turn]) for root, group in valid if turn < len(group)]
            done = [trial for trial in trials if trial.verdict == "right"]
            # A root is applied before the one that reads it.
            firsts = self.plan([trial.roots[0] for trial in done if len(trial.roots) > 1], applies=True)
            lasts = self.plan([trial.roots[-1] for trial in done])
            for trial in done:
                prefix = trial.roots[0].prefix
                old, new = trial.kept(before[prefix]), trial.kept(lasts[prefix])
                trial.reason = change(firsts.get(prefix, [])) or change(new) or trial.not_forgotten(lasts[prefix])
                if len(trial.roots) == 1:
                    trial.reason = trial.reason or difference(checks(old), checks(new))
            self.flip([trial for trial in done if not trial.reason and len(trial.roots) == 1], flipped)
            for trial in done:
                trial.verdict = "wrong" if trial.reason else "right"

    def flip(self, trials: list[Trial], before: dict[str, Outcome]) -> None:
        # A `for_each` needs its keys before the first apply, and the command warns of that.
        trials = [it for it in trials if not isinstance(before[it.roots[0].prefix], str) and not it.has_late_keys]
        # With no state, an `import` block that is gone makes a difference. The command knew that it had done its work.
        trials = [it for it in trials if "import {" not in it.scenario.files["main.tf"]]
        after = self.plan([trial.roots[0] for trial in trials], is_flipped=True)
        for trial in trials:
            if reason := difference(trial.kept(before[trial.roots[0].prefix]), after[trial.roots[0].prefix]):
                trial.reason = f"with other inputs: {reason}"

    def refactor(self, root: Root, trial: Trial) -> Trial:
        top = Path(tempfile.mkdtemp(dir=self.scratch))
        copy = Root(root.prefix, shutil.copytree(root.path, top / root.path.name), root.flipped)
        self.run(top, "git", "init", "-q", "--template=")
        if TWIN in trial.command:
            # The first root makes the module, as in any `extract`. The second one has to fit it, and is judged.
            twin = shutil.copytree(copy.path, copy.path / TWIN.replace("@", root.prefix))
            judged = Root(root.prefix, twin.resolve(), root.flipped)
        else:
            judged = copy
        if "--applied" in trial.command:
            self.run(top, "git", "add", ".", f":!*{STATE}")
            self.run(top, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "Deploy")
        *earlier, last = (it.split("\0") for it in "\0".join(trial.command).replace("@", root.prefix).split("\0&&\0"))
        if any(self.run(copy.path, self.tool, *command).returncode for command in earlier):
            return trial
        done = self.run_without_state(copy, last) if "--applied" in last else self.run(copy.path, self.tool, *last)
        said = done.stdout + done.stderr
        trial.roots = [judged]
        if done.returncode:
            first = re.search(r"^(blocked|error).*", said, re.M)
            trial.verdict = {1: "invalid", 3: "refused"}.get(done.returncode, "wrong")
            trial.reason = first[0] if first else said[:200]
            return trial
        trial.verdict = "right"
        trial.has_late_keys = "late-keys" in said
        if "--to-root" in trial.command:
            other = Root(root.prefix, top / f"{root.prefix}data")
            reads_other = any(f"../{other.path.name}/" in file.read_text() for file in copy.configuration())
            trial.roots = [other, copy] if reads_other else [copy, other]
        return trial

    def run_without_state(self, root: Root, command: Command) -> subprocess.CompletedProcess[str]:
        state = (root.path / STATE).read_bytes()
        (root.path / STATE).unlink()
        done = self.run(root.path, self.tool, *command)
        (root.path / STATE).write_bytes(state)
        return done


def without_settings(file: Path) -> str:
    """A root can have its `terraform` block only once."""
    text = file.read_bytes().decode()
    if file.suffix == ".tf":
        return SETTINGS.sub("", text)
    return json.dumps({key: value for key, value in json.loads(text).items() if key != "terraform"})


def share_out(state: dict[str, Any], roots: list[Root]) -> None:
    for root in roots:
        own = [it for it in state["resources"] if root.prefix in it.get("module", "") + it["name"]]
        outputs = {name: output for name, output in state["outputs"].items() if root.prefix in name}
        part = state | {"resources": own, "outputs": outputs, "check_results": None}
        (root.path / STATE).write_text(json.dumps(part, indent=2))


def by_prefix(plan: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    named = [(it["address"], it["change"]) for it in plan.get("resource_changes", []) if it["mode"] == "managed"]
    named += [(name, {**it, "output": name}) for name, it in plan.get("output_changes", {}).items()]
    for check in plan.get("checks", []):
        if check["address"]["kind"] == "check":
            named.append((check["address"]["to_display"], {"actions": ["no-op"], "check": check["status"]}))
    entries = defaultdict(list)
    for name, entry in named:
        if found := PREFIX.search(name):
            entries[found[0]].append({**entry, "name": name})
    return entries


def change(outcome: Outcome | None) -> str:
    """What a plan has beyond moves and new outputs."""
    if not isinstance(outcome, list):
        return outcome or "it was not deployed"
    for entry in outcome:
        if entry["actions"] != ["no-op"] and not ("output" in entry and entry["actions"] == ["create"]):
            return f"{'-'.join(entry['actions'])} {entry['name']}"
    return ""


def checks(outcome: Outcome) -> Outcome:
    return outcome if isinstance(outcome, str) else [entry for entry in outcome if "check" in entry]


def difference(before: Outcome, after: Outcome) -> str:
    """Two plans agree if they have the same values, at whichever addresses. A value that is not known yet is any."""
    if isinstance(before, str) or isinstance(after, str):
        return after if isinstance(after, str) else ""
    if len(before) != len(after):
        return "other instances"
    sides = [sorted(known_value(entry) for entry in side if is_known(entry)) for side in (before, after)]
    fewer, more = sorted(sides, key=len)
    for value in fewer:
        if value not in more:
            return f"another value than {value}"
        more.remove(value)
    return ""


def is_known(entry: dict[str, Any]) -> bool:
    unknown = entry.get("after_unknown")
    if isinstance(unknown, dict) and "output" not in entry:
        unknown = [unknown.get(argument) for argument in ARGUMENTS]
    return "true" not in json.dumps(unknown) and entry.get("check") != "unknown"


def known_value(entry: dict[str, Any]) -> str:
    return json.dumps([entry.get(key) for key in ("after", "after_sensitive", "output", "check")], sort_keys=True)
