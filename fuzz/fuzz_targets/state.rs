#![no_main]

use std::sync::Arc;

use tfmigrate::fuzzing::{Address, Editor, ProviderAddr, Relocation, State};
use tfmigrate_fuzz::read_state;

fn objects(state: &State) -> usize {
    state.resources.iter().map(|resource| state.instances(resource).len()).sum()
}

fn rebinds_and_comes_back(state: &State) {
    let other: Arc<ProviderAddr> = Arc::new(r#"provider["example.com/a/b"].other"#.parse().unwrap());
    let bindings = state.resources.iter().flat_map(|resource| &resource.bindings);
    let wanted: Vec<_> = bindings.map(|binding| (binding.slot, Arc::clone(&other))).collect();
    let rebinds = state.rebinds(&wanted).unwrap();
    let rebound = state.rewrite(&rebinds, state.serial).unwrap().parsed().unwrap();
    assert!(rebound.resources.iter().flat_map(|resource| &resource.bindings).all(|it| it.provider == other));
    assert_eq!(objects(&rebound), objects(state));

    let reversed: Vec<_> = rebinds.iter().map(|rebind| rebind.reversed()).collect();
    assert_eq!(rebound.rewrite(&reversed, state.serial).unwrap().fingerprint(), state.fingerprint());
}

fn moves_and_comes_back(state: &Arc<State>) {
    let Some(first) = state.resources.first() else { return };
    let from = Address::of_resource((*first.module).clone(), first.addr.clone(), None);
    let to = from.inside(&"module.elsewhere".parse().unwrap());
    let mut editor = Editor::new(state);
    let Ok(patch) = editor.relocate(&[Relocation { from, to }]).and_then(|_| editor.finish()) else { return };
    let moved = state.patched(&patch, state.serial).unwrap().parsed().unwrap();
    assert_eq!(objects(&moved), objects(state));
    assert_eq!(moved.patched(&patch.reversed(), state.serial).unwrap().fingerprint(), state.fingerprint());
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(state) = read_state(bytes) {
        rebinds_and_comes_back(&state);
        moves_and_comes_back(&Arc::new(state));
    }
});
