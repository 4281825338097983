use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::call::{self, NewRemote, NewShare, Probe, Probed, Remote, Share};

use super::extract::{Body, Id, Path, TaskId};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/tasks/{id}/reply",
            post_with(
                reply_to_caller,
                about("Give a task's A2A caller an artifact, a question or the result"),
            ),
        )
        .api_route(
            "/shares",
            get_with(shares, about("The links that let outsiders call a team or member")),
        )
        .api_route(
            "/shares",
            post_with(share, about("Make such a link. Its URL is given only now")),
        )
        .api_route(
            "/shares/{id}/revoke",
            post_with(revoke, about("End a link, or all those of a team or member")),
        )
        .api_route("/remotes", get_with(remotes, about("The A2A peers that teams can use")))
        .api_route("/remotes", post_with(save_remote, about("Add a peer by its URL")))
        .api_route("/remotes/{id}/remove", post_with(remove_remote, about("Forget a peer")))
        .api_route(
            "/remotes/{id}/probe",
            post_with(
                probe,
                about("Fetch a peer's card or send it a message, and see the exchange"),
            ),
        )
}

async fn reply_to_caller(
    scope: Extension<Scope>,
    task: TaskId,
    body: Body<call::Reply>,
) -> Reply<Done> {
    done(scope.reply(task.0, body.0).await)
}

async fn shares(scope: Extension<Scope>) -> Reply<Vec<Share>> {
    reply(scope.shares().await)
}

async fn share(scope: Extension<Scope>, body: Body<NewShare>) -> Reply<Share> {
    reply(scope.share(body.0).await)
}

async fn revoke(scope: Extension<Scope>, Path(share): Path<Id<String>>) -> Reply<Done> {
    done(scope.revoke_shares(&share.id).await)
}

async fn remotes(scope: Extension<Scope>) -> Reply<Vec<Remote>> {
    reply(scope.remotes().await)
}

async fn save_remote(scope: Extension<Scope>, body: Body<NewRemote>) -> Reply<Remote> {
    reply(scope.save_remote(body.0).await)
}

async fn remove_remote(scope: Extension<Scope>, Path(remote): Path<Id<String>>) -> Reply<Done> {
    done(scope.remove_remote(&remote.id).await)
}

async fn probe(
    scope: Extension<Scope>,
    Path(remote): Path<Id<String>>,
    body: Body<Probe>,
) -> Reply<Probed> {
    reply(scope.probe_remote(&remote.id, body.0).await)
}
