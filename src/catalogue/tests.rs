use super::overlay::stakes::GROUPS;
use super::*;
use crate::addr::Mode;

fn provider(source: &str, constraint: &str) -> KnownProvider {
    KnownProvider::find(&source.parse().unwrap(), &constraint.parse().unwrap_or_default())
}

fn resource(name: &str, constraint: &str) -> KnownType {
    provider(name.split('_').next().unwrap(), constraint).known_type(Mode::Managed, name)
}

#[test]
fn tables_are_chosen_by_source_and_version() {
    for (source, constraint, majors, is_newer) in [
        ("hashicorp/aws", "", &[3, 4, 5, 6][..], false),
        ("registry.opentofu.org/hashicorp/aws", "~> 5.0", &[5], false),
        ("aws", ">= 4.9, < 6.0.0", &[4, 5], false),
        ("aws", "> 5.100.0", &[5, 6], false),
        ("aws", "5.31.0", &[5], false),
        ("aws", "6.999.0", &[6], true),
        ("aws", ">= 99", &[], true),
        ("aws", "< 3", &[], false),
        ("aws", "< 99", &[3, 4, 5, 6], false),
        ("hashicorp/google-beta", "~> 7.1", &[7], false),
        ("someone/aws", "", &[], false),
        ("example.com/hashicorp/aws", "", &[], false),
    ] {
        let found = provider(source, constraint);
        let found_majors: Vec<u32> = found.releases().map(|release| release.version.major).collect();
        assert_eq!((&found_majors[..], found.is_newer_than_tables()), (majors, is_newer), "{source} {constraint}");
    }
}

#[test]
fn schemas_give_types_and_sensitivity() {
    let database = resource("aws_db_instance", "");
    assert_eq!(database.value_type(&["allocated_storage"]), Some(ValueType::Number));
    assert_eq!(database.value_type(&["s3_import", "bucket_name"]), Some(ValueType::String));
    assert_eq!(database.value_type(&["no_such_argument"]), None);
    assert_eq!(database.is_sensitive(&["password"]), Some(true));
    assert_eq!(database.is_sensitive(&["address"]), Some(false));
    assert_eq!(database.is_sensitive(&[]), Some(true));
    assert_eq!(database.is_sensitive(&["no_such_argument"]), None);
    assert_eq!(resource("aws_security_group", "").value_type(&["ingress", "from_port"]), Some(ValueType::Number));
    assert_eq!(resource("terraform_data", "").value_type(&["input"]), Some(ValueType::Dynamic));
    assert_eq!(provider("aws", "").settings().value_type(&["region"]), Some(ValueType::String));
    assert_eq!(provider("someone/aws", "").known_type(Mode::Managed, "aws_db_instance").is_sensitive(&["id"]), None);
}

#[test]
fn only_what_the_admitted_versions_agree_on_is_known() {
    // A list of one block in helm 2, and an object in helm 3.
    let metadata = |constraint| resource("helm_release", constraint).value_type(&["metadata"]);
    assert!(matches!(metadata("~> 2.0"), Some(ValueType::List(_))));
    assert!(matches!(metadata("~> 3.0"), Some(ValueType::Object(_))));
    assert_eq!(metadata(">= 2.0"), None);
}

#[test]
fn every_table_can_be_read() {
    for provider in KnownProvider::all() {
        assert!(provider.settings().newest().is_some(), "{provider:?}");
        let names = provider.type_names();
        // Each chunk has several types, so this reaches nearly all chunks.
        for name in names.iter().step_by(7) {
            let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral];
            let releases: Vec<_> = modes.iter().flat_map(|mode| provider.known_type(*mode, name).releases()).collect();
            assert!(!releases.is_empty() && releases.iter().all(|it| !it.schema().fields.is_empty()), "{name}");
        }
    }
}

