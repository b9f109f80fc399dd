#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use tfmigrate::fuzzing::{
    Constraint, ModuleInstance, ModulePath, ProviderAddr, ProviderRef, ProviderSource, ResourceAddr, Target, Version,
};

fn survives_printing<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(address) = text.parse::<T>() {
        assert_eq!(address.to_string().parse::<T>().ok(), Some(address));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    survives_printing::<ModulePath>(text);
    survives_printing::<ModuleInstance>(text);
    survives_printing::<ProviderRef>(text);
    survives_printing::<ProviderSource>(text);
    survives_printing::<ProviderAddr>(text);
    survives_printing::<Version>(text);
    if let Ok((module, Some(resource))) = ResourceAddr::parse_absolute(text) {
        assert_eq!(ResourceAddr::parse_absolute(&module.qualify(&resource)).ok(), Some((module, Some(resource))));
    }
    let target = text.parse::<Target>().or_else(|_| "1.5".parse());
    if let (Ok(constraint), Ok(target)) = (text.parse::<Constraint>(), target) {
        std::hint::black_box((constraint.admits(Version::new(1, 5, 7)), constraint.admits_release(target)));
    }
});
