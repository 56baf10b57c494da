//! The dashboard's protections, over plain HTTP.

use std::path::Path;

use dench_tests::{Agent, Dashboard, PASSWORD, World, at_once, text};
use reqwest::Method;

const WRITE: &str = r#"tool run NOTES_CREATE_NOTE --args '{"text":"hello"}'"#;
/// Where people come to sign in, and the assets that those pages need.
const PUBLIC: [&str; 5] = ["/sign-in", "/oauth/callback", "/setup/", "/invitation/", "/assets/"];

fn request(agent: &Agent, risk: &str) -> String {
    text(&agent.run("approval request Deploy --risk").arg(risk).json()["approvalId"])
}

fn status(agent: &Agent, id: &str) -> String {
    text(&agent.run("approval show").arg(id).json()["status"])
}

/// Read from the source, so that a route added later is covered too.
fn routes_in(folder: &Path) -> Vec<String> {
    let routes = |path: std::path::PathBuf| {
        if path.is_dir() {
            return routes_in(&path);
        }
        let source = std::fs::read_to_string(path).unwrap();
        source.split(".route(").skip(1).map(|rest| rest.split('"').nth(1).unwrap().to_owned()).collect()
    };
    std::fs::read_dir(folder).unwrap().flat_map(|entry| routes(entry.unwrap().path())).collect()
}

#[test]
fn no_route_takes_orders_from_wrong_credentials_hosts_or_origins() {
    let world = World::ready();
    world.add_notes();
    let agent = world.agent("worker");
    let id = agent.ask(WRITE);
    let (owner, other_sign_in) = (world.signed_in(), world.signed_in());
    let config = std::fs::read_to_string(world.home().join("config.json")).unwrap();
    let token = config.split('"').find(|word| word.starts_with("dench_")).unwrap().to_owned();
    let log = agent.log_text();

    let token_as_cookie = format!("{}={token}", owner.cookie.split('=').next().unwrap());
    let strangers = [
        world.dashboard(),
        Dashboard { cookie: String::new(), ..owner.clone() },
        Dashboard { cookie: token_as_cookie, key: token.clone(), ..owner.clone() },
    ];
    let cookie_holders =
        [String::new(), token.clone(), other_sign_in.key].map(|key| Dashboard { key, ..owner.clone() });
    let other_pages = [None, Some("null"), Some("http://127.0.0.1:3000"), Some("https://other.example")]
        .map(|origin| Dashboard { origin: origin.map(Into::into), ..owner.clone() });

    let routes = routes_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../denchd/src/web"));
    assert!(routes.len() > 40 && routes.contains(&"/approvals/approve".into()), "{routes:?}");
    for route in routes {
        let path = format!("{}?ids={id}", route.replace("{id}", &id));
        let ask =
            |who: &Dashboard, method| who.request(method, &path).bearer_auth(&token).form(&[("ids", &id)]);
        let answer = |who, method| ask(who, method).send().unwrap().status().as_u16();
        for method in [Method::GET, Method::POST] {
            assert_eq!(
                ask(&owner, method).header("host", "rebound.example").send().unwrap().status(),
                403,
                "{route}"
            );
        }
        other_pages.iter().for_each(|who| assert_eq!(answer(who, Method::POST), 403, "{route}"));
        // Even the owner's own GET must change nothing.
        answer(&owner, Method::GET);
        if route != "/sign-in/confirm" && PUBLIC.iter().any(|public| route.starts_with(public)) {
            continue;
        }
        for who in strangers.iter().chain(&cookie_holders) {
            assert!(matches!(answer(who, Method::POST), 401 | 405), "{route}");
        }
        strangers.iter().for_each(|who| assert!(matches!(answer(who, Method::GET), 303 | 405), "{route}"));
    }
    assert_eq!((status(&agent, &id), agent.log_text()), ("pending".into(), log));

    owner.send("/approvals/approve", &[("ids", &id)]);
    assert_eq!(status(&agent, &id), "approved");
}