#[test]
fn the_overlay_names_only_types_that_exist() {
    let names = GROUPS.iter().flat_map(|(_, _, names)| *names);
    assert_eq!(names.filter(|name| resource(name, "").newest().is_none()).collect::<Vec<_>>(), [&""; 0]);
}

fn operand(value: Option<&toml::Value>) -> Operand {
    match value {
        None => Operand::Unset,
        Some(toml::Value::String(text)) => Operand::Text(text.clone()),
        Some(toml::Value::Integer(number)) => Operand::Text(number.to_string()),
        Some(toml::Value::Boolean(value)) => Operand::Text(value.to_string()),
        Some(toml::Value::Array(items)) => Operand::Elements(items.len()),
        Some(toml::Value::Table(members)) => Operand::Elements(members.len()),
        Some(_) => Operand::Other,
    }
}

#[test]
fn it_agrees_with_the_engine_on_edits_that_were_planned_on_the_mock() {
    let listed: toml::Value = toml::from_str(include_str!("../../testdata/catalogue/edits.toml")).unwrap();
    let mut edits = 0;
    let mut unsure = Vec::new();
    for object in listed["object"].as_array().unwrap() {
        let name = object["type"].as_str().unwrap();
        let arguments = &object["arguments"];
        for edit in object["edits"].as_array().unwrap() {
            let path: Vec<&str> = edit["argument"].as_str().unwrap().split('.').collect();
            let (argument, blocks) = path.split_last().unwrap();
            let old = operand(blocks.iter().fold(arguments, |above, block| &above[block][0]).get(argument));
            let sibling = |name: &str| operand(arguments.get(name));
            let effect = resource(name, "6.46.0").effect(&path, &old, &operand(edit.get("to")), &sibling);
            edits += 1;
            match effect {
                None | Some(Effect::PerhapsReplace) => unsure.push(format!("{name} {path:?}")),
                Some(sure) => assert_eq!(Some(!sure.keeps_object()), edit["replaces"].as_bool(), "{name} {edit:?}"),
            }
        }
    }
    println!("{edits} edits, and unsure of {unsure:?}");
    assert!(unsure.len() * 10 <= edits);
}

#[test]
fn a_change_can_hang_on_its_direction_its_values_or_its_spelling() {
    use Effect::*;
    for (name, argument, old, new, expected) in [
        ("google_compute_disk", "size", "10", "20", Some(Update)),
        ("google_compute_disk", "size", "20", "10", Some(Replace)),
        ("azurerm_storage_account", "account_replication_type", "LRS", "GRS", Some(Update)),
        ("azurerm_storage_account", "account_replication_type", "LRS", "ZRS", Some(Replace)),
        ("azurerm_storage_account", "account_replication_type", "LRS", "NEW", Some(PerhapsReplace)),
        ("azurerm_storage_account", "location", "East US 2", "eastus2", Some(NoChange)),
        ("azurerm_storage_account", "location", "eastus", "eastus2", Some(Replace)),
        ("google_storage_bucket", "location", "eu", "EU", Some(NoChange)),
        ("google_storage_bucket", "no_such_argument", "a", "b", None),
        ("terraform_data", "triggers_replace", "a", "b", Some(Replace)),
        ("aws_spot_instance_request", "spot_price", "0.1", "0.2", None),
        ("aws_msk_cluster", "kafka_version", "3.6.0", "3.5.1", Some(PerhapsReplace)),
        ("terraform_data", "input", "a", "b", Some(Update)),
        ("acme_thing", "name", "a", "b", None),
    ] {
        let [from, to] = [old, new].map(|text| Operand::Text(text.into()));
        let effect = resource(name, "").effect(&[argument], &from, &to, &|_| Operand::Unset);
        assert_eq!(effect, expected, "{name}.{argument}: {old} to {new}");
    }
    let in_old_release = resource("aws_s3_bucket", "~> 4.0");
    assert_eq!(in_old_release.effect(&["bucket"], &Operand::Other, &Operand::Other, &|_| Operand::Unset), None);
}
