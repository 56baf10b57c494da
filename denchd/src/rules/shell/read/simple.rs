//! A simple command: its words, variables and redirections, and what it wraps and prints.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::statements::Stage;
use super::syntax::Node;
use super::wrappers::{self, Wrapped};
use super::{Reader, Result, TooComplex, words};
use crate::rules::shell::command::{Command, Stream, assignment, listed, resolve};

/// Every later word is resolved against the folder, so its length multiplies the work.
const MAX_FOLDER_BYTES: usize = 1024;
/// Stands for the variables of an environment file. No real variable has a space in its name.
const LOADED_ENV: &str = "loaded env";

impl Reader {
    pub(super) fn stage(&mut self, stage: &Stage) -> Result<Stream> {
        let simple = stage.body.filter(|body| body.kind() == "command");
        let (mut env, mut word_nodes, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for part in simple.map(Node::children).unwrap_or_default() {
            match part.kind() {
                "variable_assignment" => env.push(self.assignment(part)?),
                "file_redirect" | "herestring_redirect" => redirects.push(part),
                "subshell" => _ = self.statement(part)?,
                "comment" => {}
                _ => word_nodes.push(part),
            }
        }
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for &redirect in redirects.iter().chain(&stage.redirects) {
            word_nodes.extend(self.redirect(redirect, &mut reads, &mut writes)?);
        }

        let mut output = Stream::Empty;
        if let Some(compound) = stage.body.filter(|_| simple.is_none()) {
            output = self.statement(compound)?;
            if stage.redirects.is_empty() {
                return Ok(output);
            }
        }
        let mut lines: Vec<&[Node]> = word_nodes.chunk_by(|a, b| !a.ends_line_before(*b)).collect();
        lines.resize(lines.len().max(1), &[]);
        for line in lines {
            let mut command = Command::new(self.words(line)?, self.setting.clone());
            let exported = self.exported.iter().filter_map(|name| self.variables.get_key_value(name));
            command.env = exported.map(|(name, value)| (name.clone(), value.clone())).collect();
            command.env.extend(env.iter().cloned());
            (command.reads, command.writes) = (reads.clone(), writes.clone());
            let printed = self.run(command)?;
            if !line.is_empty() {
                output = printed;
            }
        }
        self.write(&writes, &output)?;
        Ok(output)
    }

    fn write(&mut self, files: &[String], content: &Stream) -> Result<()> {
        let Some(text) = content.text() else { return Ok(()) };
        for file in files {
            self.spend(text.len())?;
            self.written.entry(resolve(&self.setting.folder, file)).or_default().push_str(text);
        }
        Ok(())
    }

    /// Notes what a redirection reads or writes. Returns the command's words that come after it,
    /// which the grammar counts as part of it.
    fn redirect<'a>(
        &mut self,
        node: Node<'a>,
        reads: &mut Vec<String>,
        writes: &mut Vec<String>,
    ) -> Result<Vec<Node<'a>>> {
        if node.kind() == "heredoc_redirect" {
            self.setting.input = Stream::Text(self.here_document(node)?.into());
            return Ok(node.fields("argument"));
        }
        let is_target = |child: &Node| child.is_named() && child.kind() != "file_descriptor";
        let mut rest: Vec<Node> = node.children().into_iter().filter(is_target).collect();
        if rest.is_empty() || node.child(">&-").or(node.child("<&-")).is_some() {
            return Ok(rest);
        }
        let target = self.word(rest.remove(0))?;
        if node.kind() == "herestring_redirect" {
            self.setting.input = Stream::Text(target.into());
        } else if target == "/dev/null" || node.child(">&").is_some() && target.parse::<u8>().is_ok() {
            // Neither names a file that matters.
        } else if node.child("<").is_some() {
            self.setting.input = Stream::Unseen;
            reads.push(target);
        } else {
            writes.push(target);
        }
        Ok(rest)
    }

    fn here_document(&mut self, node: Node) -> Result<String> {
        let delimiter = node.child("heredoc_start").map_or("", Node::text);
        let body = node.child("heredoc_body").map_or("", Node::text);
        if !delimiter.starts_with(['\'', '"']) && delimiter.contains([';', '|', '&', ')', '>']) {
            // The grammar took the rest of the line for the delimiter, and all that follows for the body.
            self.salvage(node.text())?;
        }
        if !delimiter.contains(['\'', '"', '\\']) {
            self.substitutions_in(body)?;
        }
        Ok(format!("{body}\n"))
    }

    /// Lists the command and whatever it wraps, and returns what it prints.
    fn run(&mut self, mut command: Command) -> Result<Stream> {
        self.spend(command.bytes())?;
        if command.is("cd pushd") {
            let target = command.args.iter().find(|arg| !arg.starts_with('-'));
            let target = target.or(self.variables.get("HOME")).map_or("", String::as_str);
            let folder = resolve(&self.setting.folder, target);
            if folder.as_os_str().len() > MAX_FOLDER_BYTES {
                return Err(TooComplex::Laborious);
            }
            self.setting.folder = folder.into();
        }
        if command.is("source . dotenv dotenvx doppler op infisical") {
            // What they load is unseen, but `.env.production` or `--config prd` says what it is for.
            let own = command.args.split(|arg| arg == "--").next().unwrap_or_default();
            let loaded = own.iter().take(8).fold(String::new(), |loaded, arg| loaded + " " + arg);
            if command.is("source .") && loaded.contains("env") {
                self.variables.insert(LOADED_ENV.into(), loaded);
                self.exported.insert(LOADED_ENV.into());
            } else {
                command.env.push((LOADED_ENV.into(), loaded));
            }
        }
        let output = printed_by(&command);
        if command.is("tee") {
            self.write(&command.args, &output)?;
        }
        let (mut wrapped, remote) = wrappers::unwrap(&command);
        command.is_wrapper = !wrapped.is_empty();
        // Set aside while it is read, since a script may call itself.
        let script = self.written.remove_entry(&resolve(&command.setting.folder, &command.path));
        wrapped.extend(self.implied_by(&command, script.as_ref().map(|(_, content)| content.as_str())));
        let mut setting = command.setting.clone();
        setting.remote |= remote;
        setting.wrapper = Some(self.commands.len());
        let env = if wrapped.is_empty() { Vec::new() } else { command.env.clone() };
        self.commands.push(command);

        for inner in wrapped {
            self.subshell(|reader| {
                reader.setting = setting.clone();
                reader.deeper(|reader| reader.run_wrapped(inner, &env))
            })?;
        }
        if let Some((path, content)) = script {
            self.written.entry(path).or_default().push_str(&content);
        }
        Ok(output)
    }

    fn run_wrapped(&mut self, wrapped: Wrapped, env: &[(String, String)]) -> Result<Stream> {
        match wrapped {
            Wrapped::Words(words) => {
                let assignments: Vec<_> = words.iter().map_while(|word| assignment(word)).collect();
                let mut command = Command::new(words[assignments.len()..].to_vec(), self.setting.clone());
                command.env = env.to_vec();
                command.env.extend(assignments.iter().map(|&(name, value)| (name.into(), value.into())));
                self.run(command)
            }
            Wrapped::Script(script) => {
                for (name, value) in env {
                    self.assign(name, value.clone());
                    self.exported.insert(name.clone());
                }
                self.script(&script)
            }
            Wrapped::Input => {
                let input = std::mem::replace(&mut self.setting.input, Stream::Empty);
                self.script(input.text().unwrap_or_default())
            }
        }
    }
}

fn printed_by(command: &Command) -> Stream {
    let operands = || command.args.iter().skip_while(|arg| arg.starts_with('-')).map(String::as_str);
    let text = || words::unescape_c(&operands().collect::<Vec<_>>().join(" "));
    match command.program.as_str() {
        "echo" => Stream::Text((text() + "\n").into()),
        "printf" => Stream::Text((text().replace("%s", "") + "\n").into()),
        "cat" if operands().next().is_none() => command.setting.input.clone(),
        "tee" => command.setting.input.clone(),
        "base64" if command.args.iter().any(|arg| listed("-d -D --decode", arg)) => {
            let decoded =
                command.setting.input.text().and_then(|text| BASE64_STANDARD.decode(text.trim()).ok());
            decoded.map_or(Stream::Unseen, |bytes| Stream::Text(String::from_utf8_lossy(&bytes).into()))
        }
        "which" => Stream::Text(text().into()),
        "command" if command.args.first().is_some_and(|arg| arg == "-v") => Stream::Text(text().into()),
        _ => Stream::Unseen,
    }
}