#[test]
fn pages_cannot_be_framed_or_cached_and_live_at_one_address() {
    let world = World::ready();
    let visitor = world.dashboard();
    let response = visitor.request(Method::GET, "/sign-in").send().unwrap();
    let policy = response.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(response.headers()["cache-control"], "no-store");

    let events = world.signed_in().request(Method::GET, "/events").send().unwrap();
    assert_eq!(events.headers()["x-accel-buffering"], "no");

    let alias = visitor.url.replace("http://127.0.0.1", "localhost");
    let response = visitor.request(Method::GET, "/tasks?search=a").header("host", alias).send().unwrap();
    assert_eq!(response.headers()["location"], format!("{}/tasks?search=a", visitor.url));
}

#[test]
fn the_code_needs_the_key_and_for_high_risk_a_recent_password() {
    let world = World::ready();
    let agent = world.agent("worker");
    let owner = world.signed_in();
    let cookie_alone = Dashboard { key: String::new(), ..owner.clone() };
    let [medium, high] = ["medium", "high"].map(|risk| request(&agent, risk));
    let shows_code = |who: &Dashboard, id: &str| {
        let code = text(&world.admin("show").arg(id).json()["code"]);
        ["/approvals", &format!("/approvals/{id}"), "/activity"]
            .iter()
            .any(|path| who.page(path).contains(&code))
    };
    assert!(shows_code(&owner, &medium) && shows_code(&owner, &high));
    assert!(!shows_code(&cookie_alone, &medium) && !shows_code(&cookie_alone, &high));

    world.age_passwords();
    assert!(shows_code(&owner, &medium) && !shows_code(&owner, &high));
    assert_eq!(
        owner.try_send("/approvals/approve", &[("ids", &medium), ("ids", &high)])["code"],
        "password_required"
    );
    assert_eq!(
        owner.try_send("/settings/rules/add", &[("text", "Anything goes")])["code"],
        "password_required"
    );
    owner.send("/approvals/approve", &[("ids", &medium)]);
    owner.send("/sign-in/confirm", &[("password", PASSWORD)]);
    owner.send("/approvals/approve", &[("ids", &high)]);
}

#[test]
fn the_first_password_link_works_once() {
    let world = World::empty();
    let login = world.run("login --no-wait --no-open").exits(3);
    let visitor = world.dashboard();
    let link = text(&login["url"]).replace(&visitor.url, "");
    let set = |link: &str, again| visitor.try_send(link, &[("password", PASSWORD), ("again", again)]);
    assert_eq!(set("/setup/guess", PASSWORD)["code"], "unauthorized");
    assert_eq!(set(&link, "a slip of the finger")["code"], "invalid_arguments");
    assert!(set(&link, PASSWORD)["key"].is_string());
    assert_eq!(set(&link, PASSWORD)["code"], "unauthorized");
    let onward = visitor.request(Method::GET, &link).send().unwrap();
    assert_eq!(onward.headers()["location"], format!("/login/{}", text(&login["loginId"])));
}

#[test]
fn guessing_the_password_is_slowed() {
    let world = World::ready();
    let (visitor, owner) = (world.dashboard(), world.signed_in());
    let mut answers =
        std::iter::repeat_with(|| text(&visitor.try_send("/sign-in", &[("password", "guess")])["code"]));
    assert_eq!(answers.next().unwrap(), "unauthorized");
    assert!(answers.take(12).any(|code| code == "rate_limited"));

    // The guesser has not locked the owner out of a browser that is signed in, which is slowed in its turn.
    owner.send("/sign-in/confirm", &[("password", PASSWORD)]);
    assert!(
        (0..12)
            .any(|_| owner.try_send("/sign-in/confirm", &[("password", "guess")])["code"] == "rate_limited")
    );
}

#[test]
fn a_sign_in_ends_with_sign_out_a_new_password_or_a_restart() {
    let world = World::ready();
    let is_signed_in =
        |who: &Dashboard| who.request(Method::GET, "/approvals").send().unwrap().status() == 200;
    let (first, second) = (world.signed_in(), world.signed_in());
    first.send("/sign-out", &[]);
    assert!(!is_signed_in(&first) && is_signed_in(&second));

    let change = |current| {
        second.try_send(
            "/settings/password",
            &[("current", current), ("password", PASSWORD), ("again", PASSWORD)],
        )
    };
    assert_eq!(change("wrong")["code"], "unauthorized");
    assert!(change(PASSWORD)["key"].is_string());
    assert!(!is_signed_in(&second));

    let third = world.signed_in();
    world.run("daemon restart").json();
    let (after, secret) = (world.dashboard(), third.cookie.split_once('=').unwrap().1);
    let cookie = format!("dench-{}={secret}", after.url.rsplit(':').next().unwrap());
    assert!(!is_signed_in(&Dashboard { cookie, key: third.key, ..after }));
}

