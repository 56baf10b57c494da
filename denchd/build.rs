//! Keeps a release build's resident memory small, mainly by putting the code of everyday calls side by side.
//!
//! Linux maps a program in runs of 64 KiB around each page that is touched. Scattered among the model, TLS and
//! MCP, the functions that an ordinary day needs would keep most of the binary resident. `.ci/hot-code` lists
//! them. A name that is missing or out of date costs a little memory, and nothing else.

#[path = "../dench/linker.rs"]
mod linker;

use linker::variable;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=hot-code.txt");
    if variable("CARGO_CFG_TARGET_OS") != "linux" || variable("PROFILE") != "release" {
        return Ok(());
    }
    // The loader reads every relocation, and packed ones are a fiftieth of the size. It takes glibc 2.36.
    linker::use_if_accepted(&["-Wl,-z,pack-relative-relocs"])?;
    let sections: String =
        include_str!("hot-code.txt").lines().map(|name| format!("*(.text*.{name})\n")).collect();
    let script = linker::scratch().join("hot-code.ld");
    std::fs::write(
        &script,
        format!("SECTIONS {{ .text.everyday : {{\n{sections}}} }} INSERT BEFORE .text;"),
    )?;
    // lld and GNU ld take such a script; mold and gold do not.
    linker::use_if_accepted(&[&format!("-T{}", script.display())]).map(drop)
}
