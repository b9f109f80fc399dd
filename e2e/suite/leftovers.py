"""Whatever the engine's `validate` refuses on a provider's new major version must be on the list of `upgrade`.

Each case is a small file, made from the schemas that the two real providers give. It is validated on the old version,
upgraded, and validated on the new one. A case with a new error and no blocker is a miss.
"""

import argparse
import itertools
import json
import re
import shutil
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .case import require
from .leftover_cases import Case, Subject, cases_of, derived_from, survey_of
from .rules import PROJECT, Trial

# The engine's time grows faster than the number of blocks in a folder.
CASES_IN_A_FOLDER = 700

# The catalogue can describe neither the format of a text, nor a check that hangs on another argument's value.
KNOWN_MISSES = (
    "aws_dynamodb_table.stream_enabled with stream_enabled",
    "data.aws_codestarconnections_connection.arn literal",
)


@dataclass(frozen=True)
class Upgrade:
    provider: str
    old: str
    new: str

    @property
    def name(self) -> str:
        return f"{self.provider}={self.new.split('.')[0]}"


def all_upgrades() -> Iterator[Upgrade]:
    for provider, listed in tomllib.loads((PROJECT / "catalogue/providers.toml").read_text()).items():
        for old, new in itertools.pairwise(listed.get("schemas_only", []) + listed["versions"]):
            yield Upgrade(provider, old, new)


class Folder(Trial):
    def start_with(self, provider: str, version: str, cases: list[Case]) -> None:
        shutil.rmtree(self.top)
        required = f'{provider} = {{ source = "hashicorp/{provider}", version = "{version}" }}'
        files = {"versions.tf": f'terraform {{\nrequired_providers {{\n{required}\n}}\n}}\nvariable "any" {{}}\n'}
        for number, case in enumerate(cases):
            files |= {f"c{number}{ending}": text.replace("MYNAME", f"c{number}") for ending, text in case.files.items()}
        self.write(files)

    def use(self, provider: str, version: str) -> None:
        """Installs the provider in an empty folder and keeps that, since `init` hashes up to a gigabyte."""
        kept = self.scratch / f"installed-{version}"
        if not kept.exists():
            kept.mkdir()
            shutil.copy(self.top / "versions.tf", kept)
            self.cwd = kept
            self.install(provider, version)
            self.cwd = self.top
        (self.top / ".terraform").unlink(missing_ok=True)
        (self.top / ".terraform").symlink_to(kept / ".terraform")
        # With no hashes in the lock file, the engine does not check the program again in every command.
        lock = (kept / ".terraform.lock.hcl").read_text()
        self.write({".terraform.lock.hcl": re.sub(r"hashes = \[.*?\]", "", lock, flags=re.DOTALL)})

    def schemas(self, provider: str, version: str) -> dict[tuple[str, str], Any]:
        self.start_with(provider, version, [])
        self.use(provider, version)
        self.must(self.engine_path, "providers", "schema", "-json")
        [schemas] = json.loads(self.output)["provider_schemas"].values()
        found = {("provider", provider): schemas["provider"]["block"]}
        for keyword, key in (("resource", "resource_schemas"), ("data", "data_source_schemas")):
            found |= {(keyword, name): schema["block"] for name, schema in schemas.get(key, {}).items()}
        return found

    def errors(self, provider: str, version: str) -> dict[int, list[tuple[int, str]]]:
        """For each case, the line and the words of each error."""
        self.use(provider, version)
        self.call(self.engine_path, "validate", "-json")
        require(self.output.startswith("{"), f"validate broke down: {self.output[:2000]}")
        found = defaultdict(list)
        for error in json.JSONDecoder().raw_decode(self.output)[0]["diagnostics"]:
            if error["severity"] == "error":
                place = error.get("range", {})
                words = " ".join(f"{error['summary']}: {error['detail']}".split())
                require(place.get("filename", "").startswith("c"), f"an error is in no case: {words}")
                found[case_number(place["filename"])].append((place["start"]["line"], words))
        return found

    def listed(self, upgrade: Upgrade) -> set[int]:
        code = self.call(self.tool, "upgrade", "--provider", upgrade.name, "--format", "json")
        require(code in (0, 3), f"upgrade exited {code}: {self.output[-2000:]}")
        require(upgrade.old not in (self.top / "versions.tf").read_text(), f"no upgrade: {self.output[-4000:]}")
        messages = json.JSONDecoder().raw_decode(self.output)[0]["diagnostics"]
        places = [at for it in messages if it["severity"] == "blocker" for at in (it, *it.get("also", []))]
        return {case_number(at["file"]) for at in places if (at.get("file") or "").startswith("c")}


