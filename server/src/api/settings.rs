use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::access::{Named, Secret};
use baton_model::hook::{Hook, NewHook};
use baton_model::project::{SecretEdit, SettingsEdit};
use baton_model::proof::Proof;
use baton_model::proposal::{Acceptance, Proposal};
use baton_model::runtime::{Checkup, Diagnosis};

use super::extract::Body;
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/settings", post_with(change, about("Change the project's settings")))
        .api_route(
            "/secrets",
            post_with(save_secret, about("Set or remove a secret. None can be read back")),
        )
        .api_route(
            "/proposal",
            get_with(
                proposal,
                about("The set-up, checks, teams and roles that the repository suggests"),
            ),
        )
        .api_route("/proposal", post_with(accept, about("Accept those. 409 if they have changed")))
        .api_route(
            "/proof",
            post_with(
                prove,
                about("Run the set-up and all checks on the target, and wait for them"),
            ),
        )
        .api_route("/webhooks", get_with(hooks, about("The project's webhooks")))
        .api_route(
            "/webhooks",
            post_with(
                add_hook,
                about("Add or replace one, and get the key that signs its notices"),
            ),
        )
        .api_route("/webhooks/remove", post_with(remove_hook, about("Remove one")))
        .api_route("/doctor", post_with(check_up, about("What would keep members from working")))
}

async fn change(scope: Extension<Scope>, body: Body<SettingsEdit>) -> Reply<Done> {
    done(scope.change_settings(body.0).await)
}

async fn save_secret(scope: Extension<Scope>, body: Body<SecretEdit>) -> Reply<Done> {
    done(scope.save_secret(body.0).await)
}

async fn check_up(scope: Extension<Scope>, body: Body<Checkup>) -> Reply<Vec<Diagnosis>> {
    reply(scope.check_up(body.0).await)
}

async fn proposal(scope: Extension<Scope>) -> Reply<Proposal> {
    reply(scope.proposal().await)
}

async fn accept(scope: Extension<Scope>, body: Body<Acceptance>) -> Reply<Done> {
    done(scope.accept_proposal(body.0).await)
}

async fn prove(scope: Extension<Scope>, body: Body<Checkup>) -> Reply<Proof> {
    reply(scope.prove(body.0).await)
}

async fn hooks(scope: Extension<Scope>) -> Reply<Vec<Hook>> {
    reply(scope.hooks().await)
}

async fn add_hook(scope: Extension<Scope>, body: Body<NewHook>) -> Reply<Secret> {
    reply(scope.add_hook(body.0).await.map(|secret| Secret { secret }))
}

async fn remove_hook(scope: Extension<Scope>, body: Body<Named>) -> Reply<Done> {
    done(scope.remove_hook(&body.0.name).await)
}
