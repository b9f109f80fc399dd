"""Tries refactorings on awkward configurations. It passes with none wrong, and at most 10% refused."""

import argparse
import random
import re
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

from ..stand_in import stand_ins
from .judge import Judge, Trial
from .scenario import Scenario, generate
from .values import PROVIDER_SAMPLE

ENGINES = ["terraform-1.15", "tofu-1.11", "terraform-1.5"]
# How many scenarios one run of the engine takes. Its time grows faster than their number.
BATCH = 60
MOST_REFUSED = 0.10


def last_command(trial: Trial) -> str:
    words = trial.command
    return words[words.index("&&") + 1] if "&&" in words else words[0]


def kind(trial: Trial) -> str:
    """The command and the reason, without the names that differ between scenarios."""
    command = "mv --to-root" if "--to-root" in trial.command else last_command(trial)
    reason = re.split(r" on \S+ line | with \S+, | than ", trial.reason)[0]
    return f"{command}: {re.sub(r'[^ ]*t[0-9]+_[^ ]*', '_', reason)}"


def smaller(scenario: Scenario) -> list[Scenario]:
    """Each scenario that lacks one block or one line, the smallest first."""
    found = []
    for name, text in scenario.files.items():
        parts = re.finditer(r"^( *)\S[^\n]*\{\r?\n.*?^\1\}\r?\n(\r?\n)?|^ +\S+ = [^\n]*\n", text, re.M | re.S)
        lines = re.finditer(r"^ +\S+ = [^\n]*\n", text, re.M)
        for start, end in {part.span() for part in [*parts, *lines]} if name.endswith(".tf") else []:
            files = {**scenario.files, name: text[:start] + text[end:]}
            flipped = {key: value for key, value in scenario.flipped.items() if f'"{key}"' in files["main.tf"]}
            found.append(Scenario(files, flipped))
    return sorted(found, key=lambda it: (sum(map(len, it.files.values())), repr(it.files)))


def shrink(judge: Judge, trial: Trial) -> Trial:
    while True:
        candidates = [Trial(scenario, trial.command) for scenario in smaller(trial.scenario)]
        if candidates:
            judge.judge([[candidate] for candidate in candidates])
        alike = [it for it in candidates if it.verdict == trial.verdict and kind(it) == kind(trial)]
        if not alike:
            return trial
        trial = alike[0]


def show(trial: Trial, engine: str) -> None:
    lines = [f"{trial.verdict.upper()} on {engine}: {shlex.join(trial.command)}", trial.reason[:400]]
    for name, text in trial.scenario.files.items():
        lines += [f"-- {name} --", text.replace("\n\n", "\n").rstrip()] if "@note" not in name else []
    if trial.reason.startswith("with other inputs"):
        lines += ["-- other inputs --", *(f"{name} = {value}" for name, value in trial.scenario.flipped.items())]
    print(re.sub(r"@|t\d+_", "", "\n".join(lines)), end="\n\n", flush=True)


def summary(verdicts: Counter[str]) -> str:
    return f"{verdicts.total()} commands: " + ", ".join(f"{verdicts[it]} {it}" for it in ("right", "refused", "wrong"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/awkward", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("commands", type=int, help="at least this many; the engines take turns")
    parser.add_argument("--seed", default="")
    parser.add_argument("--shrink", type=int, default=3, metavar="N", help="shrinks the first N kinds of wrong result")
    parser.add_argument("--refusals", action="store_true", help="prints what was refused too")
    options = parser.parse_args()
    with stand_ins(PROVIDER_SAMPLE) as providers:
        return try_commands(options, providers)


def try_commands(options: argparse.Namespace, providers: dict[str, str]) -> int:
    verdicts: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    shrunk = batch = 0
    while verdicts.total() < options.commands:
        engine = ENGINES[batch % len(ENGINES)]
        rng = random.Random(f"{options.seed} {batch}")
        batch += 1
        generated = [generate(rng, engine) for _ in range(BATCH)]
        groups = [[Trial(scenario, command) for command in commands] for scenario, commands in generated if commands]
        with tempfile.TemporaryDirectory(prefix="tfmigrate-awkward-") as scratch:
            judge = Judge(options.binary.resolve(), engine, Path(scratch), providers)
            judge.judge(groups)
            for trial in (trial for group in groups for trial in group if trial.verdict != "invalid"):
                verdicts[trial.verdict] += 1
                if trial.verdict == "right":
                    continue
                name = f"{trial.verdict} {kind(trial)}"
                kinds[name] += 1
                if trial.verdict == "wrong" and kinds[name] == 1 and shrunk < options.shrink:
                    shrunk += 1
                    show(shrink(judge, trial), engine)
                elif trial.verdict == "wrong" or options.refusals:
                    show(trial, engine)
        print(summary(verdicts), file=sys.stderr, flush=True)
    for name, times in sorted(kinds.items()):
        print(f"{times:6} {name}")
    print(summary(verdicts))
    return 1 if verdicts["wrong"] or verdicts["refused"] > MOST_REFUSED * verdicts.total() else 0


if __name__ == "__main__":
    raise SystemExit(main())
