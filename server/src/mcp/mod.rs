//! Baton's operations as MCP tools. It keeps no sessions, so a restart is not noticed.

mod bus;
mod packets;
mod tasks;
mod tools;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Query, Request};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use axum::{Router, middleware};
use baton_model::access::Caller;
use baton_model::environment::Environment;
use baton_model::{Error, Result, paths};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;

use self::tools::{Agent, TOOLS};
use crate::api::{JsonBytes, MAX_BODY_BYTES};
use crate::serve::Shared;

/// Each request must already carry its `Caller`.
pub fn routes(server: Shared) -> Router {
    // The guard has seen to the host and the origin.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .disable_allowed_hosts();
    let service = StreamableHttpService::new(
        move || Ok(Mcp(server.clone())),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    Router::new()
        .route_service(paths::MCP, service)
        .route_layer(middleware::from_fn(limit_body))
        .route_layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
}

async fn limit_body(head: Parts, JsonBytes(body): JsonBytes, next: Next) -> Response {
    next.run(Request::from_parts(head, body.into())).await
}

struct Mcp(Shared);

#[derive(Deserialize)]
struct Address {
    project: Option<String>,
    /// Lets an admin act as a member that joined by itself.
    #[serde(rename = "as")]
    member: Option<String>,
}

fn request_of(context: &RequestContext<RoleServer>) -> Result<(&Parts, &Caller), ErrorData> {
    let found =
        context.extensions.get::<Parts>().and_then(|parts| Some((parts, parts.extensions.get()?)));
    found.ok_or_else(|| ErrorData::internal_error("the request has no caller", None))
}

impl Mcp {
    async fn agent(
        &self,
        request: &Parts,
        caller: &Caller,
        environment: Environment,
    ) -> Result<Agent> {
        let Query(Address { project, member }) =
            Query::try_from_uri(&request.uri).map_err(Error::invalid)?;
        let project = match (project, caller) {
            (Some(name), _) => name,
            (None, Caller::Member { project, .. }) => project.clone(),
            (None, _) => match &self.0.engine.projects(caller).await?[..] {
                [only] => only.project.name.clone(),
                _ => return Err(Error::invalid("say which project, with /mcp?project=NAME")),
            },
        };
        Ok(Agent {
            scope: self.0.engine.scope(caller, &project).await?,
            attempt: caller.attempt(),
            member,
            environment,
        })
    }
}

impl ServerHandler for Mcp {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("baton", env!("CARGO_PKG_VERSION")))
            .with_instructions("Baton runs teams of agents on a board of tasks. Only a person approves their work.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let is_at_work = request_of(&context)?.1.attempt().is_some();
        let offered = TOOLS.iter().filter(|tool| tool.audience.includes(is_at_work));
        Ok(ListToolsResult::with_all_items(offered.map(|tool| tool.description.clone()).collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (request, caller) = request_of(&context)?;
        let tool = TOOLS.iter().find(|tool| tool.description.name == call.name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool '{}'", call.name), None)
        })?;
        let environment = context
            .meta
            .get(paths::MCP_ENVIRONMENT)
            .and_then(|it| Environment::deserialize(it).ok())
            .unwrap_or_default();
        let outcome = async {
            (tool.call)(
                self.agent(request, caller, environment).await?,
                call.arguments.unwrap_or_default().into(),
            )
            .await
        };
        let outcome = context.ct.run_until_cancelled(outcome).await;
        // As a result, so that the model reads it and can put its call right.
        Ok(match outcome.unwrap_or_else(|| Err(Error::unavailable("the call was canceled"))) {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.detail)]),
        }
        .into())
    }
}
