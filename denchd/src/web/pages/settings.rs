//! Rules and notes, memory, policy and grants, notifications, workspaces and the person's account.

use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::response::Redirect;
use axum::routing::{get, post};
use proto::agents::{AgentSummary, ListAgents};
use proto::hooks::{ListPatterns, Pattern};
use proto::inbox::{Grant, ListGrants};
use proto::memory::{ForgetMemory, Kind, ListMemory, Memory, SaveMemory, SearchMemory};
use proto::notifications::{AddChannel, Channel, ListChannels};
use proto::policy::{ListPolicies, Policy};
use proto::rules::{ListRules, Rule, RuleKind};
use proto::workspaces::Backup;
use proto::{Error, Named};

use crate::web::frame::Frame;
use crate::web::replies::{Action, Page, Reply, render};
use crate::web::requests::{Fields, Search, perform};
use crate::web::{Web, filters};
use crate::workspace::sign_ins::SignIn;
use crate::workspace::{agents, grants, hooks, inbox, memory, notifications, policy, rules, workspaces};

const SECTION: &str = "settings";
const MEMORIES_SHOWN: u32 = 100;

pub fn routes() -> Router<Web> {
    Router::new()
        .route("/settings", get(async || Redirect::to("/settings/rules")))
        .route("/settings/rules", get(rules_page))
        .route("/settings/rules/add", perform(rules::add, "Added."))
        .route("/settings/rules/edit", perform(rules::edit, "Saved."))
        .route("/settings/rules/remove", perform(rules::remove, "Removed."))
        .route("/settings/memory", get(memory_page))
        .route("/settings/memory/add", post(save_memory))
        .route("/settings/memory/forget", post(forget_memory))
        .route("/settings/policy", get(policy_page))
        .route("/settings/policy/add", perform(policy::add, "Policy added."))
        .route("/settings/policy/remove", perform(policy::remove, "Policy removed."))
        .route("/settings/patterns/add", perform(hooks::add, "Pattern added."))
        .route("/settings/patterns/remove", perform(hooks::remove, "Pattern removed."))
        .route("/settings/grants/revoke", perform(grants::revoke, "Grant revoked."))
        .route("/settings/notifications", get(notifications_page))
        .route("/settings/notifications/add", post(add_channel))
        .route("/settings/notifications/test", perform(notifications::test, "The test was delivered."))
        .route("/settings/notifications/remove", perform(notifications::remove, "Removed."))
        .route("/settings/workspaces", get(workspaces_page))
        .route("/settings/workspaces/add", perform(workspaces::create, "Workspace created."))
        .route("/settings/backup", post(back_up))
        .route("/settings/account", get(account_page))
}

async fn rules_page(sign_in: SignIn) -> Page {
    #[derive(Template)]
    #[template(path = "settings/rules.html")]
    struct Rules {
        frame: Frame,
        rules: Vec<Rule>,
    }

    let rules = rules::list(sign_in.actor(), ListRules {}).await?;
    render(Rules { frame: Frame::new(&sign_in.human, SECTION).await?, rules })
}

async fn memory_page(sign_in: SignIn, Query(Search { search }): Query<Search>) -> Page {
    #[derive(Template)]
    #[template(path = "settings/memory.html")]
    struct Memories {
        frame: Frame,
        search: String,
        memories: Vec<Memory>,
    }

    let limit = Some(MEMORIES_SHOWN);
    let memories = match search.trim() {
        "" => memory::list(sign_in.actor(), ListMemory { limit }).await?,
        words => memory::search(sign_in.actor(), SearchMemory { query: words.into(), limit }).await?,
    };
    render(Memories { frame: Frame::new(&sign_in.human, SECTION).await?, search, memories })
}

async fn save_memory(sign_in: SignIn, Fields(typed): Fields<SaveMemory>) -> Action {
    let tags = typed.tags.iter().flat_map(|tags| tags.split(',')).map(Into::into).collect();
    memory::save(sign_in.actor(), SaveMemory { tags, ..typed }).await?;
    Ok(Reply::saying("Saved."))
}

/// The key comes as hex, since a page spells out its hidden characters and would send back another.
async fn forget_memory(sign_in: SignIn, Fields(ForgetMemory { key }): Fields<ForgetMemory>) -> Action {
    let key = String::from_utf8_lossy(&hex::decode(key).unwrap_or_default()).into_owned();
    memory::forget(sign_in.actor(), ForgetMemory { key }).await?;
    Ok(Reply::saying("Forgotten."))
}

#[derive(Template)]
#[template(path = "settings/policy.html")]
struct Policies {
    frame: Frame,
    policies: Vec<Policy>,
    patterns: Vec<Pattern>,
    /// Each with its account's name in place of the id.
    grants: Vec<Grant>,
    agents: Vec<AgentSummary>,
}

impl Policies {
    fn whom(&self, policy: &Policy) -> &str {
        let agent = self.agents.iter().find(|agent| Some(&agent.id) == policy.agent_id.as_ref());
        agent.map_or("every agent", |agent| &agent.name)
    }
}

async fn policy_page(sign_in: SignIn) -> Page {
    sign_in.human.require_admin_role()?;
    let mut grants = grants::list(sign_in.human.clone(), ListGrants {}).await?;
    for grant in &mut grants {
        let name = sign_in.human.read(|view| inbox::account_name(view, &grant.slug, &grant.account))?;
        grant.account = name.unwrap_or(grant.account.clone());
    }
    render(Policies {
        frame: Frame::new(&sign_in.human, SECTION).await?,
        policies: policy::list(sign_in.human.clone(), ListPolicies {}).await?,
        patterns: hooks::list(sign_in.human.clone(), ListPatterns {}).await?,
        grants,
        agents: agents::list(sign_in.actor(), ListAgents {}).await?,
    })
}

async fn notifications_page(SignIn { human, .. }: SignIn) -> Page {
    #[derive(Template)]
    #[template(path = "settings/notifications.html")]
    struct Notifications {
        frame: Frame,
        channels: Vec<Channel>,
    }

    let frame = Frame::new(&human, SECTION).await?;
    render(Notifications { frame, channels: notifications::list(human, ListChannels {}).await? })
}

async fn add_channel(sign_in: SignIn, Fields(request): Fields<AddChannel>) -> Action {
    let added = notifications::add(sign_in.human.admin()?, request).await?;
    Ok(Reply { secret: added.secret, ..Reply::saying("Added.") })
}

async fn workspaces_page(sign_in: SignIn) -> Page {
    #[derive(Template)]
    #[template(path = "settings/workspaces.html")]
    struct Workspaces {
        frame: Frame,
    }

    render(Workspaces { frame: Frame::new(&sign_in.human, SECTION).await? })
}

async fn back_up(sign_in: SignIn, Fields(request): Fields<Backup>) -> Action {
    let owner = sign_in.human.owner()?;
    if !request.file.is_absolute() {
        return Err(Error::invalid("Write the file’s path in full, beginning with a slash.").into());
    }
    Ok(Reply::saying(workspaces::backup(owner, request).await?.message))
}

async fn account_page(sign_in: SignIn) -> Page {
    #[derive(Template)]
    #[template(path = "settings/account.html")]
    struct Account {
        frame: Frame,
    }

    render(Account { frame: Frame::new(&sign_in.human, SECTION).await? })
}
