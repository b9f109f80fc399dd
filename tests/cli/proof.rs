//! Valid inputs on which a rewrite that looks right is wrong. `e2e/cases/proof` has the engines judge their like.

use crate::repo::Repo;

/// A root that calls the module `m`.
fn calling(root: &str, arguments: &str, module: &str) -> Repo {
    Repo::new(&format!(
        "-- main.tf --\n{root}\nmodule \"m\" {{\nsource = \"./m\"\n{arguments}\n}}\n-- m/main.tf --\n{module}\n"
    ))
}

fn inlined(root: &str, arguments: &str, module: &str) -> Repo {
    let repo = calling(root, arguments, module);
    repo.run("inline module.m").exits(0);
    repo
}

#[test]
fn a_conversion_goes_only_where_the_schema_makes_it() {
    let module = |kind| format!("variable \"v\" {{ type = string }}\nresource \"{kind}\" \"a\" {{ name = var.v }}");
    inlined("variable \"x\" {}", "v = var.x", &module("aws_sqs_queue")).has("main.tf", "name = var.x");
    inlined("variable \"x\" {}", "v = var.x", &module("acme_queue")).has("main.tf", "name = tostring(var.x)");
}

#[test]
fn a_set_that_is_indexed_becomes_a_list() {
    let module = "variable \"v\" { type = list(string) }\nresource \"aws_sqs_queue\" \"a\" { name = var.v[0] }";
    inlined("", "v = fileset(path.root, \"*.txt\")", module).has("main.tf", "tolist(fileset(path.root, \"*.txt\"))");
    inlined("variable \"x\" { type = list(number) }", "v = var.x", module).has("main.tf", "name = var.x[0]");
}

#[test]
fn the_results_of_a_conditional_keep_a_type_in_common() {
    let module = "variable \"on\" {}\nvariable \"v\" { type = map(string) }\n\
                  resource \"null_resource\" \"a\" { triggers = var.on ? var.v : {} }";
    inlined("variable \"on\" {}", "on = var.on\nv = { a = 1, b = false }", module).has("main.tf", "b = \"false\"");
}

#[test]
fn a_default_for_null_converts_nothing() {
    let module =
        "variable \"v\" {\ndefault = {}\nnullable = false\n}\nresource \"terraform_data\" \"a\" { input = var.v }";
    inlined("variable \"x\" {}", "v = var.x", module).has("main.tf", "[var.x, {}][var.x != null ? 0 : 1]");
}

#[test]
fn objects_that_a_for_builds_get_their_optional_attributes() {
    let module = "variable \"v\" { type = list(object({ name = string, days = optional(number, 7) })) }\n\
                  resource \"aws_cloudwatch_log_group\" \"a\" {\nfor_each = { for it in var.v : it.name => it }\n\
                  retention_in_days = each.value.days\n}";
    let root = "variable \"names\" { type = list(string) }";
    inlined(root, "v = [for name in var.names : { name = \"a-${name}\" }]", module).has("main.tf", "days = 7");
}

#[test]
fn an_object_of_another_type_gets_its_optional_attributes() {
    let module = "variable \"v\" { type = object({ name = string, days = optional(number, 7) }) }\n\
                  resource \"terraform_data\" \"a\" { input = var.v }";
    let root = "variable \"x\" {\ntype = object({ name = string })\ndefault = { name = \"a\" }\nnullable = false\n}";
    inlined(root, "v = var.x", module).has("main.tf", "name = var.x.name").has("main.tf", "days = 7");
}

#[test]
fn a_local_that_nothing_reads_still_evaluates() {
    let module = "variable \"v\" { type = object({ note = optional(string) }) }\nlocals { unread = var.v.note }";
    inlined("", "v = {}", module).has("main.tf", "note = null");
}

#[test]
fn a_condition_keeps_a_reference_and_a_check_gets_a_free_name() {
    let check =
        |value| format!("check \"c\" {{\nassert {{\ncondition = {value} != \"\"\nerror_message = \"x\"\n}}\n}}");
    let root = format!("variable \"x\" {{}}\n{}", check("var.x"));
    let repo = inlined(&root, "v = \"a\"", &format!("variable \"v\" {{}}\n{}", check("var.v")));
    repo.has("main.tf", "check \"m_c\"").has("main.tf", "local.m_v != \"\"");
}

