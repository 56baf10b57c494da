use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use dench_tests::{Agent, PASSWORD, TeamHost, World, binary, eventually, text};
use serde_json::{Value, json};

/// Logs in at `url`, which leads to `host`. Later commands follow the selected session there.
pub fn join<'a>(laptop: &'a World, host: &TeamHost, url: &str, name: &str) -> Agent<'a> {
    let mut agent = Agent { world: laptop, id: String::new(), name: name.into() };
    let login = agent.run(&format!("login --no-wait --no-open --name {name} --host {url}")).exits(3);
    host.world.admin("approve").arg(text(&login["loginId"])).json();
    eventually("the login is saved", || agent.run("status").finish().exit == Some(0));
    agent.id = text(&agent.run("status").json()["agent"]["id"]);
    agent
}

fn http() -> reqwest::blocking::Client {
    reqwest::blocking::ClientBuilder::from(dench_tests::http_client()).build().unwrap()
}

fn host_with_metrics() -> (TeamHost, impl Fn() -> String) {
    let address = format!("127.0.0.1:{}", TeamHost::free_port());
    let host = TeamHost::start("", &format!("--metrics-listen {address}"));
    (host, move || http().get(format!("http://{address}/metrics")).send().unwrap().text().unwrap())
}

// macOS takes its trusted certificates from the keychain only.
#[cfg(target_os = "linux")]
#[test]
fn two_machines_share_one_host_over_tls() {
    use std::sync::atomic::Ordering;

    use dench_tests::at_once;
    use dench_tests::stand_ins::relay::Relay;

    let host = TeamHost::start_with_tls();
    host.world.add_notes();
    let (relay, laptops) = (Relay::to(host.port), [World::empty(), World::empty()]);
    assert!(
        laptops[0]
            .run("login --no-wait --host")
            .arg(&host.url)
            .fails("host_unreachable")
            .contains("certificate")
    );
    for laptop in &laptops {
        laptop.run("daemon restart").env("SSL_CERT_FILE", host.authority()).json();
    }
    let one = join(&laptops[0], &host, &format!("127.0.0.1:{}", relay.port), "one");
    let two = join(&laptops[1], &host, &host.url, "two");

    let task = two.create_task("Contested");
    let exits = at_once(2, |index| [&one, &two][index].run("claim").arg(&task).finish().exit);
    assert!(exits.contains(&Some(0)) && exits.contains(&Some(1)), "{exits:?}");

    relay.drops_next_reply.store(true, Ordering::SeqCst);
    let created = one.create_task("Its reply is dropped");
    relay.dropped.try_recv().unwrap();
    let found = two.run("tasks --search dropped").list();
    assert_eq!((found.len(), text(&found[0]["id"])), (1, created));

    let write = r#"tool run NOTES_CREATE_NOTE --args '{"text":"once"}'"#;
    let mut waiting = two.run(write).arg("--wait").with_json().spawn();
    waiting.progress_line();
    host.kill();
    host.resume();
    let approval = text(&laptops[0].admin("inbox --host").arg(&host.url).json()[0]["id"]);
    laptops[0].admin("approve --host").arg(&host.url).arg(approval).json();
    assert_eq!(waiting.finish().json(0)["ok"], true);

    let approval = one.ask(write);
    host.world.admin("approve").arg(&approval).json();
    one.run("status").json();
    relay.drops_next_reply.store(true, Ordering::SeqCst);
    assert_eq!(one.run(write).json()["data"]["content"][0]["text"], "once");
    relay.dropped.try_recv().unwrap();
    assert_eq!(host.world.notes_calls().len(), 2);
}

#[test]
fn a_request_id_is_remembered_across_a_crash() {
    let (host, laptop) = (TeamHost::start("", ""), World::empty());
    let agent = join(&laptop, &host, &host.url, "worker");
    let config: Value =
        serde_json::from_slice(&std::fs::read(laptop.home().join("config.json")).unwrap()).unwrap();
    let token = text(&config["sessions"].as_object().unwrap().values().next().unwrap()["token"]);
    let create = || -> Value {
        let request = http()
            .post(format!("{}/v1/task/create", host.url))
            .bearer_auth(&token)
            .header("dench-request-id", "one");
        request.json(&json!({ "request": { "title": "Once" } })).send().unwrap().json().unwrap()
    };
    let first = create();
    agent.run("log 'This commit follows the stored reply'").json();
    host.kill();
    host.resume();
    assert_eq!(create(), first);

    host.kill();
    host.world.database().execute("UPDATE receipts SET reply = NULL", []).unwrap();
    host.resume();
    assert_eq!(create()["code"], "outcome_unknown");
    assert_eq!(agent.run("tasks").list().len(), 1);
}

