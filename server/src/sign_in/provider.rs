//! Single sign-on, by OpenID Connect's code flow with PKCE.

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use baton_model::{Error, Result};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims,
};
use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};
use tower_sessions::cookie::time::Duration;
use tower_sessions::{Expiry, Session};

use super::{Fields, credential, door, enter};
use crate::api::Query;
use crate::serve::{Server, Shared};

const START: &str = "/sign-in/provider";
const RETURN: &str = "/sign-in/return";
const JOURNEY: &str = "journey";

pub struct Provider {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// For a provider that vouches for its addresses without saying so in each token.
    pub trusts_email: bool,
}

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// What a browser has to come back with. It is in the session, so any server can take it.
#[derive(Serialize, Deserialize)]
struct Journey {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
    next: String,
}

#[derive(Deserialize)]
struct Answer {
    state: Option<CsrfToken>,
    code: Option<AuthorizationCode>,
    error: Option<String>,
}

pub fn routes() -> Router<Shared> {
    Router::new().route(START, get(start)).route(RETURN, get(come_back))
}

async fn http(request: HttpRequest) -> Result<HttpResponse> {
    let (parts, body) = request.into_parts();
    let url = baton_a2a::parse(&parts.uri.to_string())?;
    let client = baton_a2a::builder(&url)
        .timeout(std::time::Duration::from_secs(20))
        .build()
        .map_err(baton_a2a::failed)?;
    let reply = client
        .request(parts.method, url)
        .headers(parts.headers)
        .body(body)
        .send()
        .await
        .map_err(baton_a2a::failed)?;
    let mut response = HttpResponse::default();
    (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
    *response.body_mut() = baton_a2a::body(reply).await?.into();
    Ok(response)
}

fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |it| it.source());
    Error::unavailable(format!(
        "single sign-on failed: {}",
        Vec::from_iter(causes.map(ToString::to_string)).join(": ")
    ))
}

/// Found out anew each time, since a provider changes its keys.
async fn discover(server: &Server) -> Result<(&Provider, Client)> {
    let provider = server
        .provider
        .as_ref()
        .ok_or_else(|| Error::not_found("this server has no single sign-on"))?;
    let issuer = IssuerUrl::new(provider.issuer.clone()).map_err(failed)?;
    let metadata = CoreProviderMetadata::discover_async(issuer, &http).await.map_err(failed)?;
    let (id, secret) = (
        ClientId::new(provider.client_id.clone()),
        provider.client_secret.clone().map(ClientSecret::new),
    );
    let back = RedirectUrl::new(format!("{}{RETURN}", server.public_url())).map_err(failed)?;
    Ok((provider, CoreClient::from_provider_metadata(metadata, id, secret).set_redirect_uri(back)))
}

async fn start(
    State(server): State<Shared>,
    session: Session,
    Query(Fields { next, .. }): Query<Fields>,
) -> Response {
    let leave = async {
        baton_model::text::check("the page to go on to", &next, 2000)?;
        let ((_, client), (challenge, verifier)) =
            (discover(&server).await?, PkceCodeChallenge::new_random_sha256());
        let request = client.authorize_url(
            CoreAuthenticationFlow::AuthorizationCode,
            CsrfToken::new_random,
            Nonce::new_random,
        );
        let (url, state, nonce) =
            request.add_scope(Scope::new("email".to_owned())).set_pkce_challenge(challenge).url();
        // Anyone can begin one, so it is not kept for long, unless it is already signed in.
        if credential(&session).await?.is_none() {
            session.set_expiry(Some(Expiry::OnInactivity(Duration::minutes(15))));
        }
        session
            .insert(JOURNEY, Journey { state, nonce, verifier, next: next.clone() })
            .await
            .map_err(Error::unavailable)?;
        Ok(Redirect::to(url.as_str()).into_response())
    };
    match leave.await {
        Ok(response) => response,
        Err(error) => door(&server, &next, Some(error)).await,
    }
}

async fn come_back(
    State(server): State<Shared>,
    session: Session,
    Query(answer): Query<Answer>,
) -> Response {
    let arrive = async {
        let journey = session.remove::<Journey>(JOURNEY).await.map_err(Error::unavailable)?;
        let journey = journey.filter(|it| {
            answer.state.as_ref().is_some_and(|state| state.secret() == it.state.secret())
        });
        let journey = journey.ok_or_else(|| {
            Error::unauthenticated("this sign-in was not begun here, or took too long. Try again")
        })?;
        let refusal = baton_model::text::headline(&answer.error.unwrap_or_default(), 60);
        let code = answer.code.ok_or_else(|| {
            Error::unauthenticated(format!("the provider did not sign you in ({refusal})"))
        })?;

        let (provider, client) = discover(&server).await?;
        let exchange =
            client.exchange_code(code).map_err(failed)?.set_pkce_verifier(journey.verifier);
        let tokens = exchange.request_async(&http).await.map_err(failed)?;
        let identity =
            tokens.id_token().ok_or_else(|| Error::unavailable("the provider gave no ID token"))?;
        let claims =
            identity.claims(&client.id_token_verifier(), &journey.nonce).map_err(failed)?;
        let (mut email, mut is_verified) = (claims.email().cloned(), claims.email_verified());
        // The specification has it there, and only some providers put it in the token too.
        if let (None, Ok(request)) = (
            &email,
            client.user_info(tokens.access_token().clone(), Some(claims.subject().clone())),
        ) {
            let more: CoreUserInfoClaims = request.request_async(&http).await.map_err(failed)?;
            (email, is_verified) = (more.email().cloned(), more.email_verified());
        }
        let email = email.filter(|_| is_verified.unwrap_or(provider.trusts_email));
        let subject = format!("{} {}", claims.issuer().as_str(), claims.subject().as_str());
        let credential = server
            .engine
            .sign_in_as_subject(&subject, email.as_ref().map(|it| it.as_str()))
            .await?;
        enter(&session, credential, &journey.next).await
    };
    match arrive.await {
        Ok(response) => response,
        Err(error) => door(&server, "", Some(error)).await,
    }
}
