//! `for-each` on a `count`: where its keys come from, and what reads its instances.

use serde_json::json;

use crate::repo::Repo;

const NAMES: &str = "variable \"names\" { type = list(string) }";

fn root(main: &str) -> Repo {
    Repo::new(&format!("-- main.tf --\n{main}"))
}

fn block(name: &str, body: &str) -> String {
    format!("\nresource \"terraform_data\" \"{name}\" {{\n{}\n}}\n", body.replace("; ", "\n"))
}

/// Each resource has an object for each of its inputs.
fn state(resources: &[(&str, &[&str])]) -> String {
    let resource = |(name, inputs): &(&str, &[&str])| {
        let object = |(index, input)| json!({"index_key": index, "attributes": {"input": input}});
        json!({
            "mode": "managed", "type": "terraform_data", "name": name,
            "provider": "provider[\"terraform.io/builtin/terraform\"]",
            "instances": inputs.iter().enumerate().map(object).collect::<Vec<_>>(),
        })
    };
    let resources: Vec<_> = resources.iter().map(resource).collect();
    let state =
        json!({"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "l", "resources": resources});
    format!("{state:#}")
}

fn deployed(main: &str, resources: &[(&str, &[&str])]) -> Repo {
    let repo = root(main);
    repo.write("terraform.tfstate", state(resources));
    repo
}

#[test]
fn an_attribute_whose_changes_are_ignored_shows_no_keys() {
    let ignoring = |entries| {
        let lifecycle = format!("lifecycle {{ ignore_changes = {entries} }}");
        let a = block("a", &format!("count = length(var.names); input = var.names[count.index]; {lifecycle}"));
        deployed(&format!("{NAMES}{a}"), &[("a", &["old"])]).run("for-each terraform_data.a")
    };
    for entries in ["all", "[input]", "[\"input\"]"] {
        ignoring(entries).exits(3).says("--keys");
    }
    ignoring("[triggers_replace]").exits(0);
}

#[test]
fn an_element_that_the_state_spells_otherwise_is_no_key() {
    let main = NAMES.to_owned() + &block("a", "count = length(var.names); input = var.names[count.index]");
    let repo = deployed(&main, &[("a", &["example.com"])]);
    repo.write("terraform.tfvars", "names = [\"Example.com.\"]\n");
    repo.run("for-each terraform_data.a").exits(3).says("where the files have");
    repo.run("for-each terraform_data.a --keys Example.com.").exits(0);
    repo.has("moved.tf", r#"terraform_data.a["Example.com."]"#);
}

#[test]
fn a_block_gets_its_keys_from_another_that_indexes_the_list_in_either_order() {
    let main = NAMES.to_owned()
        + &block("a", "count = length(var.names); input = var.names[count.index]")
        + &block("b", "count = length(terraform_data.a); input = element(terraform_data.a.*.id, count.index)");
    for blocks in ["terraform_data.a terraform_data.b", "terraform_data.b terraform_data.a"] {
        let repo = deployed(&main, &[("a", &["y", "x"]), ("b", &["1", "2"])]);
        repo.run(&format!("for-each {blocks}")).exits(0);
        repo.has("main.tf", "for_each = toset(var.names) input = terraform_data.a[each.value].id");
        repo.has("moved.tf", r#"from = terraform_data.b[1] to = terraform_data.b["x"]"#);
    }
}

#[test]
fn an_attribute_can_be_read_by_index_or_by_lookup() {
    for input in [r#"var.users[count.index]["login"]"#, r#"lookup(var.users[count.index], "login")"#] {
        let a = block("a", &format!("count = length(var.users); input = {input}"));
        let repo = deployed(&format!("variable \"users\" {{}}{a}"), &[("a", &["y", "x"])]);
        repo.run("for-each terraform_data.a").exits(0);
        repo.has("main.tf", "{ for user in var.users : user.login => user }");
    }
}

#[test]
fn a_list_can_depend_on_the_workspace() {
    let locals = r#"locals { names = { default = ["x"], prod = ["y"] }[terraform.workspace] }"#;
    let repo = deployed(&(locals.to_owned() + &block("a", "count = length(local.names)")), &[("a", &[""])]);
    let prod = "terraform.tfstate.d/prod/terraform.tfstate";
    repo.write(prod, state(&[("a", &[""])]));
    repo.run("for-each terraform_data.a --in-state").exits(0);
    repo.has("terraform.tfstate", r#""index_key": "x""#).has(prod, r#""index_key": "y""#);
}

#[test]
fn a_count_in_a_local_is_followed_and_the_local_goes() {
    let locals = "locals {\n  names = [\"y\", \"x\"]\n  size = length(local.names)\n}";
    let repo = root(&(locals.to_owned() + &block("a", "count = local.size; input = local.names[count.index]")));
    repo.run("for-each terraform_data.a").exits(0);
    repo.has("main.tf", "toset(local.names)").lacks("main.tf", "size");
}

#[test]
fn what_is_counted_need_not_be_a_list() {
    let counting =
        |kind| root(&format!("variable \"all\" {{ type = {kind} }}{}", block("a", "count = length(var.all)")));
    for (kind, list) in [("set(string)", "tolist(var.all)"), ("map(number)", "keys(var.all)")] {
        let repo = counting(kind);
        repo.run("for-each terraform_data.a --keys x,y").exits(0);
        repo.has("main.tf", list);
    }
    counting("string").run("for-each terraform_data.a --keys x,y").exits(3).says("characters");
}

#[test]
fn a_for_each_that_would_be_sensitive_blocks() {
    let counts = [
        r#"var.secret != "" ? length(["x", "y"]) : 0"#,
        r#"var.secret != "" ? length([{ name = "x" }, { name = "y" }]) : 0"#,
        "length([for word in var.secret : sha1(word)])",
    ];
    for count in counts {
        let repo =
            root(&format!("variable \"secret\" {{ sensitive = true }}{}", block("a", &format!("count = {count}"))));
        repo.run("for-each terraform_data.a --keys x,y").exits(3).says("is sensitive");
    }
}

#[test]
fn readers_of_an_optional_block_keep_their_fallbacks() {
    let readers = "[try(terraform_data.a[0].id, null), var.on ? terraform_data.a[0].id : null]";
    let a = block("a", "count = var.on ? 1 : 0");
    let repo = root(&format!("variable \"on\" {{}}{a}output \"ids\" {{ value = {readers} }}"));
    repo.run("for-each terraform_data.a --key main").exits(0);
    repo.has("main.tf", r#"try(terraform_data.a["main"].id, null)"#);
}

#[test]
fn readers_may_pick_an_instance_by_a_position_that_is_not_known() {
    let readers = [
        "element(terraform_data.a.*.id, count.index)",
        "terraform_data.a[count.index % 2].id",
        "terraform_data.a.*.id[count.index]",
        "terraform_data.a[index(terraform_data.a[*].id, \"\")].id",
    ];
    let reader = block("b", &format!("count = var.size; input = [{}]", readers.join(", ")));
    for list in [r#"["y", "x"]"#, "[443, 80]", r#"[{ name = "y" }, { name = "x" }]"#] {
        let a = block("a", "count = length(local.all)");
        let repo = root(&format!("variable \"size\" {{}}\nlocals {{ all = {list} }}{a}{reader}"));
        repo.run("for-each terraform_data.a").exits(0);
        repo.has("main.tf", "element(local.all, count.index)");
    }
}

#[test]
fn a_list_that_may_be_null_is_not_read_while_the_block_is_off() {
    let list = "type = list(object({ name = string }))";
    for (declared, head) in [
        (String::new(), "for i in range(var.on ? length(var.users) : 0) :"),
        (list.to_owned(), "for user in(var.on ? var.users : []) :"),
        (format!("{list}\nnullable = false\ndefault = []"), "for user in var.users : user.name => user if var.on"),
    ] {
        let a = block("a", "count = var.on ? length(var.users) : 0; input = var.users[count.index].name");
        let main = format!("variable \"on\" {{}}\nvariable \"users\" {{\n{declared}\n}}{a}");
        let repo = deployed(&main, &[("a", &["x"])]);
        repo.run("for-each terraform_data.a").exits(0);
        repo.has("main.tf", head);
    }
}

#[test]
fn blocks_that_read_each_other_are_converted_in_one_step() {
    let counted = |name, input| block(name, &format!("count = length(local.names); input = {input}"));
    let blocks = [
        counted("a", "local.names[count.index]"),
        counted("b", "terraform_data.a[count.index].id"),
        counted("c", "element(terraform_data.b[*].id, count.index)"),
    ];
    let repo = root(&format!("locals {{\n  names = [\"y\", \"x\"]\n}}\n{}", blocks.concat()));
    repo.run("for-each terraform_data.*").exits(0).says("Give 3 blocks a for_each");
    repo.has("main.tf", "terraform_data.a[each.value].id");
    repo.has("main.tf", "terraform_data.b[each.value].id");
}

#[test]
fn a_block_that_picks_an_instance_of_another_is_converted_by_itself() {
    let counted = |name| block(name, "count = length(local.names); input = local.names[count.index]");
    let output = "output \"o\" {\n  value = element(terraform_data.a[*].id, terraform_data.b[0].output)\n}\n";
    let repo = root(&format!("locals {{\n  names = [\"1\", \"0\"]\n}}\n{}{}{output}", counted("a"), counted("b")));
    repo.run("for-each terraform_data.*").exits(0);
    repo.has("main.tf", r#"terraform_data.a[element(local.names, terraform_data.b["1"].output)].id"#);
}

#[test]
fn too_many_conditions_at_once_are_refused_and_not_tried() {
    let mut main = "locals {\n  names = [\"x\"]\n}\n".to_owned();
    for n in 0..30 {
        main += &format!("\nvariable \"on{n}\" {{\n  type = bool\n}}\n");
        main += &block(&format!("q{n}"), &format!("count = var.on{n} ? length(local.names) : 0"));
    }
    let repo = root(&main);
    repo.run("for-each terraform_data.*").exits(3).says("30 different conditions");
    repo.run("for-each terraform_data.q1 terraform_data.q2").exits(0);
}
