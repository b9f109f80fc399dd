"""The commands of a case's script. Each `do_` method is one, and README.md lists them."""

import json
import re
import shutil
import signal
from functools import partial

from . import actions, interruptions, servers, state
from .case import Case, Refused, require
from .crashes import Crashes
from .races import Races
from .sandbox import LAB, TIMEOUT, Process, Sandbox, Tree, differences, within, without_serials
from .transfers import Transfer

DATA_SOURCE = re.compile(r"(module\.[\w-]+(\[.*?\])?\.)*data\.")


def lines_of_terraform(tree: Tree) -> int:
    return sum(content.count(b"\n") for name, (_, content) in tree.items() if name.endswith(".tf"))


class Steps:
    def __init__(self, case: Case, box: Sandbox) -> None:
        self.case, self.box = case, box
        # The files as they were before tfmigrate's last run.
        self.before: Tree = {}
        self.remembered: Tree = {}
        self.remembered_states: dict[str, object] = {}
        self.background: Process | None = None

    def run(self, command: str, *args: str) -> None:
        getattr(self, "do_" + command.replace("-", "_"))(*args)

    # Setting the scene.

    def do_use(self, engine: str) -> None:
        self.box.engine = engine
        shutil.rmtree(self.box.cwd / ".terraform", ignore_errors=True)

    def do_cd(self, folder: str) -> None:
        self.box.cwd = self.box.top / folder

    def do_lay(self, layer: str) -> None:
        files = self.case.layer(layer)
        require(files, "no such layer")
        self.box.write(files)

    def do_sh(self, script: str) -> None:
        self.box.must("bash", "-euo", "pipefail", "-c", script)

    def do_commit(self) -> None:
        self.do_sh("git add -A -- . ':!*.tfstate*' ':!*.terraform*'; git commit -q --allow-empty -m step")

    def do_bucket(self, name: str) -> None:
        servers.create_bucket(name)

    def do_cut(self, address: str) -> None:
        block = re.compile(rf'^module "{address.removeprefix("module.")}" \{{\r?\n.*?^\}}\r?\n?'.encode(), re.M | re.S)
        paths = [path for path in self.box.cwd.glob("*") if path.is_file() and block.search(path.read_bytes())]
        require(paths, f"no block for {address}")
        for path in paths:
            path.write_bytes(block.sub(b"", path.read_bytes()))

    def do_wrap(self, name: str = "") -> None:
        self.box.wrapper = None
        if name:
            self.box.wrap(self.case.files[f"@{name}"])

    # The engine.

    def do_tf(self, *args: str) -> None:
        self.box.must(self.box.engine_path, *args)

    def do_tf_fails(self, expected: str, *args: str) -> None:
        require(self.box.call(self.box.engine_path, *args) != 0, "the engine succeeded")
        self.do_says(expected)

    def do_terragrunt(self, *args: str) -> None:
        self.box.must(str(LAB / "bin/terragrunt"), *args)

    def do_init(self) -> None:
        self.do_tf("init", *([] if self.box.reads_a_mirror else [f"-plugin-dir={LAB / 'plugins'}"]))

    def do_deploy(self) -> None:
        self.do_init()
        self.do_tf("apply", "-auto-approve")

    def do_settled(self, moves: str = "") -> None:
        self.do_init()
        written = state.bindings(state.pull(self.box))
        self.do_tf("apply", "-auto-approve")
        require("0 added, 0 changed, 0 destroyed" in self.box.output, "the engine changed real objects")
        self.do_quiet()
        actual = state.bindings(state.pull(self.box))
        require(actual, "the state is empty")
        require(moves or written == actual, f"the state held {written}; the engine wrote {actual}")
        nested = [provider for provider in actual.values() if provider.startswith("module.")]
        require(not nested, f"still configured inside a module: {nested}")

    def do_unchanged(self) -> None:
        self.do_init()
        saved = str(self.box.scratch / "saved.tfplan")
        self.do_tf("plan", f"-out={saved}")
        readable = self.box.output
        self.do_tf("show", "-json", saved)
        changes = state.planned_changes(json.loads(self.box.output))
        self.box.output = readable
        require(not changes, f"the engine plans {changes}")
        self.do_tf("apply", saved)

    # The tool.

    def expect(self, codes: str, actual: int) -> None:
        matches = actual not in (0, 101) if codes == "non-zero" else str(actual) in codes.split(",")
        require(matches, f"exited {actual}, not {codes}")

    def do_exits(self, codes: str, *args: str) -> None:
        self.before = self.box.tree()
        self.expect(codes, self.box.call(self.box.tool, *args))

    def do_blocked(self, expected: str, *args: str) -> None:
        self.do_exits("3", "apply", *args)
        self.do_untouched()
        self.do_says(expected)

    def do_migrate(self, *args: str) -> None:
        self.do_exits("2", "plan", "--detailed-exitcode", *args)
        self.do_untouched()
        self.do_exits("0", "apply", *args)
        before, output, after = self.before, self.box.output, self.box.tree()
        for name in differences(before, after):
            if name.endswith(".tfstate") and name in before and name in after:
                old, new = json.loads(before[name][1]), json.loads(after[name][1])
                require(new["serial"] > old["serial"], f"{name} changed and its serial did not grow")
                require(
                    state.without_bindings(old) == state.without_bindings(new), f"{name}: more than addresses changed"
                )
        self.do_exits("0", "plan", "--detailed-exitcode", *args)
        self.before, self.box.output = before, output

    def do_refactor(self, *args: str) -> None:
        self.do_exits("2", *args, "--dry-run", "--detailed-exitcode")
        self.do_untouched()
        self.do_exits("0", *args)
        output = self.box.output
        self.box.must(str(LAB / "bin/terraform-1.15"), "fmt", "-check", "-diff", "-recursive", str(self.box.top))
        self.box.output = output

    def do_refuses(self, expected: str, *args: str) -> None:
        self.do_exits("3", *args)
        self.do_untouched()
        self.do_says(expected)

    def do_may_refuse(self, *args: str) -> None:
        self.before = self.box.tree()
        code = self.box.call(self.box.tool, *args)
        self.expect("0,3", code)
        if code == 3:
            self.do_untouched()
            raise Refused

    def do_previews(self, *args: str) -> None:
        self.do_exits("0", *args, "--format", "diff")
        patch = self.changed_lines(r"^(?!\+\+\+ |--- )([-+])(.*)")
        self.do_exits("0", *args)
        shown = self.changed_lines(r"^[ \d]*([-+])(?![-+])(.*)")
        require(patch and shown == patch, "the preview's lines are not the patch's")

    def changed_lines(self, pattern: str) -> list[tuple[str, str]]:
        return sorted((sign, line.strip()) for sign, line in re.findall(pattern, self.box.output, re.M))

    # Two things at once, and faults.

    def do_start(self, program: str, *args: str) -> None:
        self.background = self.box.start({"tf": self.box.engine_path, "tfmigrate": self.box.tool}[program], *args)

    def started(self) -> Process:
        assert self.background, "nothing was started"
        return self.background

    def do_await(self, name: str) -> None:
        path = self.box.scratch / name
        within(TIMEOUT, lambda: path.exists() or self.started().has_ended())
        self.box.output = self.started().output()
        require(path.exists(), f"{name} did not appear")

    def do_ctrl_c(self) -> None:
        self.started().send(signal.SIGINT)

    def do_finish(self, codes: str) -> None:
        self.expect(codes, self.box.finish(self.started()))

    def do_survives(self, fault: str, command: str, undone: str = "apply") -> None:
        Crashes(self.box, fault, command, undone if command == "undo" else command).survive_all()

    def do_resumes(self, fault: str, *args: str) -> None:
        interruptions.resume_after_each(self.box, fault, args)

    def do_races(self, rival: str, name: str = "") -> None:
        races = Races(self.box)
        if rival == "editor":
            races.after_each(races.locks[:1], partial(races.with_an_editor, name))
        else:
            race = {"engine": races.with_the_engine, "tfmigrate": races.with_another_tfmigrate}[rival]
            races.after_each(races.phases, race)

    def do_transfers(self, trial: str, file: str, back: str, *roots: str) -> None:
        transfer = Transfer(self.box, file, back, roots)
        points = transfer.race() if trial == "race" else transfer.survive(trial)
        print(f"{points} points of {trial}")

    def do_like_the_engine(self, action: str) -> None:
        actions.compare(self.box, action)

    # Checks.

    def do_says(self, pattern: str) -> None:
        require(re.search(pattern, self.box.output), f"the output lacks /{pattern}/")

    def do_hides(self, pattern: str) -> None:
        require(not re.search(pattern, self.box.output), f"the output shows /{pattern}/")

    def do_quiet(self) -> None:
        warning = re.search(r"Warning: (?!Incomplete lock)(.*(provider|Quoted ref).*)", self.box.output, re.I)
        require(not warning, f"the engine warns: {warning and warning[1]}")

    def do_has(self, files: str, pattern: str, times: str = "") -> None:
        paths = sorted(self.box.cwd.glob(files))
        require(paths, f"no file matches {files}")
        found = len(re.findall(pattern, "\n".join(path.read_bytes().decode() for path in paths)))
        require(found == int(times) if times else found, f"{files} holds /{pattern}/ {found} times")

    def do_lacks(self, files: str, pattern: str) -> None:
        self.do_has(files, pattern, "0")

    def do_grows(self, most: str) -> None:
        added = lines_of_terraform(self.box.tree()) - lines_of_terraform(self.before)
        require(added <= int(most), f"the files grew by {added} lines")

    def do_untouched(self) -> None:
        changed = differences(self.before, self.box.tree())
        require(not changed, f"changed: {changed}")

    def do_same(self, name: str) -> None:
        require(self.before[name] == self.box.tree().get(name), f"{name} changed")

    def do_remember(self) -> None:
        self.remembered = self.box.tree()

    def do_restored(self) -> None:
        changed = differences(without_serials(self.remembered), without_serials(self.box.tree()))
        require(not changed, f"not as remembered: {changed}")

    def do_remember_state(self, name: str) -> None:
        self.remembered_states[name] = state.instances(state.pull(self.box))

    def do_state_is(self, name: str) -> None:
        actual = state.instances(state.pull(self.box))
        require(actual == self.remembered_states[name], f"the state holds {actual}, not {self.remembered_states[name]}")

    def do_holds(self, *expected: str) -> None:
        self.do_tf("state", "list")
        managed = [address for address in self.box.output.splitlines() if not DATA_SOURCE.match(address)]
        require(sorted(managed) == sorted(expected), f"the state holds {managed}")

    def do_cloud(self, *expected: str) -> None:
        actual = sorted(servers.log_groups())
        require(actual == sorted(expected), f"the cloud holds {actual}")
