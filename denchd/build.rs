//! Puts the code of everyday calls side by side in a release build.
//!
//! Linux maps a program in runs of 64 KiB around each page that is touched. Scattered among the model, TLS and
//! MCP, the functions that an ordinary day needs would keep most of the binary resident. `.ci/hot-code` lists
//! them. A name that is missing or out of date costs a little memory, and nothing else.

use std::path::{Path, PathBuf};
use std::process::Command;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=hot-code.txt");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("PROFILE") != "release" {
        return Ok(());
    }
    let sections: String =
        include_str!("hot-code.txt").lines().map(|name| format!("*(.text*.{name})\n")).collect();
    let folder = PathBuf::from(variable("OUT_DIR"));
    let script = folder.join("hot-code.ld");
    std::fs::write(
        &script,
        format!("SECTIONS {{ .text.everyday : {{\n{sections}}} }} INSERT BEFORE .text;"),
    )?;
    let argument = format!("-T{}", script.display());
    if linker_accepts(&argument, &folder)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// lld and GNU ld do; mold and gold do not.
fn linker_accepts(argument: &str, folder: &Path) -> std::io::Result<bool> {
    std::fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(std::env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