def case_number(file: str) -> int:
    return int(re.split(r"[._]", file)[0][1:])


def in_folders(cases: list[Case]) -> Iterator[list[Case]]:
    for start in range(0, len(cases), CASES_IN_A_FOLDER):
        yield cases[start : start + CASES_IN_A_FOLDER]


def surveyed(folder: Folder, upgrade: Upgrade, subjects: list[Subject]) -> Iterator[Case]:
    """Cases for the providers' own validators, which show in their complaints about blocks full of wrong values."""
    for cases in in_folders([case for subject in subjects for case in survey_of(subject)]):
        complaints = []
        for version in (upgrade.old, upgrade.new):
            folder.start_with(upgrade.provider, version, cases)
            complaints.append(folder.errors(upgrade.provider, version))
        for number, case in enumerate(cases):
            yield from derived_from(case, complaints[0][number], complaints[1][number])


def misses(folder: Folder, upgrade: Upgrade, args: argparse.Namespace) -> int:
    old, new = (folder.schemas(upgrade.provider, version) for version in (upgrade.old, upgrade.new))
    subjects = [Subject(*key, schema, new.get(key)) for key, schema in old.items() if re.search(args.types, key[1])]
    cases = [case for subject in subjects for case in cases_of(subject)]
    if not args.schemas_only:
        cases += {case.title: case for case in surveyed(folder, upgrade, subjects)}.values()
    refused = only_listed = 0
    missed = []
    for some in in_folders(cases):
        folder.start_with(upgrade.provider, upgrade.old, some)
        before = folder.errors(upgrade.provider, upgrade.old)
        listed = folder.listed(upgrade)
        after = folder.errors(upgrade.provider, upgrade.new)
        for number, case in enumerate(some):
            if before[number]:
                continue
            refused += bool(after[number])
            only_listed += number in listed and not after[number]
            if after[number] and number not in listed:
                missed.append(case.title)
                print(f"MISSED {case.title}: {after[number][0][1][:400]}", flush=True)
            elif args.verbose and number in listed and not after[number]:
                print(f"listed, and valid: {case.title}", flush=True)
    require(refused, f"{upgrade.name} refuses no case, so nothing was tested")
    counts = f"{len(cases)} cases, {refused} newly refused, {len(missed)} of those missed"
    print(f"{upgrade.name}: {counts}, {only_listed} listed though valid", flush=True)
    return sum(title not in KNOWN_MISSES for title in missed)


def main() -> int:
    parser = argparse.ArgumentParser(prog="e2e/leftovers")
    parser.add_argument("tfmigrate", type=Path)
    parser.add_argument("upgrades", nargs="*", help="such as aws=6; the default is all")
    parser.add_argument("--types", default="", help="only the types that match this regular expression")
    parser.add_argument("--schemas-only", action="store_true", help="leave out the providers' own validators")
    parser.add_argument("--verbose", action="store_true", help="also name the valid cases that are listed")
    parser.add_argument("--packages", action="store_true", help="only print the packages that are needed")
    args = parser.parse_args()
    upgrades = [upgrade for upgrade in all_upgrades() if not args.upgrades or upgrade.name in args.upgrades]
    if len(upgrades) < len(set(args.upgrades)):
        parser.error(f"the upgrades are {', '.join(upgrade.name for upgrade in all_upgrades())}")
    if args.packages:
        print(*{f"terraform-provider-{it.provider}={v}" for it in upgrades for v in (it.old, it.new)}, sep="\n")
        return 0
    missed = 0
    for upgrade in upgrades:
        with tempfile.TemporaryDirectory(prefix="tfmigrate-leftovers-") as scratch:
            folder = Folder(str(args.tfmigrate.absolute()), "terraform-1.15", Path(scratch))
            with closing(folder):
                missed += misses(folder, upgrade, args)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
