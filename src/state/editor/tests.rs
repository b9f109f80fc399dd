use serde_json::{Value, json};

use super::*;
use crate::state::Origin;

const MODERN: &str = include_str!("../../../testdata/states/terraform-1.15.tfstate");
const LEGACY: &str = include_str!("../../../testdata/states/terraform-0.12.tfstate");
const FORMAT_3: &str = include_str!("../../../testdata/states/terraform-0.11.tfstate");
const ONE_LINE: &str = include_str!("../../../testdata/states/tofu-per-instance.tfstate");
const AWS: &str = include_str!("../../../testdata/states/aws.tfstate");

fn state(name: &str, text: &str) -> Arc<State> {
    Arc::new(State::parse(Origin::Local(name.into()), "default".into(), text.into()).unwrap())
}

fn relocation(from: &str, to: &str) -> Relocation {
    Relocation { from: from.parse().unwrap(), to: to.parse().unwrap() }
}

/// Also requires that the patch can be taken back, across a serial of another length.
fn result(editor: Editor) -> String {
    let before = Arc::clone(editor.state());
    let patch = editor.finish().unwrap();
    if !before.is_absent() {
        let later = before.patched(&patch, 123_456).unwrap().parsed().unwrap();
        assert_eq!(later.patched(&patch.reversed(), before.serial).unwrap().pieces().concat(), before.bytes());
    }
    String::from_utf8(before.patched(&patch, before.serial).unwrap().pieces().concat()).unwrap()
}

fn moved(text: &str, moves: &[(&str, &str)]) -> String {
    let mut editor = Editor::new(&state("a", text));
    for (from, to) in moves {
        assert!(editor.relocate(&[relocation(from, to)]).unwrap() > 0, "{from}");
    }
    result(editor)
}

fn addresses(text: &str) -> Vec<String> {
    state("", text).addresses().iter().map(Address::to_string).collect()
}

