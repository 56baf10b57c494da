//! The one way out. A provider is called here and nowhere else, and only once the intent is on disk.

use std::time::Duration;

use proto::approvals::{Approval, Kind, Outcome};
use proto::policy::Effect;
use proto::tools::{RunReply, RunTool};
use proto::{Code, Error, Result, limits, log};

use super::approvals::{self, Action, Admission, Asking, Claim};
use super::catalog::{self, Usable};
use super::runs::{self, Run};
use super::{Agent, Change, Routes, View, grants, policy, tasks};
use crate::rules::arguments::Arguments;
use crate::rules::policy::Verdict;
use crate::rules::redact;
use crate::tools::{Call, Failure};

const LONGEST_CALL: Duration = Duration::from_hours(1);

pub fn routes(routes: &mut Routes) {
    routes.add(run).add(runs::result);
}

enum Passage {
    Cleared(Run),
    Waiting(Box<Approval>),
    Denied(Error),
}

async fn run(agent: Agent, request: RunTool) -> Result<RunReply> {
    // On a task of its own, since hyper drops this handler if the client leaves.
    let call = agent.host.background.clone().spawn(check_and_run(agent, request));
    call.await.map_err(Error::internal)?
}

async fn check_and_run(agent: Agent, request: RunTool) -> Result<RunReply> {
    let arguments = Arguments::parse(request.args.as_ref().map_or("{}", |args| args.get()))?;
    let reason = limits::optional("reason", request.reason, limits::MESSAGE)?;
    let claim = Claim {
        approval: request.approval,
        evidence: limits::optional("evidence", request.evidence, limits::MESSAGE)?,
    };

    let Usable { tool, provider, account } =
        catalog::usable(&agent, &request.slug, request.account.as_deref()).await?;
    let verdict = agent.read(|view| Ok(tool.verdict(&policy::all(view)?, &agent.id)))?;
    if verdict.effect != Effect::Deny {
        agent.workspace.validators.check_arguments(&tool, &arguments)?;
    }
    let action = Action {
        asking: Asking {
            kind: Kind::Tool,
            title: format!("Run {}", tool.slug),
            reason,
            risk: verdict.risk,
            task: request.task,
        },
        why: verdict.why.clone(),
        slug: Some(tool.slug.clone()),
        account: Some(account.clone()),
        arguments: arguments.canonical_json(),
        definition: Some(tool.definition.clone()),
    };
    if request.dry_run {
        return agent.read(|view| dry_run(view, &action, verdict));
    }

    // Only the arguments' names are logged: a value can be a secret that no pattern would recognise.
    let names = proto::text::brief(&arguments.names().collect::<Vec<_>>().join(", "), 200);
    let may_write = verdict.may_write;
    let run = match agent.write(move |change| pass(change, &action, verdict.effect, &claim, &names)).await? {
        Passage::Cleared(run) => run,
        Passage::Waiting(approval) => return Ok(waiting(*approval)),
        Passage::Denied(error) => return Err(error),
    };

    let timeout =
        request.timeout_ms.map_or(agent.host.settings.tool_timeout, Duration::from_millis).min(LONGEST_CALL);
    let call = Call {
        name: tool.name,
        definition: tool.definition,
        version: tool.version,
        account,
        arguments: arguments.into_object(),
        may_write,
        timeout,
    };
    let (outcome, result) = match provider.call(call).await {
        Ok(data) => (Outcome::Succeeded, Ok(data)),
        Err(Failure::NeverRan(error)) => (Outcome::NeverRan, Err(error)),
        Err(Failure::Failed(error)) => (Outcome::Failed, Err(error)),
        Err(Failure::ReplyLost(cause)) if may_write => {
            let message = format!("{} may or may not have run: {cause}", tool.slug);
            (Outcome::Unknown, Err(Error::new(Code::OutcomeUnknown, message)))
        }
        Err(Failure::ReplyLost(cause)) => {
            let error = Error::new(Code::ToolFailed, format!("{} gave no answer: {cause}", tool.slug));
            (Outcome::Failed, Err(error.next("It only reads, so it is safe to try again.")))
        }
    };
    let id = run.id.clone();
    // The call has happened, so its result goes back even if this fails; the next start logs it as unknown.
    if let Err(error) = agent.write(move |change| runs::end(change, &run, outcome)).await {
        tracing::error!("could not log the outcome of {id}: {error}");
    }
    let data = result.map_err(|mut error| {
        error.message = proto::text::brief(&redact::output(&error.message), 4_000);
        error
    })?;
    runs::deliver(&agent, id, &data, request.as_text)
}

/// Decides whether the call may go, and if so records the intent, all in one write.
fn pass(change: &Change, action: &Action, effect: Effect, claim: &Claim, names: &str) -> Result<Passage> {
    let task = tasks::existing_id(change, action.asking.task.as_deref())?;
    let slug = action.slug.clone().unwrap_or_default();
    let (approval, basis) = match effect {
        Effect::Deny => {
            change.log(log::Kind::Tool, format!("Refused {slug}: {}", action.why), task.as_deref())?;
            return Ok(Passage::Denied(denied(action)));
        }
        Effect::Allow => (None, action.why.clone()),
        Effect::Ask => {
            // A named approval answers for itself, and one already given is used up before any grant.
            let grant = match claim.approval.is_some() || approvals::is_approved(change, action)? {
                true => None,
                false => grants::covering(change, action)?,
            };
            match grant {
                Some(grant) => (None, format!("under {grant}")),
                None => match approvals::admit(change, action, claim)? {
                    Admission::Waiting(approval) => return Ok(Passage::Waiting(approval)),
                    Admission::Spent(id) => (Some(id.clone()), format!("approved in {id}")),
                },
            }
        }
    };
    let account = action.account.as_deref().unwrap_or_default();
    let names = if names.is_empty() { "no arguments" } else { names };
    runs::begin(change, slug, approval, task, &format!("({names}) on {account}, {basis}"))
        .map(Passage::Cleared)
}

fn denied(action: &Action) -> Error {
    Error::new(
        Code::DeniedByPolicy,
        format!("{} is not allowed: {}.", action.slug.as_deref().unwrap_or_default(), action.why),
    )
}

fn dry_run(view: &View, action: &Action, verdict: Verdict) -> Result<RunReply> {
    tasks::existing_id(view, action.asking.task.as_deref())?;
    let (asks, why) = match (verdict.effect, grants::covering(view, action)?) {
        (Effect::Deny, _) => return Err(denied(action)),
        (Effect::Ask, Some(grant)) => (false, format!("{grant} covers it")),
        (effect, _) => (effect == Effect::Ask, verdict.why),
    };
    Ok(RunReply {
        ok: true,
        dry_run: true,
        requires_approval: Some(asks),
        risk: Some(verdict.risk),
        why: Some(why),
        ..Default::default()
    })
}

fn waiting(approval: Approval) -> RunReply {
    RunReply {
        requires_approval: Some(true),
        approval_id: Some(approval.id),
        risk: Some(approval.risk),
        why: approval.why,
        url: Some(approval.url),
        next_actions: approval.next_actions,
        ..Default::default()
    }
}