#[test]
fn a_null_for_a_required_argument_stays_a_variable_while_a_switch_may_be_off() {
    let module = "variable \"on\" {}\nvariable \"email\" { default = null }\nvariable \"policy\" { default = null }\n\
                  resource \"aws_sns_topic_subscription\" \"a\" {\ncount = var.on ? 1 : 0\nendpoint = var.email\n\
                  filter_policy = var.policy\n}";
    let repo = inlined("variable \"on\" {}", "on = var.on", module);
    repo.has("main.tf", "var.m_email").has("main.tf", "filter_policy = null");
}

#[test]
fn a_key_that_an_unread_local_selects_is_not_taken_away() {
    let repo = Repo::new(
        "-- main.tf --\nlocals {\nall = { old = 1 }\nunread = local.all.old\n}\n\
         resource \"terraform_data\" \"a\" { for_each = local.all }",
    );
    repo.run("mv 'terraform_data.a[\"old\"]' 'terraform_data.a[\"new\"]'").exits(3).says("local.unread would fail");
}

#[test]
fn a_block_that_is_not_enabled_crosses_whole() {
    let repo = Repo::new(
        "-- main.tofu --\nvariable \"on\" {}\nresource \"terraform_data\" \"a\" {\nlifecycle { enabled = var.on }\n}\n\
         resource \"terraform_data\" \"b\" { input = var.on ? terraform_data.a.id : null }",
    );
    repo.run("for-each terraform_data.a --key x --to tofu-1.11").exits(3).says("has enabled");
    repo.run("extract terraform_data.b --into module.m --to tofu-1.11").exits(0);
    repo.lacks("main.tofu", "terraform_data.a.id");
}

#[test]
fn a_call_with_enabled_is_renamed_and_not_inlined() {
    let repo = calling("variable \"on\" {}", "lifecycle { enabled = var.on }", "resource \"terraform_data\" \"a\" {}");
    repo.run("inline module.m --to tofu-1.11").exits(3).says("module.m has enabled");
    repo.run("mv module.m module.n --to tofu-1.11").exits(0);
}

#[test]
fn a_module_with_settings_for_each_engine_is_inlined() {
    let settings = "terraform {\nrequired_version = \">= 1.6\"\n}";
    let module = format!(
        "resource \"terraform_data\" \"a\" {{}}\n-- m/versions.tf --\n{settings}\n-- m/versions.tofu --\n{settings}"
    );
    inlined("", "", &module).has("main.tf", "resource \"terraform_data\" \"a\"");
}

#[test]
fn a_heredoc_keeps_its_line_ends_in_a_file_with_others() {
    let repo = calling("", "", "");
    repo.write("m/main.tf", "resource \"terraform_data\" \"a\" {\r\n  input = <<EOT\r\nx\r\nEOT\r\n}\r\n");
    repo.run("inline module.m").exits(0);
    assert!(repo.read("main.tf").contains("\nx\r\nEOT\n"));
}

#[test]
fn a_template_that_reads_a_file_does_not_leave_its_root() {
    for (template, code) in [("${name}", 0), ("${file(\"a.sh\")}", 3)] {
        let repo = Repo::new(&format!(
            "-- app/main.tf --\nresource \"terraform_data\" \"a\" {{ input = templatefile(\"t.tftpl\", {{ name = 1 }}) }}\n\
             resource \"terraform_data\" \"b\" {{}}\n-- app/t.tftpl --\n{template}"
        ));
        repo.run("mv -C app terraform_data.a --to-root ../data").exits(code);
    }
}

#[test]
fn a_setting_that_was_read_only_inside_a_dynamic_block_is_exported_behind_a_guard() {
    let module = "resource \"aws_vpc\" \"a\" {}\nlocals { role = aws_vpc.a.tags }\nprovider \"aws\" {\n\
                  dynamic \"assume_role\" {\nfor_each = local.role == null ? [] : [1]\n\
                  content { role_arn = local.role.arn }\n}\n}";
    let repo = calling("", "", module);
    repo.migrate("");
    repo.has("m/outputs.tf", "try(local.role.arn, null)");
}

