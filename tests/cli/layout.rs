//! New text looks like the text around it, and every other byte stays.

use crate::repo::Repo;

fn migrated(root: &[u8], module: &[u8]) -> [Vec<u8>; 2] {
    let repo = Repo::new("");
    repo.write("main.tf", root);
    repo.write("m/main.tf", module);
    repo.migrate("--to 0.13");
    ["main.tf", "m/main.tf"].map(|name| std::fs::read(repo.path(name)).unwrap())
}

fn text(root: &str, module: &str) -> [String; 2] {
    migrated(root.as_bytes(), module.as_bytes()).map(|bytes| String::from_utf8(bytes).unwrap())
}

const CALL: &str = "module \"m\" {\n  source = \"./m\"\n}\n";
const BLOCK: &str = "provider \"aws\" {\n  region = \"a\"\n}\n";
const RESOURCE: &str = "resource \"aws_vpc\" \"this\" {}\n";

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let (root, module) =
        (format!("provider \"aws\" {{\n  region = \"b\"\n}}\n\n{CALL}"), format!("# Zürich\n{BLOCK}\n{RESOURCE}"));
    let clean = text(&root, &module);
    let habits: [fn(&str) -> String; 4] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| text.replace("\n    ", "\n\t\t").replace("\n  ", "\n\t"),
    ];
    for habit in habits {
        assert_eq!(text(&habit(&root), &habit(&module)), clean.clone().map(|text| habit(&text)));
    }
}

#[test]
fn a_stray_byte_in_a_comment_moves_with_its_block() {
    let [root, _] = migrated(CALL.as_bytes(), &[b"# Z\xfcrich\n", BLOCK.as_bytes(), RESOURCE.as_bytes()].concat());
    assert!(root.starts_with(b"# Z\xfcrich\nprovider"));
}

#[test]
fn comments_move_with_their_block_and_a_licence_stays() {
    let module = format!(
        "# Copyright the authors\n{BLOCK}\n# About the file.\n\n/* Why */\n// it is here.\nprovider \"dns\" {{ # open\n  a = 1 # one\n}} # close\n\n{RESOURCE}"
    );
    let [root, module] = text(CALL, &module);
    assert_eq!(module, format!("# Copyright the authors\n\n# About the file.\n\n{RESOURCE}"));
    assert!(root.contains("/* Why */\n// it is here.\nprovider \"dns\" { # open\n  alias = \"m\"\n  a     = 1 # one\n}           # close\n"), "{root}");
}

#[test]
fn one_line_blocks_are_opened_up() {
    let [root, _] =
        text("module \"m\" { source = \"./m\" }\n", &format!("provider \"aws\" {{ region = \"a\" }}\n{RESOURCE}"));
    let expected = "provider \"aws\" {\n  alias  = \"a\"\n  region = \"a\"\n}\n\nmodule \"m\" {\n  source = \"./m\"\n\n  providers = {\n    aws = aws.a\n  }\n}\n";
    assert_eq!(root, expected);
}

#[test]
fn a_block_is_realigned_only_if_it_was_aligned() {
    let call = |source: &str| format!("module \"m\" {{\n  {source}\n  providers = {{\n    a = a\n  }}\n}}\n");
    let module = format!("{BLOCK}{RESOURCE}");
    assert!(text(&call("source = \"./m\""), &module)[0].contains("    a   = a\n    aws = aws.a\n"));
    assert!(
        text(&call("source    = \"./m\""), &module)[0]
            .contains("source    = \"./m\"\n  providers = {\n    a = a\n    aws = aws.a\n")
    );
}

#[test]
fn the_new_block_is_formatted_whatever_the_modules_habits() {
    let [root, _] = text(
        CALL,
        &format!("provider aws{{\n     region=\"a\"\n  assume_role{{\n role_arn   =   \"b\"\n}}\n}}\n{RESOURCE}"),
    );
    assert!(
        root.starts_with(
            "provider \"aws\" {\n  alias  = \"a\"\n  region = \"a\"\n  assume_role {\n    role_arn = \"b\"\n  }\n}\n"
        ),
        "{root}"
    );
}

#[test]
fn an_emptied_file_goes_unless_it_is_the_modules_only_one() {
    let repo = Repo::new(&format!("-- main.tf --\n{CALL}-- m/main.tf --\n{RESOURCE}-- m/providers.tf --\n{BLOCK}"));
    repo.migrate("--to 0.13");
    assert!(!repo.path("m/providers.tf").exists());
    assert_eq!(text(CALL, BLOCK)[1], "");
}

#[test]
fn paths_with_spaces_and_accents_work_and_are_quoted_in_commands() {
    let repo = Repo::new(&format!("-- my röot/main.tf --\n{CALL}-- my röot/m/main.tf --\n{BLOCK}"));
    repo.run("plan 'my röot'").exits(0).says("`tfmigrate apply 'my röot'`");
    repo.migrate("'my röot'");
}

#[test]
fn a_proxys_comments_stay_with_its_alias() {
    let root = "provider \"aws\" {\n  alias = \"a\"\n}\nmodule \"m\" {\n  source = \"./m\"\n  providers = { aws.host = aws.a }\n}";
    let module = "# Above.\nprovider \"aws\" {\n  alias = \"host\" # Holds the share.\n}";
    let repo = Repo::new(&format!("-- main.tf --\n{root}\n-- m/main.tf --\n{module}"));
    repo.migrate("");
    let list = "configuration_aliases = [\n        # Above.\n        # Holds the share.\n        aws.host,\n      ]\n";
    assert!(repo.read("m/main.tf").contains(list), "{}", repo.read("m/main.tf"));
}
