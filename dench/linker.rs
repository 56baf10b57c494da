//! What the build scripts of both programs need in order to tune the link.

use std::io;
use std::path::PathBuf;
use std::process::Command;

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

pub fn scratch() -> PathBuf {
    variable("OUT_DIR").into()
}

/// Passes the arguments to the linker, provided that a small program links with them and then runs.
pub fn use_if_accepted(arguments: &[&str]) -> io::Result<bool> {
    let probe = scratch().join("probe.rs");
    std::fs::write(&probe, "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()) }")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(probe).arg("--out-dir").arg(scratch()).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(std::env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    let is_accepted = succeeds(&mut rustc) && succeeds(&mut Command::new(scratch().join("probe")));
    if is_accepted {
        arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    }
    Ok(is_accepted)
}
