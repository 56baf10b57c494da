//! A team host over TLS on loopback: commands through a client daemon, then 2,000 agents at once.

use std::time::{Duration, Instant};

use dench_tests::{Agent, TeamHost, World, eventually, text};
use rustix::process::{Resource, getrlimit, setrlimit};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::measure::{at_most, command, daemon_memory, ms, percentile};

const AGENTS: usize = 2_000;
const SECONDS: u32 = 30;

pub fn run() {
    let host = TeamHost::start_with_tls();
    through_a_client(&host);

    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = descriptors.maximum;
    setrlimit(Resource::Nofile, descriptors).unwrap();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(crowd(&host));
}

/// An agent on another machine than the host.
pub fn join<'a>(laptop: &'a World, host: &TeamHost) -> Agent<'a> {
    let agent = Agent { world: laptop, id: String::new(), name: "remote".into() };
    let login = agent.run("login --no-wait --name remote --host").arg(&host.url).exits(3);
    host.world.admin("approve").arg(text(&login["loginId"])).json();
    eventually("the login is saved", || agent.run("status").finish().exit == Some(0));
    agent
}

fn through_a_client(host: &TeamHost) {
    let laptop = World::empty();
    laptop.run("daemon start").env("SSL_CERT_FILE", host.authority()).json();
    let agent = join(&laptop, host);
    for line in ["context", "log 'Ran the tests'"] {
        command(line, None, || agent.run(line));
    }
    crate::commands::decision_to_exit(&agent);
}

/// Stands for one agent's own daemon, speaking to the host as that would.
#[derive(Clone)]
struct Caller {
    http: reqwest::Client,
    url: String,
    token: Option<String>,
}

impl Caller {
    async fn call(&self, route: &str, request_id: String, request: Value) -> Value {
        let mut post =
            self.http.post(format!("{}/v1/{route}", self.url)).header("dench-request-id", request_id);
        if let Some(token) = &self.token {
            post = post.bearer_auth(token);
        }
        post.json(&json!({ "request": request }))
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .json()
            .await
            .unwrap()
    }
}

async fn join_all(host: &TeamHost) -> Vec<Caller> {
    let authority = reqwest::Certificate::from_pem(&std::fs::read(host.authority()).unwrap()).unwrap();
    let http = || dench_tests::http_client().tls_certs_only([authority.clone()]).build().unwrap();
    let stranger = Caller { http: http(), url: host.url.clone(), token: None };
    let (mut agents, mut pending) = (Vec::new(), Vec::new());
    for number in 0..AGENTS {
        let token = format!("token-{number}");
        let hash =
            Sha256::new().chain_update((token.len() as u64).to_be_bytes()).chain_update(&token).finalize();
        let login = json!({ "name": format!("Agent {number}"), "kind": "other", "identity": hex::encode(hash), "tokenHash": hex::encode(hash) });
        pending.push(text(&stranger.call("logins/begin", token.clone(), login).await["loginId"]));
        if pending.len() == proto::limits::PENDING_LOGINS {
            host.world.admin(&format!("approve {}", std::mem::take(&mut pending).join(" "))).json();
        }
        // A client each, so that each holds two connections of its own: one waiting, one writing.
        agents.push(Caller { http: http(), token: Some(token), ..stranger.clone() });
    }
    agents
}

async fn crowd(host: &TeamHost) {
    let agents = join_all(host).await;
    for agent in &agents {
        let asked = agent.call("approval/request", "ask".into(), json!({ "message": "Deploy" })).await;
        let (waiter, wait) = (agent.clone(), json!({ "ids": [asked["approvalId"]], "timeoutMs": 20_000 }));
        tokio::spawn(async move {
            while waiter.call("approval/wait-any", String::new(), wait.clone()).await == json!([]) {}
        });
        tokio::task::yield_now().await;
        agent.call("status", String::new(), json!({})).await;
    }

    let start = Instant::now();
    let write_each_second = |(number, agent): (usize, Caller)| {
        tokio::spawn(async move {
            let mut times = Vec::new();
            for second in 0..SECONDS {
                // Timed from when it was due, so that a stall counts against every write that it delays.
                let due = start + Duration::from_secs_f64(f64::from(second) + number as f64 / AGENTS as f64);
                tokio::time::sleep_until(due.into()).await;
                agent
                    .call("log", second.to_string(), json!({ "message": format!("Finished step {second}") }))
                    .await;
                times.push(due.elapsed());
            }
            times
        })
    };
    let mut times = Vec::new();
    for writer in agents.into_iter().enumerate().map(write_each_second).collect::<Vec<_>>() {
        times.extend(writer.await.unwrap());
    }
    at_most(
        "2,000 agents waiting and writing each second: median",
        ms(percentile(times.clone(), 50)),
        "ms",
        None,
    );
    at_most("Their 99th percentile", ms(percentile(times, 99)), "ms", 50.0);
    daemon_memory("The host's memory", &host.world, 200.0);
}
