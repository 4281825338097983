//! Agent cards.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::SystemTime;

use axum::Json;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use baton_engine::{Endpoint, Profile};
use baton_model::a2a::{VERSION_HEADER, Version};
use baton_model::team::Role;
use baton_model::{Error, Result};
use serde_json::{Value, json};

use super::{Address, header_text};
use crate::serve::Server;

pub struct Card {
    agent: String,
    url: String,
    profile: Profile,
    /// The one version that this address speaks.
    only: Option<Version>,
    pushes: bool,
    /// A link does not, and its card is already the extended one.
    needs_token: bool,
}

impl Card {
    pub async fn public(server: &Server, address: &Address, headers: &HeaderMap) -> Result<Self> {
        let agent = address.agent().to_owned();
        if agent.is_empty() {
            return Err(Error::not_found(
                "this names no team or member; some clients need their address to end with a slash",
            ));
        }
        let (url, profile) = (
            address.url(server, headers, &agent),
            server.engine.profile(&address.place, &agent).await?,
        );
        Ok(Self { agent, url, profile, only: None, pushes: true, needs_token: true })
    }

    pub async fn extended(
        server: &Server,
        endpoint: &Endpoint,
        address: &Address,
        headers: &HeaderMap,
    ) -> Result<Self> {
        Ok(Self {
            agent: endpoint.agent.clone(),
            url: address.url(server, headers, &endpoint.agent),
            profile: endpoint.profile().await?,
            only: endpoint.version,
            pushes: !endpoint.no_push,
            needs_token: !address.is_link(),
        })
    }

    /// For a reader whose version is not known, it has the fields of both.
    pub fn write(&self, reader: Option<Version>) -> Value {
        let Self { ref agent, ref url, ref profile, only, pushes, needs_token } = *self;
        let shape = only.or(reader);
        let skill = |role: &Role| {
            let tags = Vec::from_iter(
                role.capabilities.iter().chain(role.capabilities.is_empty().then_some(&role.name)),
            );
            json!({ "id": role.name, "name": role.name, "description": role.description, "tags": tags })
        };
        let mut card = json!({
            "name": agent,
            "description": profile.description,
            "version": env!("CARGO_PKG_VERSION"),
            "capabilities": { "streaming": true, "pushNotifications": pushes },
            "defaultInputModes": ["text/plain", "application/json", "*/*"],
            "defaultOutputModes": ["text/plain", "application/json", "*/*"],
            "skills": Value::from_iter(profile.roles.iter().map(skill)),
        });
        if shape != Some(Version::Legacy) {
            let versions = [Version::Current, Version::Legacy]
                .into_iter()
                .filter(|&it| only.is_none_or(|only| only == it));
            card["supportedInterfaces"] = versions
                .map(
                    |it| json!({ "url": url, "protocolBinding": "JSONRPC", "protocolVersion": it }),
                )
                .collect();
            card["capabilities"]["extendedAgentCard"] = needs_token.into();
            if needs_token {
                card["securitySchemes"]["bearer"]["httpAuthSecurityScheme"] =
                    json!({ "scheme": "bearer" });
                card["securityRequirements"] = json!([{ "schemes": { "bearer": { "list": [] } } }]);
            }
        }
        if shape != Some(Version::Current) {
            (card["url"], card["protocolVersion"], card["preferredTransport"]) =
                (json!(url), json!("0.3.0"), json!("JSONRPC"));
            card["supportsAuthenticatedExtendedCard"] = needs_token.into();
            if needs_token {
                card["securitySchemes"]["bearer"]["type"] = "http".into();
                card["securitySchemes"]["bearer"]["scheme"] = "bearer".into();
                card["security"] = json!([{ "bearer": [] }]);
            }
        }
        card
    }

    pub fn respond(&self, reader: Option<Version>, request: &HeaderMap) -> Response {
        let (card, mut hasher) = (self.write(reader), DefaultHasher::new());
        card.hash(&mut hasher);
        let tag = format!("\"{:x}\"", hasher.finish());
        let is_known = header_text(request, header::IF_NONE_MATCH.as_str()).contains(&tag);
        let headers = [
            (header::ETAG, tag),
            (header::CACHE_CONTROL, "private, max-age=60".to_owned()),
            // It is made afresh for each request.
            (header::LAST_MODIFIED, httpdate::fmt_http_date(SystemTime::now())),
            (header::VARY, VERSION_HEADER.to_owned()),
        ];
        if is_known {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, Json(card)).into_response()
        }
    }
}