#[test]
fn a_null_that_a_settled_conditional_gives_does_not_reach_a_block_that_is_off() {
    let module = "variable \"v\" { type = string }\n\
                  resource \"terraform_data\" \"a\" {\ncount = var.v != null ? 1 : 0\ninput = \"x-${var.v}\"\n}";
    calling("variable \"x\" {}", "v = false ? var.x : null", module).run("inline module.m").exits(3);
}

#[test]
fn no_null_test_hides_the_length_of_a_tuple_that_the_plan_does_not_have_yet() {
    let module = "variable \"v\" {\ndefault = []\nnullable = false\n}\n\
                  resource \"terraform_data\" \"a\" { count = length(var.v) }";
    let root = "resource \"terraform_data\" \"b\" { input = [1] }";
    calling(root, "v = terraform_data.b.output", module).run("inline module.m").exits(3);
}

/// A resource, and a module that nothing calls yet and that has the same one.
fn beside_a_module(more_in_root: &str, more_in_module: &str) -> Repo {
    Repo::new(&format!(
        "-- app/main.tf --\n{more_in_root}\n-- shared/main.tf --\n{more_in_module}\n\
         resource \"terraform_data\" \"this\" {{ input = var.env }}"
    ))
}

const ONTO_SHARED: &str = "extract -C app terraform_data.a --into module.m --source ../shared";

#[test]
fn a_module_that_would_not_load_is_not_called() {
    let root = "resource \"terraform_data\" \"a\" { input = \"dev\" }";
    let faults = [
        ("variable \"n\" {\ntype = number\ndefault = \"many\"\n}", "a default does not fit"),
        ("variable \"n\" {\ndefault = 1\ndescripton = \"x\"\n}", "does not understand `descripton`"),
        ("resource \"terraform_data\" \"off\" {\ncount = 0\ninputs = 1\n}", "does not know"),
    ];
    for (fault, words) in faults {
        beside_a_module(root, &format!("variable \"env\" {{}}\n{fault}")).run(ONTO_SHARED).exits(3).says(words);
    }
}

#[test]
fn a_module_is_called_if_the_files_show_that_its_validation_holds() {
    let module = "variable \"env\" {\nvalidation {\ncondition = can(regex(\"^(dev|prod)$\", var.env))\n\
                  error_message = \"x\"\n}\n}";
    let root = |value: &str, tfvars: &str| {
        format!(
            "variable \"stage\" {{ default = \"dev\" }}\nresource \"terraform_data\" \"a\" {{ input = {value} }}\n\
             -- app/terraform.tfvars --\n{tfvars}"
        )
    };
    let cases = [
        ("\"dev\"", "", 0),
        ("\"test\"", "", 3),
        ("var.stage", "stage = \"prod\"", 0),
        ("var.stage", "stage = \"test\"", 3),
        ("var.stage", "", 3),
    ];
    for (value, tfvars, code) in cases {
        beside_a_module(&root(value, tfvars), module).run(ONTO_SHARED).exits(code);
    }
}

#[test]
fn a_mock_still_replaces_a_provider_whose_last_resource_has_moved_into_a_module() {
    let main = "-- main.tf --\nresource \"null_resource\" \"a\" {}";
    let repo = Repo::new(&format!("{main}\n-- a.tftest.hcl --\nmock_provider \"null\" {{}}\nrun \"r\" {{}}"));
    repo.run("extract null_resource.a --into module.m").exits(0);
    repo.has("versions.tf", "source = \"hashicorp/null\"");
    let untested = Repo::new(main);
    untested.run("extract null_resource.a --into module.m").exits(0);
    assert!(!untested.files().contains_key("versions.tf"));
}

#[test]
fn a_null_of_unknown_type_crosses_roots_inside_an_object() {
    let repo = Repo::new(
        "-- app/main.tf --\nvariable \"x\" {}\nresource \"terraform_data\" \"a\" { input = var.x }\n\
         resource \"terraform_data\" \"b\" { input = terraform_data.a.input }",
    );
    repo.run("mv -C app terraform_data.a --to-root ../data").exits(0);
    repo.has("data/outputs.tf", "value = { value = terraform_data.a.input }");
    repo.has("app/main.tf", "input = data.terraform_remote_state.data.outputs.a_input.value");
}

