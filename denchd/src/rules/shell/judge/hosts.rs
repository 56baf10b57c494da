//! Tells this machine from the outside.

use std::net::IpAddr;

use crate::rules::shell::command::{Command, listed, name_parts};
use crate::rules::shell::options::Options;

/// The usual names of services in a Compose file.
const SERVICE_NAMES: &str = "db database postgres mysql mariadb mongo mongodb redis app api web backend";
const LOCAL_SUFFIXES: [&str; 3] = [".localhost", ".test", ".docker.internal"];

/// Whether a URL or `[user@]host[:port]` leads off this machine and its containers.
pub fn is_outside(address: &str) -> bool {
    is_another_machine(address) && !listed(SERVICE_NAMES, &host(address).to_lowercase())
}

/// An unknown variable is another machine, unless it is named like `$TEST_DATABASE_URL`.
fn is_another_machine(address: &str) -> bool {
    let host = host(address).to_lowercase();
    if host.starts_with('$') {
        return !name_parts(&host).any(|part| listed("local localhost test dev", &part))
            || host.contains('.');
    }
    let is_local = host.is_empty()
        || host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
        || LOCAL_SUFFIXES.iter().any(|suffix| host.ends_with(suffix));
    !is_local
}

fn host(address: &str) -> &str {
    let is_scheme = |scheme: &str| !scheme.contains(['/', '?', '#']);
    let rest =
        address.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let host_and_port = authority.rsplit('@').next().unwrap_or(authority);
    match host_and_port.strip_prefix('[') {
        Some(ipv6) => ipv6.split(']').next().unwrap_or(ipv6),
        None if host_and_port == "::1" => host_and_port,
        None => host_and_port.split(':').next().unwrap_or(host_and_port),
    }
}

/// For a command that copies files, whether it copies them to another machine or a bucket.
pub fn copies_outside(command: &Command) -> Option<bool> {
    let (subcommands, valued): (&[&str], _) = match command.program.as_str() {
        "scp" => (&[""], "-i -P -o -F -J -l -c -S"),
        "rsync" => {
            (&[""], "-e --rsh --exclude --include --exclude-from --files-from -f --filter --chmod --port")
        }
        "rclone" => (&["copy", "copyto", "sync"], "--config --exclude --include --transfers"),
        "gsutil" => (&["cp", "rsync"], "-h -o -x -a -z"),
        "gcloud" => (&["storage cp", "storage rsync", "compute scp"], "--project --zone"),
        "aws" => (&["s3 cp", "s3 sync"], "--profile --region --endpoint-url --exclude --include"),
        "azcopy" | "s5cmd" => (&["copy", "cp", "sync"], ""),
        "kubectl" | "oc" => (&["cp"], "-n --namespace -c --container --context"),
        _ => return None,
    };
    let options = Options::parse(&command.args, valued);
    let after = |subcommand: &&'static str| {
        options.operands.strip_prefix(&subcommand.split_whitespace().collect::<Vec<_>>()[..])
    };
    let paths = subcommands.iter().find_map(after)?;
    let is_remote = |path: &&str| match path.split_once(':') {
        // Here `web` is an alias of ssh's, not a container.
        Some((host, _)) => !host.starts_with(['/', '.']) && is_another_machine(host),
        // These programs have one remote side, so an unknown is it unless the source is.
        None => command.is("aws gsutil gcloud scp") && path.starts_with('$') && !paths[0].contains(':'),
    };
    let reads_input = command.args.windows(2).any(|pair| pair[0] == "cp" && pair[1] == "-");
    let uploads = match paths {
        _ if command.is("rsync rclone") && options.has("-n") => false,
        [.., last] if command.is("scp rsync") => paths.len() > 1 && is_remote(last),
        // The last word may be the value of an option that is not listed above.
        // A source of `-`, which is standard input, is not among the operands.
        _ => paths.iter().skip(usize::from(!reads_input)).any(is_remote),
    };
    Some(uploads)
}
