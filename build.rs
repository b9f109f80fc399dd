//! `explain` embeds `migrations/`, and Cargo does not see by itself when a file there is added or changed.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
}
