//! Tells open pages that something changed, and no more: they then ask for themselves again.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::future::{BoxFuture, FutureExt, select_all};
use futures_util::stream::{self, StreamExt};
use proto::workspaces::ListWorkspaces;

use crate::workspace::sign_ins::SignIn;
use crate::workspace::{Human, workspaces};

const SHORTEST_GAP: Duration = Duration::from_millis(100);

pub async fn stream(SignIn { human, .. }: SignIn) -> impl IntoResponse {
    let stopping = human.host.stopping.clone().cancelled_owned();
    // The first event is sent at once, to cover what happened while the page was not listening.
    let events = stream::unfold(async {}.boxed(), move |change| {
        let human = human.clone();
        async move {
            change.await;
            Some((Ok::<_, Infallible>(Event::default().data("changed")), next_change(human).await?))
        }
    });
    // Without this header nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events.take_until(stopping)).keep_alive(KeepAlive::default()))
}

/// One stream serves all of a browser's tabs, so it watches each of the person's workspaces.
async fn next_change(human: Human) -> Option<BoxFuture<'static, ()>> {
    let theirs =
        workspaces::list(human.clone(), ListWorkspaces {}).await.ok().filter(|all| !all.is_empty())?;
    let any = select_all(theirs.iter().map(|workspace| human.host.signals.next(&workspace.id).boxed()));
    Some(tokio::time::sleep(SHORTEST_GAP).then(|()| any).map(drop).boxed())
}