#[test]
fn an_action_stays_in_the_module_of_its_trigger() {
    let repo = Repo::new(
        "-- main.tf --\naction \"acme_notify\" \"n\" {}\nresource \"terraform_data\" \"a\" {\nlifecycle {\n\
         action_trigger {\nevents = [after_create]\nactions = [action.acme_notify.n]\n}\n}\n}\n\
         resource \"terraform_data\" \"b\" {\nlifecycle {\n\
         action_trigger {\nevents = [after_update]\nactions = [action.acme_notify.n]\n}\n}\n}",
    );
    repo.run("extract terraform_data.a --into module.m --to 1.15").exits(3);
}

const STATE_WITH_A: &str = r#"-- terraform.tfstate --
{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "x", "outputs": {}, "resources": [
{"mode": "managed", "type": "terraform_data", "name": "a", "provider": "provider[\"terraform.io/builtin/terraform\"]",
"instances": [{"schema_version": 0, "attributes": {"id": "x", "input": null, "output": null, "triggers_replace": null}}]}]}"#;

#[test]
fn an_engine_before_1_7_does_not_import_a_moved_object_again() {
    let files = |backend: &str, state: &str| {
        Repo::new(&format!(
            "-- main.tf --\n{backend}\nresource \"terraform_data\" \"a\" {{}}\n\
             import {{\nto = terraform_data.a\nid = \"x\"\n}}\n{state}"
        ))
    };
    let rename = |repo: &Repo, flags: &str| repo.run(&format!("mv terraform_data.a terraform_data.b {flags}"));
    let done = files("", STATE_WITH_A);
    rename(&done, "").exits(0);
    done.lacks("main.tf", "import {");

    let unread = files("terraform {\nbackend \"s3\" {}\n}", "");
    rename(&unread, "--to 1.6").exits(3).says("would import terraform_data.a again");
    rename(&unread, "--to 1.7").exits(0);
    unread.has("main.tf", "to = terraform_data.b");
}

#[test]
fn an_override_file_does_not_stop_a_move_in_the_state() {
    let repo = Repo::new(&format!(
        "-- main.tf --\nvariable \"v\" {{}}\nresource \"terraform_data\" \"a\" {{}}\n\
         -- override.tf --\nvariable \"v\" {{ default = 1 }}\n{STATE_WITH_A}"
    ));
    repo.run("mv terraform_data.a terraform_data.b --in-state").exits(0);
    repo.has("terraform.tfstate", "\"name\":\"b\"");
}

#[test]
fn blocks_that_wait_for_another_share_one_module() {
    let root =
        "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" { depends_on = [terraform_data.a] }";
    let repo = Repo::new(&format!("-- dev/main.tf --\n{root}\n-- prod/main.tf --\n{root}"));
    repo.run("extract -C dev -C prod terraform_data.b --into module.m --source ../shared").exits(0);
    repo.has("prod/main.tf", "a = terraform_data.a");
}

#[test]
fn a_call_that_is_read_whole_gets_a_key_only_if_it_has_an_output() {
    let reader = "resource \"terraform_data\" \"b\" { input = module.m }";
    calling(reader, "", "resource \"terraform_data\" \"a\" {}")
        .run("for-each module.m --key x")
        .exits(3)
        .says("no outputs");
    calling(reader, "", "output \"o\" { value = 1 }").run("for-each module.m --key x").exits(0);
}

#[test]
fn blocks_that_share_a_random_value_go_on_sharing_it() {
    let readers = |value| {
        format!(
            "resource \"terraform_data\" \"a\" {{ input = {value} }}\nresource \"terraform_data\" \"b\" {{ input = {value} }}"
        )
    };
    let repo = inlined("", "id = uuid()", &format!("variable \"id\" {{}}\n{}", readers("var.id")));
    assert_eq!(repo.read("main.tf").matches("uuid()").count(), 1);

    let repo = Repo::new(&format!("-- app/main.tf --\nlocals {{ id = uuid() }}\n{}", readers("local.id")));
    repo.run("mv -C app terraform_data.a --to-root ../data").exits(3).says("uuid() would be copied");
    let repo = Repo::new(&format!("-- app/main.tf --\n{}", readers("uuid()")));
    repo.run("mv -C app terraform_data.a --to-root ../data").exits(0);
}

