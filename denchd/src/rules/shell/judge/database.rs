//! Writes to a database that is not on this machine.

use super::{aim, hosts};
use crate::rules::shell::command::{Command, Stream, listed};
use crate::rules::shell::options::Options;
use crate::rules::shell::quoting::Dialect;

pub const CLIENTS: &str = "psql pgcli mysql mariadb mycli mongosh mongo redis-cli valkey-cli clickhouse-client \
    clickhouse usql cqlsh sqlcmd cockroach bq snowsql snow";

const SQL_READS: &str = "select with show explain describe desc table values use set begin start commit \
    rollback end analyze";
/// Words that make a statement write although it starts like a read.
const SQL_WRITES: &str = "insert update delete merge into drop truncate global setval nextval \
    pg_terminate_backend pg_cancel_backend";
const MONGO_WRITES: &str = "insert update delete remove replace drop create rename bulk save findand findoneand runcommand admincommand";
const REDIS_READS: &str = "get mget getrange strlen exists type ttl pttl keys scan dbsize info ping echo time \
    hget hmget hgetall hkeys hvals hlen hexists hscan lrange llen lindex smembers scard sismember sscan zrange \
    zrevrange zrangebyscore zcard zcount zscore zrank zscan xrange xrevrange xlen xinfo xread memory object \
    slowlog monitor subscribe psubscribe select";

/// How a client is told what to run.
struct Client {
    statement: &'static str,
    file: &'static str,
    other_valued: &'static str,
    /// Options with which it only lists things.
    listing: &'static str,
    writes: fn(&str) -> bool,
}

fn client(command: &Command) -> Option<Client> {
    let sql = |statement, file, other_valued| Client {
        statement,
        file,
        other_valued,
        listing: "",
        writes: sql_writes,
    };
    Some(match command.program.as_str() {
        "psql" | "pgcli" | "usql" => {
            Client { listing: "-l --list", ..sql("-c --command", "-f --file", "-h -p -U -d -v -o -F -P") }
        }
        "mysql" | "mariadb" | "mycli" => sql("-e --execute", "", "-h -u -P -D -S"),
        "clickhouse-client" | "clickhouse" | "snowsql" => sql("-q --query", "-f --queries-file", "-h"),
        "snow" if command.args.first().is_some_and(|arg| arg == "sql") => {
            sql("-q --query", "-f --filename", "-c")
        }
        "cqlsh" | "cockroach" => sql("-e --execute", "-f --file", "-u -p"),
        "sqlcmd" => sql("-Q -q", "-i", "-S -U -P -d"),
        "bq" => sql("", "", "--project_id --location --format -n"),
        "mongosh" | "mongo" => Client { writes: mongo_writes, ..sql("--eval", "-f --file", "-u -p") },
        "redis-cli" | "valkey-cli" => Client {
            listing: "--scan --bigkeys --stat --latency",
            writes: redis_writes,
            ..sql("", "--eval", "-h -p -a -u -n --user --pass --pattern --cacert")
        },
        _ => return None,
    })
}

pub fn writes_outside(command: &Command) -> bool {
    let Some(client) = client(command) else { return false };
    let options =
        Options::parse(&command.args, &[client.statement, client.file, client.other_valued].join(" "));
    let mut statements: Vec<String> = options.values(client.statement).map(String::from).collect();
    if command.is("bq") {
        let Some(query) = options.operands.strip_prefix(&["query"]) else { return false };
        statements.extend(query.last().map(|query| query.to_string()));
    } else if command.is("redis-cli valkey-cli") && !options.operands.is_empty() {
        statements.push(options.operands.join(" "));
    }
    let writes = match &command.setting.input {
        _ if options.has(client.file) => true,
        _ if !statements.is_empty() => statements.iter().any(|statement| (client.writes)(statement)),
        Stream::Text(text) => (client.writes)(text),
        // A file, or a prompt at which anything can be typed later.
        Stream::Unseen | Stream::Empty => !options.has(client.listing),
    };
    let named_host = match command.program.as_str() {
        "sqlcmd" => options.value("-S"),
        "cqlsh" => options.operands.first().copied(),
        "psql" | "pgcli" | "mongosh" | "mongo" => {
            let target = options.value("-d --dbname").or(options.operands.first().copied());
            options.value("-h").or(target.filter(|target| target.starts_with('$') && aim::is_address(target)))
        }
        "redis-cli" | "valkey-cli" => options.value("-h -u"),
        _ => options.value("-h"),
    };
    writes
        && (command.is("bq snowsql snow")
            || named_host.is_some_and(hosts::is_outside)
            || aim::is_outside(command))
}

/// Databases differ on what is a string or a comment, so a write counts in any reading.
fn sql_writes(sql: &str) -> bool {
    let mut readings = [false, true].into_iter().flat_map(|backslash_escapes| {
        [
            // MySQL runs what stands in `/*! */`.
            Dialect { comments: &[("--", "\n"), ("/* ", "*/")], quotes: &["'"], backslash_escapes },
            Dialect {
                comments: &[("--", "\n"), ("/*", "*/")],
                quotes: &["'", "\"", "`", "$$"],
                backslash_escapes,
            },
        ]
    });
    readings.any(|dialect| {
        let code = dialect.pieces(sql).iter().map(|piece| piece.code).collect::<Vec<_>>().join(" ");
        statements_write(&code.to_lowercase().replace('\\', ";\\"))
    })
}

fn statements_write(code: &str) -> bool {
    code.split(';').map(str::trim).filter(|statement| !statement.is_empty()).any(|statement| {
        let mut words =
            statement.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match statement.strip_prefix('\\') {
            // psql's own commands end with their line.
            Some(own) => {
                let (line, rest) = own.split_once('\n').unwrap_or((own, ""));
                let imports = line.starts_with("copy") && !line.contains(" to ");
                imports || line.starts_with(['i', '!']) || line.starts_with("gexec") || statements_write(rest)
            }
            None if statement.starts_with('$') => true,
            None => {
                words.next().is_some_and(|first| !listed(SQL_READS, first))
                    || words.any(|word| listed(SQL_WRITES, word))
            }
        }
    })
}

fn mongo_writes(script: &str) -> bool {
    let script = script.to_lowercase();
    let calls = script.split('.').skip(1).filter_map(|member| member.split_once('('));
    let mut methods = calls.map(|(method, _)| method);
    methods.any(|method| MONGO_WRITES.split(' ').any(|verb| method.starts_with(verb)))
        || ["$out", "$merge", "load("].iter().any(|word| script.contains(word))
        || script.starts_with('$')
}

fn redis_writes(script: &str) -> bool {
    script.to_lowercase().lines().any(|line| match line.split_whitespace().take(2).collect::<Vec<_>>()[..] {
        ["config" | "client" | "cluster", verb] => !listed("get list info nodes", verb),
        [verb, ..] => !listed(REDIS_READS, verb),
        [] => false,
    })
}
