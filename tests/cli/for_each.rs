//! `for-each` and `prune`, with no engine.

use crate::repo::Repo;

const USERS: &str = r#"-- main.tf --
variable "names" {
  type    = list(string)
  default = ["b", "a"]
}

resource "aws_iam_user" "member" {
  count = length(var.names)
  name  = var.names[count.index]
}
"#;

#[track_caller]
fn refuses(repo: &Repo, command: &str, text: &str) {
    let before = repo.files();
    repo.run(command).exits(3).says(text);
    assert_eq!(repo.files(), before);
}

#[test]
fn a_default_proves_no_keys_and_the_user_can_give_them() {
    let repo = Repo::new(USERS);
    refuses(&repo, "for-each aws_iam_user.member", "--keys");
    repo.run("for-each aws_iam_user.member --keys b,a").exits(0).says("only --keys says");
    repo.has("main.tf", "for_each = toset(var.names) name = each.value");
    repo.has("moved.tf", r#"from = aws_iam_user.member[0] to = aws_iam_user.member["b"]"#);
}

#[test]
fn keys_that_are_not_the_elements_become_names() {
    let repo = Repo::new(USERS);
    repo.run("for-each aws_iam_user.member --keys first,second").exits(0);
    repo.has("main.tf", r#"for_each = zipmap(["first", "second"], var.names) name = each.value"#);
}

#[test]
fn repeated_sensitive_and_misnamed_elements_block() {
    let counting = |list| Repo::new(&format!("{USERS}\nresource \"a_b\" \"c\" {{\n  count = length({list})\n}}"));
    refuses(&counting(r#"["x", "y", "x"]"#), "for-each a_b.c", r#""x" more than once"#);
    refuses(&counting(r#"["x", "y"]"#), "for-each a_b.c --keys y,x", "says otherwise");
    refuses(&counting(r#"sensitive(["x"])"#), "for-each a_b.c --keys x", "sensitive");
}

#[test]
fn callers_with_other_lists_need_the_states() {
    let calls = |second| {
        let call = |name, list| format!("module \"{name}\" {{\n  source = \"./team\"\n  names = {list}\n}}\n");
        let team = USERS.replace("main.tf", "team/main.tf");
        Repo::new(&format!("-- main.tf --\n{}{}{team}", call("a", r#"["x", "y"]"#), call("b", second)))
    };
    refuses(&calls(r#"["y"]"#), "for-each -C team aws_iam_user.member", "--in-state");
    let repo = calls(r#"["x"]"#);
    repo.run("for-each module.a.aws_iam_user.member").exits(0);
    repo.has("team/moved.tf", r#"from = aws_iam_user.member[1] to = aws_iam_user.member["y"]"#);
}

#[test]
fn an_index_that_the_engine_would_refuse_blocks() {
    let repo = Repo::new(
        r#"-- main.tf --
resource "a_b" "one" {
  count = length(["x", "y"])
}

resource "a_b" "two" {
  count = 2
  lifecycle {
    replace_triggered_by = [a_b.one[count.index]]
  }
}

resource "a_b" "three" {
  count = length(["x"])
  provisioner "local-exec" {
    when    = destroy
    command = "echo ${count.index}"
  }
}
"#,
    );
    refuses(&repo, "for-each a_b.one", "replace_triggered_by");
    refuses(&repo, "for-each a_b.three", "at destroy");
}

#[test]
fn a_trigger_on_the_whole_block_stays() {
    let repo = Repo::new(
        r#"-- main.tf --
resource "a_b" "many" {
  count = length(["y", "x"])
}

resource "a_b" "watcher" {
  lifecycle {
    replace_triggered_by = [a_b.many]
  }
}
"#,
    );
    repo.run("for-each a_b.many").exits(0);
    repo.has("main.tf", "replace_triggered_by = [a_b.many]");
}

#[test]
fn a_call_with_its_own_provider_is_lifted_first() {
    let repo = Repo::new(
        r#"-- main.tf --
module "app" {
  source = "./app"
  colour = "blue"
}
-- app/main.tf --
variable "colour" {}

provider "aws" {
  region = "eu-west-1"
}

resource "aws_vpc" "main" {}
"#,
    );
    refuses(&repo, "for-each module.app --key blue", "`tfmigrate apply`");
    repo.migrate("");
    repo.run("for-each module.app --key blue").exits(0);
    repo.has("main.tf", r#"source = "./app" for_each = toset(["blue"]) colour = each.key"#);
}

#[test]
fn json_and_crlf_files_convert_too() {
    let repo = Repo::new(
        r#"-- main.tf.json --
{
  "resource": { "a_b": {
    "many": { "count": "${length([\"y\", \"x\"])}", "name": "n-${[\"y\", \"x\"][count.index]}" },
    "one": { "name": "blue", "ids": "${a_b.many[*].id}", "first": "${a_b.many[0].id}" }
  } }
}
"#,
    );
    repo.write("out.tf", "output \"id\" {\r\n\tvalue = a_b.one.id\r\n}");
    repo.run("for-each a_b.many").exits(0);
    repo.run("for-each a_b.one --key blue").exits(0);
    repo.has("main.tf.json", r#""name": "n-${each.value}""#).has("main.tf.json", r#"${a_b.many[\"y\"].id}"#);
    assert_eq!(repo.read("out.tf"), "output \"id\" {\r\n\tvalue = a_b.one[\"blue\"].id\r\n}");
}

#[test]
fn copies_keep_their_comments_blocks_and_order() {
    let repo = Repo::new(
        r#"-- main.tf --
resource "a_b" "base" {}

resource "aws_security_group" "web" {
  name = "web"

  ingress {
    port = 80
  }

  ingress {
    port = 443
  }
}

# Only for the bastion.
resource "aws_security_group" "ssh" {
  name        = "ssh"
  description = "Admins"
  depends_on  = [a_b.base]

  ingress {
    port = 22
  }
}
"#,
    );
    repo.run("for-each 'aws_security_group.*' --as aws_security_group.this").exits(0);
    insta::assert_snapshot!(repo.read("main.tf"));
}

#[test]
fn copies_that_cannot_be_one_block_are_refused() {
    let with = |second| {
        Repo::new(&format!("-- main.tf --\nresource \"a_b\" \"x\" {{}}\nresource \"a_b\" \"y\" {{\n{second}\n}}\n"))
    };
    let command = "for-each a_b.x a_b.y --as a_b.all";
    refuses(&with("peer = a_b.x.id"), command, "another of the copies");
    refuses(&with("lifecycle {\nprevent_destroy = true\n}"), command, "lifecycle");
    refuses(&with("provider = a.other"), command, "provider");
    with("").run("for-each a_b.x a_b.y").exits(1).says("--as");
    with("").run("for-each a_b.z --key k").exits(1).says("did you mean");
}

#[test]
fn prune_keeps_what_no_state_vouches_for() {
    let repo = Repo::copy_of("migrations/prune/before");
    let moved = repo.read("moved.tf");
    repo.write("backend.tf", "terraform {\n  backend \"s3\" {}\n}\n");
    repo.run("prune").exits(0).says("terraform_data.main").says("--remote");
    assert_eq!(repo.read("moved.tf"), moved);

    let published = Repo::copy_of("migrations/prune/before");
    std::fs::remove_file(published.path("terraform.tfstate")).unwrap();
    published.run("prune").exits(0).says("published");
    assert_eq!(published.read("moved.tf"), moved);
}

#[test]
fn prune_deletes_only_the_imports_and_removals_that_are_done() {
    let repo = Repo::copy_of("migrations/prune/before");
    let import = |to| format!("import {{\n  to = {to}\n  id = \"x\"\n}}\n");
    let removed = |from| format!("removed {{\n  from = {from}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n");
    repo.write("done.tf", import("terraform_data.orders") + &removed("terraform_data.old"));
    repo.write("pending.tf", import("terraform_data.new") + "resource \"terraform_data\" \"new\" {}\n");
    repo.run("prune").exits(0).says("import terraform_data.new stays");
    assert!(!repo.path("done.tf").exists());
    repo.has("pending.tf", "import");

    repo.write("main.tf", removed("terraform_data.orders"));
    repo.run("prune --dry-run --detailed-exitcode").exits(0).says("removed terraform_data.orders stays");
}

#[test]
fn a_variable_with_no_type_may_get_numbers_which_make_no_set_of_keys() {
    let repo = Repo::new(&USERS.replace("  type    = list(string)\n", ""));
    repo.run("for-each aws_iam_user.member --keys b,a").exits(0);
    repo.has("main.tf", "for_each = { for name in var.names : tostring(name) => name }");
}

fn of_strings(main: &str) -> String {
    main.replace("{ default = null }", "{\n  type    = list(string)\n  default = null\n}")
}

fn guarded(count: &str, element: &str) -> String {
    format!(
        r#"
variable "on" {{ type = bool }}
variable "users" {{ default = null }}
resource "a_b" "c" {{
  count = {count}
  name  = {element}
}}
output "ids" {{ value = a_b.c[*].id }}"#
    )
}

#[test]
fn a_list_that_the_guard_protects_is_not_read_while_the_block_is_off() {
    let main = of_strings(&guarded("var.users != null ? length(var.users) : 0", "var.users[count.index]"));
    let repo = Repo::new(&format!("-- main.tf --{main}"));
    repo.run("for-each a_b.c --keys x,y").exits(0);
    repo.has("main.tf", "[for user in(var.users != null ? var.users : []) : a_b.c[user].id]");

    let main = guarded("var.on ? length(var.users) : 0", "var.users[count.index].name");
    let repo = Repo::new(&format!("-- main.tf --{main}"));
    repo.run("for-each a_b.c --keys x,y").exits(0);
    repo.has("main.tf", r#"{ for i in range(var.on ? length(var.users) : 0) : ["x", "y"][i] => var.users[i] }"#);
}

#[test]
fn a_caller_that_leaves_a_list_of_objects_null_gets_no_instances() {
    let module = guarded("var.users != null ? length(var.users) : 0", "var.users[count.index].name");
    let call = |name, users| format!("module \"{name}\" {{\n  source = \"./m\"\n  on = true\n  {users}\n}}\n");
    let calls = call("a", "") + &call("b", r#"users = [{ name = "x" }]"#);
    let repo = Repo::new(&format!("-- main.tf --\n{calls}-- m/main.tf --{module}"));
    repo.run("for-each a_b.c -C m").exits(0);
    let indexes = "for i in range(var.users != null ? length(var.users) : 0)";
    repo.has("m/main.tf", &format!("{{ {indexes} : var.users[i].name => var.users[i] }}"));
    repo.has("m/main.tf", &format!("[{indexes} : a_b.c[var.users[i].name].id]"));
}

#[test]
fn a_condition_that_switches_the_block_off_is_a_guard_too() {
    let main = of_strings(&guarded("var.on ? 0 : length(var.users)", "var.users[count.index]"));
    let repo = Repo::new(&format!("-- main.tf --{main}"));
    repo.run("for-each a_b.c --keys x,y").exits(0);
    repo.has("main.tf", "for_each = toset(!var.on ? var.users : [])");
}

#[test]
fn the_keys_come_from_the_list_that_the_block_indexes() {
    let counting = |value, name| {
        let block = format!("resource \"a_b\" \"c\" {{\n  count = length(local.all)\n  name = {name}\n}}");
        let repo = Repo::new(&format!("-- main.tf --\nlocals {{ all = {value} }}\n{block}"));
        repo.run("for-each a_b.c").exits(0);
        repo
    };
    counting(r#"["y", "x"]"#, "[local.all[count.index], sort(local.all)]").has("moved.tf", r#"[0] to = a_b.c["y"]"#);
    counting(r#"{ a = "y", b = "x" }"#, "values(local.all)[count.index]").has("main.tf", "toset(values(local.all))");
}

#[test]
fn a_comment_that_is_the_start_of_another_survives_a_merge() {
    let copy = |comment, name| format!("# {comment}\nresource \"a_b\" \"{name}\" {{}}\n");
    let repo = Repo::new(&format!("-- main.tf --\n{}{}", copy("For production", "x"), copy("For prod", "y")));
    repo.run("for-each a_b.x a_b.y --as a_b.all").exits(0);
    repo.has("main.tf", r#"# For prod "y","#);
}

#[test]
fn the_index_of_an_object_in_a_typed_list_is_kept() {
    let repo = Repo::new(
        r#"-- main.tf --
variable "users" {
  type    = list(object({ name = string }))
  default = [{ name = "zoe" }, { name = "al" }]
}

resource "terraform_data" "user" {
  count = length(var.users)
  input = "${var.users[count.index].name}-${count.index}"
}
-- terraform.tfvars --
users = [{ name = "zoe" }, { name = "al" }]"#,
    );
    repo.run("for-each terraform_data.user").exits(0);
    repo.has("main.tf", "index(var.users[*].name, each.key)");
}