#[test]
fn an_output_with_a_type_still_converts_its_value() {
    let root = "variable \"x\" {}\nresource \"terraform_data\" \"r\" { input = module.m.o }";
    let module = "variable \"v\" {}\noutput \"o\" {\ntype = string\nvalue = var.v\n}";
    inlined(root, "v = var.x", module).has("main.tf", "input = tostring(var.x)");
}

#[test]
fn no_resource_comes_to_wait_for_the_data_source_of_a_check() {
    let resources = "resource \"terraform_data\" \"a\" {}\n\
                     resource \"terraform_data\" \"b\" { input = terraform_data.a.id }";
    let check = "check \"up\" {\ndata \"http\" \"site\" {}\n\
                 assert {\ncondition = data.http.site.id != \"\"\nerror_message = \"Down.\"\n}\n}";
    let command = "mv module.m.terraform_data.b terraform_data.b";
    calling("", "count = 2", resources).run(command).exits(0);
    calling("", "count = 2", &format!("{resources}\n{check}")).run(command).exits(3).says("module.m.data.http.site");
    calling("", "", &format!("{resources}\n{check}")).run(command).exits(0);
}

#[test]
fn a_depends_on_in_json_keeps_its_quotes() {
    let waiting = || {
        Repo::new(
            "-- main.tf --\nmodule \"m\" { source = \"./m\" }\n-- m/main.tf --\nresource \"terraform_data\" \"a\" {}\n\
             -- more.tf.json --\n{\"resource\": {\"terraform_data\": {\"b\": {\"depends_on\": [\"module.m\"]}}}}\n",
        )
    };
    for (command, entry) in [("inline module.m", "terraform_data.a"), ("for-each module.m --key x", "module.m")] {
        let repo = waiting();
        repo.run(command).exits(0);
        repo.has("more.tf.json", &format!("[\"{entry}\"]"));
    }
}

#[test]
fn an_output_of_a_call_with_enabled_can_be_renamed() {
    let root =
        "variable \"on\" { type = bool }\nresource \"terraform_data\" \"r\" { input = var.on ? module.m.a : null }";
    let repo = calling(root, "lifecycle {\nenabled = var.on\n}", "output \"a\" { value = 1 }");
    repo.run("mv -C m output.a output.b").exits(0);
    repo.has("main.tf", "module.m.b");
}

#[test]
fn a_fault_that_the_engine_lets_pass_is_not_moved_to_where_it_fails() {
    let dynamic = "dynamic \"rule\" {\nfor_each = []\ncontent { mode = var.undeclared }\n}";
    let repo = Repo::new(&format!("-- main.tf --\nresource \"acme_queue\" \"a\" {{\n{dynamic}\n}}\n"));
    repo.run("extract acme_queue.a --into module.m").exits(3).says("var.undeclared is not declared");
    repo.run("mv acme_queue.a acme_queue.b").exits(0);

    let root = "variable \"names\" { type = set(string) }";
    let module = |input| {
        format!("variable \"v\" {{}}\nresource \"terraform_data\" \"a\" {{\ncount = length(var.v)\ninput = {input}\n}}")
    };
    calling(root, "v = var.names", &module("var.v[count.index]")).run("inline module.m").exits(3).says("selects what");
    inlined(root, "v = var.names", &module("try(var.v[count.index], null)"));
}

#[test]
fn a_module_whose_default_has_no_one_type_is_not_called() {
    let extract = |default: &str| {
        let files = format!(
            "-- main.tf --\nvariable \"x\" {{ type = list(any) }}\nresource \"terraform_data\" \"a\" {{ input = var.x }}\n\
             -- m/main.tf --\nvariable \"v\" {{\ntype = list(any)\ndefault = {default}\n}}\n\
             resource \"terraform_data\" \"a\" {{ input = var.v }}\n"
        );
        Repo::new(&files)
    };
    let command = "extract terraform_data.a --into module.m --source ./m";
    extract("[3, false]").run(command).exits(3).says("a default does not fit");
    extract("[\"a\", []]").run(command).exits(3).says("a default does not fit");
    extract("[3, false, \"a\"]").run(command).exits(0);
}

