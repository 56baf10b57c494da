//! Programs that run other programs, and where in their arguments the other program is.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::rules::shell::command::{Command, Stream, listed};
use crate::rules::shell::options::Options;

pub enum Wrapped {
    Words(Vec<String>),
    Script(String),
    /// The script on standard input.
    Input,
}

struct Wrapper {
    programs: &'static str,
    /// The operands before the wrapped command: each is `*` or a list of choices such as `exec|x`.
    lead: &'static str,
    /// Its own options that take a value.
    valued: &'static str,
    /// Options whose value is a script to run.
    script: &'static str,
    /// Options with which it runs nothing.
    inert: &'static str,
    rest: Rest,
    remote: bool,
}

/// What the words after the wrapper's own are.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Command,
    /// Joined by spaces and given to a shell.
    Script,
    /// A command, from `--` on.
    AfterDashes,
}

const fn wrapper(programs: &'static str, lead: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { programs, lead, valued, script: "", inert: "", rest: Rest::Command, remote: false }
}

impl Wrapper {
    const fn script(self, script: &'static str) -> Self {
        Self { script, ..self }
    }
    const fn inert(self, inert: &'static str) -> Self {
        Self { inert, ..self }
    }
    const fn rest(self, rest: Rest) -> Self {
        Self { rest, ..self }
    }
    const fn remote(self) -> Self {
        Self { remote: true, ..self }
    }
}

const SHELLS: &str = "sh bash zsh dash ksh ash fish";
const NODE: &str = "-p --package -F --filter -C --dir --cwd --prefix --registry --workspace";
pub const CONTAINER: &str = "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name \
    --network --entrypoint --platform -f --file --profile --project-name -l --label -m --memory --add-host \
    -H --host --context --pull --net --cpus --gpus -h --hostname --device --cap-add --cap-drop --dns --restart \
    --shm-size --tmpfs --ulimit --security-opt --log-driver --ipc --pid --userns --link --expose --volumes-from";
const PYTHON: &str = "--with --from --spec -p --python --project --directory --package --group --extra \
    --env-file -n --name";
const SSH: &str = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -R -S -W -w";

/// The first row that fits is used.
const WRAPPERS: &[Wrapper] = &[
    wrapper("sudo doas", "", "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U"),
    wrapper("su runuser", "*", "-s --shell -g").script("-c --command"),
    wrapper("env", "", "-u --unset -C --chdir -P").script("-S --split-string"),
    wrapper("command", "", "").inert("-v -V"),
    wrapper(
        "exec builtin nohup setsid unbuffer caffeinate chronic noglob coproc cross-env k3s microk8s",
        "",
        "",
    ),
    wrapper("{ ! if then else elif do while until", "", ""),
    wrapper("time", "", "-f --format -o --output"),
    wrapper("nice ionice stdbuf strace", "", "-n -c -i -o -e --adjustment"),
    wrapper("timeout gtimeout", "*", "-s --signal -k --kill-after"),
    wrapper("flock", "*", "-w --timeout -E").script("-c --command"),
    wrapper("chroot taskset", "*", ""),
    wrapper("script", "*", "").script("-c --command"),
    wrapper("sshpass", "", "-p -f -d"),
    wrapper("eval trap", "", "").rest(Rest::Script),
    wrapper("watch", "", "-n --interval").rest(Rest::Script),
    wrapper("parallel", "", "-j --jobs -n -a").rest(Rest::Script),
    wrapper("tmux", "new|new-session|new-window|split-window|send-keys|send", "-s -n -c -t")
        .rest(Rest::Script),
    wrapper("git", "submodule foreach", "-C").rest(Rest::Script),
    wrapper("sops", "exec-env *", "").rest(Rest::Script),
    wrapper("xargs", "", "-I -J -n -P -L -s -d -a -E --max-args --max-procs --delimiter --arg-file"),
    wrapper("source .", "", ""),
    wrapper("python python3 ruby php perl", "", "-W -X").inert("-c -e"),
    wrapper("pwsh", "", "").script("-c"),
    wrapper("node tsx ts-node zx", "", "-r --require --import --loader").inert("-e -p --eval --check --test"),
    wrapper("npx pnpx bunx corepack", "", NODE).script("-c --call"),
    wrapper("npm", "exec|x|run|run-script", "-p --package -w --workspace --prefix").script("-c --call"),
    wrapper("yarn", "workspace * run", NODE),
    wrapper("yarn", "workspace *", NODE),
    wrapper("yarn", "workspaces foreach run", "--from --include --exclude -j"),
    wrapper("yarn", "workspaces foreach", "--from --include --exclude -j"),
    wrapper("pnpm yarn bun", "run|exec|dlx|x", NODE),
    wrapper("pnpm yarn bun", "", NODE),
    wrapper("deno composer go", "task|run|run-script", ""),
    wrapper("cargo", "xtask|make", ""),
    wrapper("uvx", "", PYTHON),
    wrapper("uv", "tool run", PYTHON),
    wrapper("uv poetry pipenv pipx pdm hatch rye pixi conda mamba micromamba", "run", PYTHON),
    wrapper("bundle rbenv pyenv asdf", "exec", ""),
    wrapper("direnv aws-vault", "exec *", "-d --duration --region"),
    wrapper("dotenv dotenvx doppler op infisical chamber mise devbox railway", "", "")
        .rest(Rest::AfterDashes),
    wrapper("dotenv", "", "-e -c -v"),
    wrapper("nix", "develop|shell", "").rest(Rest::AfterDashes),
    wrapper("nix-shell", "", "-p").script("--run --command"),
    wrapper("docker podman nerdctl", "compose exec|run *", CONTAINER),
    wrapper("docker podman nerdctl docker-compose", "exec|run *", CONTAINER),
    wrapper("ssh", "*", SSH).rest(Rest::Script).remote(),
    wrapper("tsh tailscale", "ssh *", SSH).rest(Rest::Script).remote(),
    wrapper("kubectl oc", "exec", "-n --namespace --context --kubeconfig").rest(Rest::AfterDashes).remote(),
    wrapper("gcloud", "compute ssh *", "--zone --project").script("--command").remote(),
    wrapper("fly flyctl", "ssh console", "-a --app").script("-C --command").remote(),
];