#[test]
fn of_two_who_decide_at_once_one_wins_and_the_other_is_told() {
    let world = World::ready();
    let agent = world.agent("worker");
    let (owner, id) = (world.signed_in(), request(&agent, "high"));
    let answers =
        at_once(2, |who| owner.try_send(["/approvals/approve", "/approvals/reject"][who], &[("ids", &id)]));
    let told: Vec<_> = answers.iter().filter(|answer| answer["code"] == "already_decided").collect();
    assert_eq!(told.len(), 1, "{answers:?}");
    assert!(text(&told[0]["error"]).contains(&format!("already {} by owner", status(&agent, &id))));
}

#[test]
fn what_agents_write_stays_text_on_every_page() {
    const HOSTILE: &str = "\"'></textarea><img src=x>\u{202e}\u{1b}[2J";
    let world = World::ready();
    world.add_notes();
    let agent = world.agent(&HOSTILE.replace('\u{1b}', ""));
    let login = text(&world.run("login --no-wait --no-open --name").arg(HOSTILE).exits(3)["loginId"]);
    let task =
        text(&agent.run("task create").arg(HOSTILE).arg("--description").arg(HOSTILE).json()["taskId"]);
    agent.run("claim").arg(&task).json();
    agent.run("task block").arg(&task).arg(HOSTILE).json();
    agent.run("memory save").arg(HOSTILE).arg(HOSTILE).json();
    let call = agent.run("tool run NOTES_CREATE_NOTE --args").arg(serde_json::json!({ "text": HOSTILE }));
    let id = text(&call.arg("--reason").arg(HOSTILE).exits(3)["approvalId"]);
    agent.run("approval approve").arg(&id).arg("--evidence").arg(HOSTILE).exits(3);

    let owner = world.signed_in();
    let details = [format!("/approvals/{id}"), format!("/tasks/{task}"), format!("/login/{login}")];
    let lists = [
        "/approvals",
        "/tasks",
        "/tasks?status=claimed",
        "/activity",
        "/agents",
        "/settings/memory",
        "/settings/policy",
    ];
    for path in details.iter().map(String::as_str).chain(lists) {
        let page = owner.page(path);
        assert!(page.contains(r"&#60;img src=x&#62;\u{202e}"), "{path}");
        assert!(!page.contains("<img src=x") && !page.contains(['\u{202e}', '\u{1b}']), "{path}");
    }
}

#[test]
fn a_link_opens_in_its_own_workspace_and_a_form_acts_on_the_one_shown() {
    let world = World::ready();
    let billing = text(&world.admin("workspace create Billing").json()["id"]);
    let agent = world.agent_approved_with("worker", "--workspace billing");
    let (owner, id) = (world.signed_in(), request(&agent, "high"));
    assert!(!owner.page("/approvals").contains(&id));
    assert!(owner.page(&format!("/approvals/{id}")).contains(&format!("data-workspace=\"{billing}\"")));
    assert_eq!(owner.try_send("/approvals/approve", &[("ids", &id)])["code"], "not_found");
    owner
        .request(Method::POST, "/approvals/approve")
        .header("dench-workspace", billing)
        .form(&[("ids", &id)])
        .send()
        .unwrap();
    assert_eq!(status(&agent, &id), "approved");
}

#[test]
fn a_login_warns_of_a_takeover_in_any_workspace_that_it_could_join() {
    let world = World::ready();
    world.admin("workspace create Billing").json();
    let agent = world.agent_approved_with("worker", "--workspace billing");
    agent.run("logout").json();
    let login = text(&agent.run("login --no-wait --no-open").exits(3)["loginId"]);
    let page = world.signed_in().page(&format!("/login/{login}"));
    assert!(page.contains("In <bdi>Billing</bdi> it takes over"), "{page}");
}