#[test]
fn no_file_is_written_that_the_configuration_reads_as_data() {
    let rename = |reader: &str| {
        let repo = Repo::new(&format!("-- main.tf --\nresource \"a_b\" \"old\" {{}}\n-- hash.tf --\n{reader}"));
        repo.run("mv a_b.old a_b.new")
    };
    let hash = |value: &str| format!("resource \"a_b\" \"hash\" {{\n  input = {value}\n}}");
    let archive = |more: &str| format!("data \"archive_file\" \"a\" {{\n  source_dir = path.module\n{more}\n}}");
    for reader in [
        hash("fileset(path.module, \"**\")"),
        hash("[for name in fileset(path.module, \"ma*\") : filesha1(name)]"),
        hash("filesha1(\"main.tf\")"),
        hash("fileset(path.module, terraform.workspace)"),
        archive(""),
    ] {
        rename(&reader).exits(3).says("read-as-data");
        rename(&format!("# tfmigrate:ignore read-as-data\n{reader}")).exits(0);
    }
    for reader in [
        hash("fileset(path.module, \"src/**\")"),
        hash("fileset(path.module, \"ma*\")"),
        hash("file(\"other.tf\")"),
        archive("excludes = [\"*.tf\"]"),
    ] {
        rename(&reader).exits(0);
    }
    let publisher = hash("fileset(path.module, \"../app/*.tf\")");
    let repo =
        Repo::new(&format!("-- app/main.tf --\nresource \"a_b\" \"old\" {{}}\n-- publish/main.tf --\n{publisher}"));
    repo.run("mv -C app a_b.old a_b.new").exits(0).says("warning[read-as-data]");
}

#[test]
fn before_0_15_a_root_gets_a_block_for_the_default_that_it_passes() {
    let repo = Repo::new(
        "-- main.tf --\nprovider \"null\" {\n  alias = \"own\"\n}\n\
         resource \"null_resource\" \"b\" {\n  provider = null.own\n}\nresource \"null_resource\" \"c\" {}",
    );
    repo.run("extract null_resource.b --into module.part --to 0.13 --no-other-states").exits(0);
    repo.run("mv null_resource.c module.part.null_resource.c --to 0.13 --no-other-states").exits(0);
    repo.has("main.tf", "null.default = null").has("main.tf", "provider \"null\" {\n}");
}

#[test]
fn the_path_of_a_file_that_is_read_as_data_can_be_in_another_file() {
    let repo = Repo::new(
        "-- main.tf --\nlocals {\n  code = \"main.tf\"\n}\nresource \"a_b\" \"old\" {}\n\
         -- hash.tf --\nresource \"a_b\" \"hash\" {\n  input = filesha1(local.code)\n}",
    );
    repo.run("mv a_b.old a_b.new").exits(3).says("read-as-data");
}

#[test]
fn a_fix_that_cannot_be_written_leaves_its_finding() {
    let files = |name: &str| {
        format!(
            "resource \"a_b\" \"{name}\" {{ name = \"logs\" }}\nresource \"c_d\" \"hash\" {{\n  input = fileset(path.module, \"*\")\n}}\n"
        )
    };
    let repo = Repo::new(&format!("-- main.tf --\n{}", files("old")));
    repo.commit();
    repo.write("main.tf", files("new"));
    repo.run("check --fix").exits(3).says("read-as-data").says("missing-move");
}

#[test]
fn the_attributes_of_a_null_are_not_read_beside_its_default() {
    let repo = Repo::new(
        r#"-- main.tf --
locals {
  given = false ? { name = 5, port = "81" } : null
}
module "m" {
  source   = "./m"
  settings = local.given
}
-- m/main.tf --
variable "settings" {
  type     = object({ name = string, port = optional(any) })
  default  = { name = "b", port = 80 }
  nullable = false
}
resource "terraform_data" "a" {
  input = try(var.settings.port, "none")
}"#,
    );
    repo.run("inline module.m").exits(0);
    repo.lacks("main.tf", "local.given.");
}
