//! Accounts, tokens and the audit log.

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use baton_model::Error;
use baton_model::access::{Caller, Named, NewToken, Secret, Token};
use baton_model::account::{Account, Grant, Invitation, PasswordChange};
use baton_model::audit::{Deed, DeedFilter};
use futures::{StreamExt, stream};
use tower_sessions::Session;

use super::extract::{Body, Id, Path, Query};
use super::packets::as_file;
use super::{Done, Reply, about, done, reply};
use crate::auth::Visit;
use crate::problem::Problem;
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/me", get_with(me, about("Who you are, and your rights")))
        .api_route(
            "/me/password",
            post_with(change_password, about("Change your password, and end your other sessions")),
        )
        .api_route(
            "/sign-in-codes",
            post_with(create_sign_in_code, about("Make a one-time code for /sign-in?code=")),
        )
        .api_route("/sign-out", post_with(sign_out, about("End this browser's session")))
        .api_route(
            "/accounts",
            get_with(accounts, about("The accounts that you are an admin of, and your own")),
        )
        .api_route(
            "/accounts",
            post_with(grant, about("Give or take access. A new account comes with its invitation")),
        )
        .api_route(
            "/accounts/invite",
            post_with(invite_again, about("Make a link with which to choose a new password")),
        )
        .api_route(
            "/accounts/remove",
            post_with(remove_account, about("Remove an account, with its tokens and sessions")),
        )
        .api_route(
            "/tokens",
            get_with(tokens, about("The tokens and sessions that you may revoke")),
        )
        .api_route(
            "/tokens",
            post_with(create_token, about("Make a token for yourself, a member or a runner")),
        )
        .api_route(
            "/tokens/{id}/revoke",
            post_with(revoke_token, about("End a token or a session, and its open streams")),
        )
        .api_route("/audit", get_with(deeds, about("Who did what, newest first, 200 at a time")))
        .api_route("/audit.csv", get_with(deeds_as_csv, about("All of that, as CSV")))
}

async fn me(Extension(caller): Extension<Caller>) -> Reply<Caller> {
    reply(Ok(caller))
}

async fn change_password(
    server: State<Shared>,
    caller: Extension<Caller>,
    visit: Extension<Visit>,
    body: Body<PasswordChange>,
) -> Reply<Done> {
    done(server.engine.change_password(&caller, visit.credential(), body.0).await)
}

async fn sign_out(
    server: State<Shared>,
    caller: Extension<Caller>,
    session: Extension<Session>,
) -> Reply<Done> {
    if let Some(credential) = crate::sign_in::credential(&session).await? {
        server.engine.sign_out(&caller, &credential).await?;
    }
    done(session.flush().await.map_err(Error::unavailable))
}

async fn create_sign_in_code(server: State<Shared>, caller: Extension<Caller>) -> Reply<Secret> {
    reply(server.engine.create_sign_in_code(&caller).await.map(|secret| Secret { secret }))
}

async fn accounts(server: State<Shared>, caller: Extension<Caller>) -> Reply<Vec<Account>> {
    reply(server.engine.accounts(&caller).await)
}

async fn grant(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<Grant>,
) -> Reply<Invitation> {
    reply(server.engine.grant(&caller, body.0).await)
}

async fn invite_again(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<Named>,
) -> Reply<Invitation> {
    reply(server.engine.invite_again(&caller, &body.0.name).await)
}

async fn remove_account(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<Named>,
) -> Reply<Done> {
    done(server.engine.remove_account(&caller, &body.0.name).await)
}

async fn tokens(server: State<Shared>, caller: Extension<Caller>) -> Reply<Vec<Token>> {
    reply(server.engine.tokens(&caller).await)
}

async fn create_token(
    server: State<Shared>,
    caller: Extension<Caller>,
    body: Body<NewToken>,
) -> Reply<Secret> {
    reply(server.engine.create_token(&caller, body.0).await.map(|secret| Secret { secret }))
}

async fn revoke_token(
    server: State<Shared>,
    caller: Extension<Caller>,
    Path(Id { id }): Path<Id<String>>,
) -> Reply<Done> {
    done(server.engine.revoke_token(&caller, &id).await)
}

async fn deeds(
    server: State<Shared>,
    caller: Extension<Caller>,
    filter: Query<DeedFilter>,
) -> Reply<Vec<Deed>> {
    reply(server.engine.deeds(&caller, &filter.0).await)
}

async fn deeds_as_csv(
    State(server): State<Shared>,
    Extension(caller): Extension<Caller>,
    Query(mut filter): Query<DeedFilter>,
) -> Result<Response, Problem> {
    let first = server.engine.deeds_as_csv(&caller, &mut filter, true).await?;
    let rest =
        stream::try_unfold((server, caller, filter), async |(server, caller, mut filter)| {
            let rows = server.engine.deeds_as_csv(&caller, &mut filter, false).await?;
            Ok::<_, Error>((!rows.is_empty()).then_some((rows, (server, caller, filter))))
        });
    Ok(as_file("audit.csv", axum::body::Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}
