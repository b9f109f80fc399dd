//! The values of `-backend-config`.

use std::collections::BTreeMap;

use crate::addr::Name;

/// What one value sets: `NAME=VALUE`, or a file that `read` gives. `None` if that cannot be worked out. A setting that
/// is no plain string, such as `assume_role`, has an empty value.
pub fn settings_in(value: &str, read: impl Fn(&str) -> Option<String>) -> Option<Vec<(Name, Name)>> {
    if let Some((name, setting)) = value.split_once('=') {
        return Some(vec![(name.trim().into(), setting.into())]);
    }
    let text = read(value)?;
    if value.ends_with(".json") {
        return Some(of_json(&serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?));
    }
    let body = crate::syntax::parse_hcl(&text).ok()?.body;
    let mut settings = Vec::new();
    let nested = body.blocks.iter().map(|block| (format!("{}.", block.kind), &block.body));
    for (prefix, body) in nested.chain([(String::new(), &body)]) {
        let setting = |it: &crate::syntax::Attribute| {
            (format!("{prefix}{}", it.name).into(), it.value.as_str().unwrap_or_default().into())
        };
        settings.extend(body.attributes.iter().map(setting));
    }
    Some(settings)
}

/// The settings of a backend as `init` records them. Those that are null are left out.
pub(super) fn of_json(config: &serde_json::Value) -> Vec<(Name, Name)> {
    let mut settings = BTreeMap::new();
    for (name, value) in config.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        settings.insert(name.into(), value.as_str().unwrap_or_default().into());
        for (inner, value) in value.as_object().into_iter().flatten() {
            settings.extend(value.as_str().map(|value| (format!("{name}.{inner}").into(), value.into())));
        }
    }
    settings.into_iter().collect()
}