#[test]
fn with_the_host_down_the_rest_keeps_working() {
    let (host, laptop) = (TeamHost::start("", ""), World::local_with_settings(""));
    let (at_home, at_work) = (laptop.agent("home"), join(&laptop, &host, &host.url, "work"));
    at_work.create_task("Only at work");
    assert_eq!(at_home.run("tasks").list().len(), 0);
    at_home.run("tasks --host").arg(&host.url).fails("login_required");

    host.kill();
    at_work.run("tasks").fails("host_unreachable");
    at_work.run("log hello").fails("host_unreachable");
    at_home.create_task("Still works");
    assert_eq!(laptop.run("sessions").list().len(), 2);
    assert_eq!(laptop.run("use work").json()["host"], host.url);
    assert!(at_work.run("logout").text().contains("could not revoke"));
    assert_eq!(laptop.run("sessions").list().len(), 1);
}

#[test]
fn a_follower_of_the_log_waits_out_its_hosts_outage() {
    let (host, laptop) = (TeamHost::start("", ""), World::empty());
    let agent = join(&laptop, &host, &host.url, "work");
    agent.run("log before").json();
    let mut follower = agent.run("logs --follow --kind note").spawn();
    assert!(follower.output_line().ends_with("before"));

    // A new daemon has no request under way, and so tells the follower at once that the host is down.
    host.kill();
    laptop.run("daemon restart").json();
    agent.run("logs").fails("host_unreachable");
    host.resume();
    agent.run("log after").json();
    assert!(follower.output_line().ends_with("after"));
}

#[test]
fn prod_staging_and_the_variable_name_hosts() {
    let host = TeamHost::start("", "");
    let laptop = World::local_with_settings(&format!("prod_url = '{0}/'\nstaging_url = '{0}'", host.url));
    let local = laptop.agent("worker");
    let agent = join(&laptop, &host, &host.url, "worker");
    assert_eq!(agent.run("status --host local").json()["agent"]["id"], local.id);
    agent.run("use").arg(&local.id).json();
    assert_ne!(agent.run("status").json()["agent"]["id"], agent.id);
    for command in [
        agent.run("--prod status"),
        agent.run("status --staging"),
        agent.run("status").env("DENCH_HOST", &host.url),
    ] {
        assert_eq!(command.json()["agent"]["id"], agent.id);
    }
    assert_ne!(agent.run("status --host local").env("DENCH_HOST", &host.url).json()["agent"]["id"], agent.id);
    agent.run("--prod status --staging").exits(2);
}

#[test]
fn a_foreign_or_mismatched_server_is_sent_no_credential() {
    let laptop = World::empty();
    for (reply, explanation) in [
        ("200 OK\r\n", "not a Dench team host"),
        ("302 Found\r\nlocation: /elsewhere\r\n", "not a Dench team host"),
        ("200 OK\r\ndench-version: 99.0.0\r\n", "99.0.0"),
    ] {
        let server = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", server.local_addr().unwrap());
        let (record, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for mut stream in server.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                record.send(head[0].clone()).unwrap();
                write!(stream, "HTTP/1.1 {reply}connection: close\r\ncontent-length: 2\r\n\r\n{{}}").unwrap();
            }
        });
        assert!(laptop.admin("inbox --host").arg(&url).fails("host_incompatible").contains(explanation));
        assert_eq!(requests.try_iter().collect::<Vec<_>>(), ["GET /health HTTP/1.1"]);
    }
}