static BY_PROGRAM: LazyLock<HashMap<&str, Vec<&Wrapper>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for wrapper in WRAPPERS {
        wrapper.programs.split(' ').for_each(|program| index.entry(program).or_default().push(wrapper));
    }
    index
});

/// What `command` runs, and whether that is on another machine.
pub fn unwrap(command: &Command) -> (Vec<Wrapped>, bool) {
    if command.is(SHELLS) {
        return (shell(command).into_iter().collect(), false);
    }
    if command.is("find fd") {
        return (find(command), false);
    }
    if command.is("concurrently") {
        return (command.args.iter().cloned().map(Wrapped::Script).collect(), false);
    }
    if command.is("at batch") {
        return (vec![Wrapped::Input], false);
    }
    let mut rows = BY_PROGRAM.get(command.program.as_str()).into_iter().flatten();
    rows.find_map(|row| Some((vec![row.wrapped(command)?], row.remote))).unwrap_or_default()
}

impl Wrapper {
    fn wrapped(&self, command: &Command) -> Option<Wrapped> {
        let valued = format!("{} {}", self.valued, self.script);
        let mut options = Options::default();
        let mut rest = options.read_leading(&command.args, &valued);
        for choices in self.lead.split_whitespace() {
            match rest.split_first() {
                Some((word, after)) if choices == "*" || choices.split('|').any(|choice| choice == word) => {
                    rest = options.read_leading(after, &valued);
                }
                None if options.has(self.script) => break,
                _ => return None,
            }
        }
        if options.has(self.inert) {
            return None;
        }
        if let Some(script) = options.value(self.script) {
            return Some(Wrapped::Script(format!("{script} {}", rest.join(" "))));
        }
        if self.rest == Rest::AfterDashes {
            let dashes = command.args.iter().position(|arg| listed("-- --command", arg))?;
            rest = &command.args[dashes + 1..];
        }
        match self.rest {
            _ if rest.is_empty() => {
                let feeds_remote_shell = self.remote && !matches!(command.setting.input, Stream::Empty);
                feeds_remote_shell.then(|| Wrapped::Words(vec!["sh".into()]))
            }
            Rest::Script => Some(Wrapped::Script(rest.join(" "))),
            _ if command.is("xargs") => Some(xargs(rest, options.value("-I -J"), &command.setting.input)),
            _ if command.is("npm") => Some(npm(rest)),
            _ => Some(Wrapped::Words(rest.to_vec())),
        }
    }
}

fn shell(command: &Command) -> Option<Wrapped> {
    let mut options = Options::default();
    match options.read_leading(&command.args, "-o -O --rcfile --init-file") {
        _ if options.has("-n --version --help") => None,
        [script, ..] if options.has("-c") => Some(Wrapped::Script(script.clone())),
        file @ [_, ..] if !options.has("-s") => Some(Wrapped::Words(file.to_vec())),
        _ => command.setting.input.text().map(|_| Wrapped::Input),
    }
}

fn find(command: &Command) -> Vec<Wrapped> {
    let actions =
        command.args.split(|arg| listed("-exec -execdir -ok -x --exec -X --exec-batch", arg)).skip(1);
    let words = |action: &[String]| action.iter().take_while(|arg| !listed("; +", arg)).cloned().collect();
    actions.map(|action| Wrapped::Words(words(action))).collect()
}

fn xargs(words: &[String], placeholder: Option<&str>, input: &Stream) -> Wrapped {
    let items = input.text().filter(|text| text.len() < 1024).unwrap_or("$ITEM").split_whitespace();
    let Some(placeholder) = placeholder.filter(|placeholder| !placeholder.is_empty()) else {
        return Wrapped::Words(words.iter().cloned().chain(items.map(String::from)).collect());
    };
    let item = items.take(1).find(|item| item.len() < 64).unwrap_or("$ITEM");
    Wrapped::Words(words.iter().map(|word| word.replace(placeholder, item)).collect())
}

/// npm keeps the options before `--` for itself, so `npm run deploy --dry-run` really deploys.
fn npm(words: &[String]) -> Wrapped {
    let own = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let passed_on =
        words[..own].iter().filter(|word| !word.starts_with('-')).chain(words.iter().skip(own + 1));
    Wrapped::Words(passed_on.cloned().collect())
}
