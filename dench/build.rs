//! Starting the process is most of what a call costs, so the loader is given as little to do as possible.

mod linker;

use linker::variable;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-env-changed=DENCH_SHARED_LIBC");
    let target = |part: &str| variable(&format!("CARGO_CFG_TARGET_{part}"));
    if target("OS") != "linux" || target("ENV") != "gnu" || target("FEATURE").contains("crt-static") {
        return Ok(());
    }
    // With the C library inside, a call is a fifth quicker. Not every system has a static one.
    let is_static = variable("DENCH_SHARED_LIBC").is_empty()
        && take_in("all", &["-static"], &[UNWINDER, ("c", "-l:libc.a -lgcc_eh -lgcc"), ("m", "-l:libm.a")])?;
    if !is_static {
        take_in("unwinder", &[], &[UNWINDER])?;
    }
    Ok(())
}

const UNWINDER: (&str, &str) = ("gcc_s", "-lgcc_eh -lgcc");

/// A manifest cannot ask for `crt-static`. Linker scripts that are named like shared libraries, and found first,
/// put archives in their place.
fn take_in(attempt: &str, flags: &[&str], libraries: &[(&str, &str)]) -> std::io::Result<bool> {
    let folder = linker::scratch().join(attempt);
    std::fs::create_dir_all(&folder)?;
    for (library, archives) in libraries {
        std::fs::write(folder.join(format!("lib{library}.so")), format!("GROUP({archives})"))?;
    }
    // Thousands of addresses are fixed at link time, too. The daemon, which faces a network, stays relocatable.
    linker::use_if_accepted(&[flags, &["-no-pie", &format!("-L{}", folder.display())]].concat())
}