#[test]
fn many_waiting_commands_share_one_poll_and_metrics_are_private() {
    let ((host, metrics), laptop) = (host_with_metrics(), World::empty());
    let agent = join(&laptop, &host, &host.url, "worker");
    let id = text(&agent.run("approval request Deploy").json()["approvalId"]);
    let waiters: Vec<_> = (0..10).map(|_| agent.run("approval wait --json").arg(&id).spawn()).collect();
    eventually("all have asked once", || {
        metrics().contains(r#"requests_total{route="approval/wait",outcome="ok"} 10"#)
    });
    assert!(metrics().contains("dench_pending_approvals 1"));

    host.world.admin("approve").arg(&id).json();
    waiters.into_iter().for_each(|waiter| assert_eq!(waiter.finish().json(0)["status"], "approved"));
    assert!(
        metrics().contains("requests_total{route=\"approval/wait-any\",outcome=\"ok\"} 1\n"),
        "{}",
        metrics()
    );
    let public = http().get(format!("{}/metrics", host.url)).send().unwrap().text().unwrap();
    assert!(!public.contains("dench_requests"));
}

#[test]
fn people_join_by_invitation_with_the_rights_of_their_role() {
    let (host, laptop) = (TeamHost::start("", ""), World::empty());
    let agent = join(&laptop, &host, &host.url, "worker");
    let approval = text(&agent.run("approval request Deploy").json()["approvalId"]);
    let reviewer = |line: &str| {
        laptop
            .run(&format!("admin --host {} --user reviewer --password-stdin {line}", host.url))
            .stdin("their own password\n")
    };

    let invitation = text(&host.world.admin("user invite").json()["url"]);
    reviewer("user join").stdin(&invitation).json();
    laptop
        .admin(&format!("user join --host {} --user late", host.url))
        .stdin(&invitation)
        .fails("unauthorized");
    assert_eq!(reviewer("inbox").json()[0]["code"], Value::Null);
    for line in
        [&format!("approve {approval}"), "policy add allow '*'", "user invite", "user role reviewer admin"]
    {
        reviewer(line).fails("unauthorized");
    }

    host.world.admin("user role Reviewer admin").json();
    reviewer("approve").arg(&approval).json();
    assert_eq!(agent.run("logs --kind decision").json()[0]["actor"], "reviewer");
    reviewer("mcp add notes -- true").fails("unauthorized");
    reviewer("user remove owner").fails("invalid_arguments");

    let left_behind = text(&reviewer("user invite --role admin").json()["url"]);
    host.world.admin("user remove reviewer").json();
    reviewer("inbox").fails("unauthorized");
    reviewer("user join").stdin(left_behind).fails("unauthorized");
}

#[test]
fn strangers_can_do_little_and_cannot_become_the_owner() {
    let (host, laptop) = (TeamHost::start_in(World::empty(), "http", ""), World::empty());
    let login = laptop.run("login --no-wait --host").arg(&host.url).exits(3);
    assert_eq!(login["url"], format!("{}/login/{}", host.url, text(&login["loginId"])));
    laptop.admin("init --host").arg(&host.url).fails("unauthorized");

    let post = |route: &str, body: Value| http().post(format!("{}/v1/{route}", host.url)).json(&body);
    let code = |request: reqwest::blocking::RequestBuilder| {
        request.send().unwrap().json::<Value>().unwrap()["code"].clone()
    };
    let begin = json!({ "request": { "name": "x", "kind": "x", "identity": "0".repeat(64), "tokenHash": "0".repeat(64) } });
    let from = |address: &str| code(post("logins/begin", begin.clone()).header("x-forwarded-for", address));
    assert!((0..20).all(|_| from("192.0.2.1") != "rate_limited"));
    assert!(from("192.0.2.1") == "rate_limited" && from("192.0.2.2") != "rate_limited");
    assert_eq!(code(post("logins/begin", begin.clone()).header("origin", &host.url)), "unauthorized");
    assert_eq!(code(post("tasks", json!({ "request": {} }))), "login_required");
    assert_eq!(code(post("tasks", json!({ "request": {} })).bearer_auth("guess")), "agent_session_invalid");
    assert_eq!(code(post("sessions", json!({ "request": {} }))), "not_found");
}

#[test]
fn plain_http_stays_on_loopback_and_a_laptop_serves_no_api() {
    let world = World::local_with_settings("");
    let inbox = json!({ "human": { "password": PASSWORD }, "request": {} });
    let answer =
        http().post(format!("{}/v1/admin/inbox", world.dashboard_url())).json(&inbox).send().unwrap();
    assert!(answer.status().is_client_error());
    world.run("tasks --host http://team.invalid").fails("invalid_arguments");

    world.run("daemon stop").json();
    for flags in ["--listen 0.0.0.0:0", "--listen 127.0.0.1:0 --public-url http://team.invalid"] {
        let refused = world.program(binary("denchd")).arg("serve").args(flags.split(' ')).output().unwrap();
        assert!(String::from_utf8_lossy(&refused.stderr).contains("only for loopback"), "{refused:?}");
    }
}

#[test]
fn an_invited_person_joins_in_the_dashboard_and_removal_ends_their_sign_in() {
    let host = TeamHost::start("", "");
    let (owner, visitor) = (host.world.signed_in(), host.world.dashboard());
    let link = text(&owner.send("/settings/people/invite", &[("role", "Member")])["secret"]);
    let path = link.strip_prefix(&host.url).unwrap();
    assert!(visitor.page(path).contains("invited as member"));

    let form = [("user", "<b>reviewer"), ("password", "their own password"), ("again", "their own password")];
    let member = visitor.admitted_by(path, &form);
    assert!(!member.page("/settings/people").contains("<b>"));
    assert_eq!(member.try_send("/settings/people/invite", &[])["code"], "unauthorized");
    assert_eq!(owner.try_send(path, &form)["code"], "unauthorized");

    owner.send("/settings/people/remove", &[("user", "<b>reviewer")]);
    assert_eq!(member.try_send("/sign-out", &[])["code"], "login_required");
}

#[test]
fn searches_are_cached_until_the_host_changes_something() {
    let ((host, metrics), laptop) = (host_with_metrics(), World::empty());
    host.world.add_notes();
    let agent = join(&laptop, &host, &host.url, "worker");
    let search = || agent.run("tool search 'create a note'");
    for _ in 0..5 {
        assert_eq!(search().json()[0]["approval"], "approval likely");
    }
    assert!(metrics().contains("requests_total{route=\"tool/search\",outcome=\"ok\"} 1\n"), "{}", metrics());

    host.world.admin("policy add allow 'NOTES_*'").json();
    eventually("the policy shows", || search().json()[0]["approval"] == "read-only");
    host.world.admin("disconnect notes").json();
    eventually("the tools are gone", || !search().finish().stdout.contains("NOTES_"));
    host.world.add_notes();
    search().json();
    host.world.admin("agent revoke worker").json();
    eventually("the session is refused", || search().finish().stderr.contains("agent_session_invalid"));
}
