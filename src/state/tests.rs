use super::*;

const V0_11: &str = include_str!("../../testdata/states/terraform-0.11.tfstate");
const V0_12: &str = include_str!("../../testdata/states/terraform-0.12.tfstate");
const V1_15: &str = include_str!("../../testdata/states/terraform-1.15.tfstate");
const AWS: &str = include_str!("../../testdata/states/aws.tfstate");
const TOFU: &str = include_str!("../../testdata/states/tofu-per-instance.tfstate");
const ENCRYPTED: &str = include_str!("../../testdata/states/tofu-encrypted.tfstate");

fn parse(text: &str) -> Result<State, StateError> {
    State::parse(Origin::Local("terraform.tfstate".into()), "default".into(), text.into())
}

fn find<'a>(state: &'a State, address: &str) -> &'a Resource {
    state.resources.iter().find(|resource| resource.module.path().qualify(&resource.addr) == address).unwrap()
}

fn providers(resource: &Resource) -> Vec<String> {
    resource.bindings.iter().map(|binding| binding.provider.short().to_string()).collect()
}

fn keys(state: &State, address: &str) -> Vec<String> {
    state.instances(find(state, address)).into_iter().map(|instance| instance.key.unwrap().to_string()).collect()
}

fn dependencies(state: &State, address: &str) -> Vec<String> {
    let instance = state.instances(find(state, address)).remove(0);
    let show = |(module, resource): &(crate::addr::ModulePath, Option<ResourceAddr>)| {
        resource.as_ref().map_or(module.to_string(), |resource| module.qualify(resource))
    };
    instance.dependencies.iter().map(show).collect()
}

/// Rebinds every string that is inside a module to the same alias in the root.
fn lift(state: &State) -> Vec<Rebind> {
    let bindings = state.resources.iter().flat_map(|resource| &resource.bindings);
    let lifted =
        |old: &Binding| (old.slot, Arc::new(ProviderAddr { module: <_>::default(), ..(*old.provider).clone() }));
    state.rebinds(&bindings.map(lifted).collect::<Vec<_>>()).unwrap()
}

