#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use tfmigrate::fuzzing::{Record, State, Turn, decode_journal};
use tfmigrate_fuzz::read_state;

static STATE: LazyLock<State> =
    LazyLock::new(|| read_state(include_bytes!("../../testdata/states/terraform-1.15.tfstate")).unwrap());

// Nothing here writes a file, since the input chooses the paths.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok((_, record)) = decode_journal::<Record>(bytes, Path::new("entry")) else { return };
    let stored = serde_json::to_string(&record).unwrap();
    let again: Record = serde_json::from_str(&stored).unwrap();
    assert_eq!(serde_json::to_string(&again).unwrap(), stored);

    for turn in record.turns() {
        let Turn::State(position) = turn else { continue };
        let entry = &record.states[position];
        for patch in [entry.patch.clone(), entry.patch.reversed()] {
            if let Some(rewrite) = STATE.rewritten(&entry.rebinds, &patch, entry.after.serial) {
                std::hint::black_box((rewrite.fingerprint(), rewrite.parsed().is_ok()));
            }
        }
    }
});