fn dependencies(text: &str, name: &str) -> Value {
    let document: Value = serde_json::from_str(text).unwrap();
    let resource = document["resources"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    resource["instances"][0]["dependencies"].clone()
}

#[test]
fn a_rename_changes_only_the_name_wherever_it_stands() {
    for text in [MODERN, LEGACY, FORMAT_3] {
        for text in [text.to_owned(), text.replace('\n', "\r\n"), format!("\u{feff}{text}")] {
            let renamed = moved(&text, &[("module.app.null_resource.last", "module.app.null_resource.late")]);
            assert_eq!(renamed, text.replace("last", "late"));
        }
    }
    assert_eq!(moved(ONE_LINE, &[("null_resource.each", "null_resource.all")]), ONE_LINE.replace("each", "all"));
}

#[test]
fn a_module_takes_its_providers_and_the_dependencies_on_it_along() {
    for text in [MODERN, LEGACY, FORMAT_3] {
        assert_eq!(
            moved(text, &[("module.app", "module.web")]),
            text.replace("module.app", "module.web").replace("\"app\"", "\"web\"")
        );
    }
}

#[test]
fn a_dependency_follows_each_instance_of_a_block_that_splits() {
    let text = moved(MODERN, &[("module.app.null_resource.pair[1]", "null_resource.single")]);
    assert!(addresses(&text).contains(&"null_resource.single".to_owned()));
    let expected = json!([
        "module.app.data.null_data_source.facts",
        "module.app.module.inner.null_resource.leaf",
        "module.app.null_resource.pair",
        "null_resource.single"
    ]);
    assert_eq!(dependencies(&text, "last"), expected);
}

#[test]
fn keys_swap_when_they_move_at_once() {
    let pair = |key: &str| format!("module.app.null_resource.pair[{key}]");
    let mut editor = Editor::new(&state("a", MODERN));
    assert!(matches!(editor.clone().relocate(&[relocation(&pair("0"), &pair("1"))]), Err(Conflict::Taken(_))));
    editor.relocate(&[relocation(&pair("0"), &pair("1")), relocation(&pair("1"), &pair("0"))]).unwrap();
    let swapped =
        MODERN.replace("key\": 0", "key\": x").replace("key\": 1", "key\": 0").replace("key\": x", "key\": 1");
    assert_eq!(result(editor), swapped);
}

#[test]
fn a_key_is_text_and_terraform_0_12_is_told_of_a_map() {
    let to = r#"null_resource.reader["a\"<$${b}"]"#;
    let text = moved(LEGACY, &[("null_resource.reader", to)]);
    assert!(text.contains(r#""index_key": "a\"\u003c${b}""#) && text.contains(r#""each": "map""#), "{text}");
    assert_eq!(moved(&text, &[(to, "null_resource.reader")]), LEGACY);
}

#[test]
fn a_deposed_object_moves_with_its_instance() {
    let before = state("a", AWS);
    let deposed = before.resources.iter().find(|it| before.instances(it).iter().any(|it| it.deposed)).unwrap();
    let from = Address::of_resource((*deposed.module).clone(), deposed.addr.clone(), None);
    let mut editor = Editor::new(&before);
    let to = from.clone().with_last_key(Some(InstanceKey::string("k")));
    assert_eq!(editor.relocate(&[Relocation { from, to }]), Ok(2));
    assert_eq!(result(editor).matches("\"index_key\": \"k\"").count(), 2);
}

#[test]
fn what_cannot_be_is_refused() {
    let refusal = |text, from, to| Editor::new(&state("a", text)).relocate(&[relocation(from, to)]).unwrap_err();
    assert!(matches!(refusal(MODERN, "null_resource.reader", "module.app.null_resource.last"), Conflict::Taken(_)));
    assert!(matches!(refusal(MODERN, "null_resource.reader", "aws_vpc.reader"), Conflict::Mismatch(_)));
    assert!(matches!(refusal(MODERN, "null_resource.reader", "module.m"), Conflict::Mismatch(_)));
    assert!(matches!(refusal(FORMAT_3, "null_resource.reader", "null_resource.reader[\"k\"]"), Conflict::Keys(_)));
}

#[test]
fn a_move_between_states_drops_only_the_dependencies_that_cross() {
    for destination in ["", ONE_LINE] {
        let mut from = Editor::new(&state("a", MODERN));
        let mut to = Editor::new(&state("b", destination));
        from.transfer(&mut to, &relocation("module.app.null_resource.last", "null_resource.last")).unwrap();
        from.transfer(&mut to, &relocation("module.app.module.inner", "module.inner")).unwrap();
        let (from, to) = (result(from), result(to));
        assert_eq!(dependencies(&to, "last"), json!(["module.inner.null_resource.leaf"]));
        let kept = json!(["module.app.data.null_data_source.facts", "module.app.null_resource.pair"]);
        assert_eq!(dependencies(&from, "reader"), kept);
        assert_eq!(
            addresses(&from).len() + addresses(&to).len(),
            addresses(MODERN).len() + addresses(destination).len()
        );
        assert_ne!(state("", &to).lineage, state("", &from).lineage);
    }
}

#[test]
fn format_3_gets_the_modules_that_a_move_needs() {
    let mut from = Editor::new(&state("a", FORMAT_3));
    let mut to = Editor::new(&state("b", ""));
    from.transfer(&mut to, &relocation("module.app.null_resource.pair", "module.x.module.y.null_resource.two"))
        .unwrap();
    assert_eq!(
        from.clone().transfer(&mut Editor::new(&state("c", MODERN)), &relocation("module.app", "module.z")),
        Err(Conflict::Formats)
    );
    assert_eq!(
        addresses(&result(to)),
        ["module.x.module.y.null_resource.two[0]", "module.x.module.y.null_resource.two[1]"]
    );
    assert!(!result(from).contains("pair"));
}

#[test]
fn any_choice_of_resources_can_be_forgotten() {
    let all = state("a", MODERN).addresses();
    for chosen in 0..1_u32 << all.len() {
        let mut editor = Editor::new(&state("a", MODERN));
        let mut staying = Vec::new();
        for (bit, address) in all.iter().enumerate() {
            if chosen & (1 << bit) == 0 {
                staying.push(address.to_string());
            } else {
                assert_eq!(editor.forget(address), 1);
            }
        }
        assert_eq!(addresses(&result(editor)), staying);
    }
}

#[test]
fn a_redacted_state_has_no_value_and_is_filled_from_wherever_the_objects_went() {
    let before = state("a", MODERN);
    let redacted = String::from_utf8(before.redacted()).unwrap();
    assert!(!redacted.contains("5879519669321670129") && !redacted.contains(&before.lineage));
    let mut from = Editor::new(&before);
    let mut to = Editor::new(&state("b", ""));
    from.transfer(&mut to, &relocation("module.app", "module.app")).unwrap();
    let (from, to) = (state("a", &result(from)), state("b", &result(to)));
    assert_eq!(state("", &redacted).filled(&from, &[]), None);
    assert_eq!(state("", &redacted).filled(&from, &[&to]).unwrap(), before.bytes());
}

#[test]
fn a_byte_that_is_not_text_stops_an_edit_even_where_nothing_reads_it() {
    let (head, tail) = ONE_LINE.split_once(r#""name":"each","#).unwrap();
    let bytes = [head.as_bytes(), b"\"note\":\"\xe9\",\"name\":\"each\",", tail.as_bytes()].concat();
    let mut editor = Editor::new(&Arc::new(State::parse(Origin::Local("a".into()), "default".into(), bytes).unwrap()));
    editor.relocate(&[relocation("null_resource.each", "null_resource.other")]).unwrap();
    assert_eq!(editor.finish().unwrap_err(), Conflict::NotUtf8(head.len() + 8));
}

#[test]
fn an_object_that_format_3_lists_twice_stops_an_edit() {
    let same_key = FORMAT_3.replace(r#""null_resource.pair.1": {"#, r#""null_resource.pair.0": {"#);
    let mut same_module: Value = serde_json::from_str(FORMAT_3).unwrap();
    let modules = same_module["modules"].as_array_mut().unwrap();
    modules.push(modules[1].clone());
    for text in [same_key, same_module.to_string()] {
        let mut editor = Editor::new(&state("a", &text));
        editor.relocate(&[relocation("null_resource.reader", "null_resource.other")]).unwrap();
        assert_eq!(editor.finish().unwrap_err(), Conflict::Shape);
    }
}