#[test]
fn every_format_gives_the_same_resources() {
    for (text, format, flavor, expected) in [
        (V0_11, 3, None, &["module.app.provider.null.own"; 2][..]),
        (V0_12, 4, None, &["module.app.provider.null.own"]),
        (V1_15, 4, Some(Flavor::Terraform), &[r#"module.app.provider["hashicorp/null"].own"#]),
    ] {
        let state = parse(text).unwrap();
        assert_eq!((state.format, state.flavor(), state.resources.len()), (format, flavor, 5));
        assert_eq!(providers(find(&state, "module.app.null_resource.pair")), expected);
        assert_eq!(keys(&state, "module.app.null_resource.pair"), ["[0]", "[1]"]);
        let facts = state.instances(find(&state, "module.app.data.null_data_source.facts"));
        assert_eq!(state.attribute(&facts[0], "id").unwrap().get(), r#""static""#);
    }
}

#[test]
fn opentofu_binds_each_instance() {
    let state = parse(TOFU).unwrap();
    assert_eq!((state.flavor(), state.engine_version), (Some(Flavor::OpenTofu), Some(Version::new(1, 11, 5))));
    let keys = keys(&state, "null_resource.each");
    assert_eq!(keys, [r#"["a"]"#, r#"["b \"c\""]"#]);
    let expected: Vec<_> = keys.iter().map(|key| format!(r#"provider["hashicorp/null"].site{key}"#)).collect();
    assert_eq!(providers(find(&state, "null_resource.each")), expected);
    assert_eq!(lift(&state), [], "addresses print as OpenTofu wrote them");
}

#[test]
fn dependencies_start_at_the_root() {
    let last = "module.app.null_resource.last";
    let expected =
        ["module.app.data.null_data_source.facts", "module.app.module.inner", "module.app.null_resource.pair"];
    assert_eq!(dependencies(&parse(V0_11).unwrap(), last), expected);
    let expected = ["module.app.module.inner.null_resource.leaf", "module.app.null_resource.pair"];
    assert_eq!(dependencies(&parse(V0_12).unwrap(), last), expected);
    let early =
        V0_12.replace("\"dependencies\"", "\"depends_on\"").replace("\"module.app.null_resource.pair", "\"a_b.c[0]");
    assert_eq!(dependencies(&parse(&early).unwrap(), last)[1], "module.app.a_b.c");
}

#[test]
fn a_provider_from_before_0_11_has_no_binding() {
    for old in ["", "null.own"] {
        let state = parse(&V0_11.replace("module.app.provider.null.own", old)).unwrap();
        assert!(find(&state, "module.app.null_resource.pair").bindings.is_empty());
    }
}

#[test]
fn deposed_objects_are_listed_and_sensitive_values_withheld() {
    let state = parse(AWS).unwrap();
    let instances = state.instances(find(&state, "terraform_data.old"));
    assert_eq!(instances.iter().map(|instance| instance.deposed).collect::<Vec<_>>(), [false, true]);
    assert!(state.attribute(&instances[0], "id").is_some());
    assert!(state.attribute(&instances[0], "input").is_none());
}

#[test]
fn only_managed_resources_give_evidence() {
    let state = parse(AWS).unwrap();
    let expected = [(Place::Region, "eu-west-1"), (Place::Account, "123456789012")];
    let expected = expected.map(|(place, value)| crate::catalogue::evidence::Evidence { place, value: value.into() });
    assert_eq!(state.evidence(find(&state, "aws_cloudwatch_log_group.logs")), expected);
    assert_eq!(state.evidence(find(&state, "data.aws_cloudwatch_log_group.read")), []);
}

#[test]
fn a_rewrite_changes_only_providers_and_the_serial_and_reverses_exactly() {
    for text in [V0_11, V0_12, V1_15, &format!("\u{feff}{}", V1_15.replace('\n', "\r\n"))] {
        let before = parse(text).unwrap();
        let rebinds = lift(&before);
        let rewrite = before.rewrite(&rebinds, 1000).unwrap();
        let serial = format!("\"serial\": {},", before.serial);
        let expected = text.replace("\"module.app.provider", "\"provider").replace(&serial, "\"serial\": 1000,");
        assert_eq!(rewrite.pieces().concat(), expected.as_bytes());

        let after = parse(&expected).unwrap();
        assert_eq!(after.fingerprint(), rewrite.fingerprint());
        assert_ne!(after.fingerprint(), before.fingerprint());
        assert!(after.rewrite(&rebinds, 1001).is_none());
        let reversed: Vec<_> = rebinds.iter().map(Rebind::reversed).collect();
        assert_eq!(after.rewrite(&reversed, before.serial).unwrap().pieces().concat(), text.as_bytes());
    }
}

#[test]
fn an_attribute_named_provider_is_no_binding() {
    let state = parse(&V1_15.replace("\"triggers\": null", "\"provider\": \"provider.aws\"")).unwrap();
    assert!(state.resources.iter().all(|resource| resource.bindings.len() == 1));
}

#[test]
fn what_cannot_be_read_is_refused_without_showing_values() {
    assert!(parse("").unwrap().resources.is_empty());
    assert_eq!(parse(ENCRYPTED).unwrap_err(), StateError::Encrypted);
    assert_eq!(parse(r#"{"version": 5, "resources": {}}"#).unwrap_err(), StateError::UnknownFormat(5));
    let error = parse("{\"version\": 4,\n\"resources\": \"hunter2\"}").unwrap_err();
    assert_eq!(error.to_string(), "the state is not valid at line 2: a value has the wrong type");
    for length in 1..TOFU.trim_end().len() {
        assert!(matches!(parse(&TOFU[..length]), Err(StateError::Malformed { .. })), "{length}");
    }
}
