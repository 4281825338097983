//! Figures for Prometheus.

use std::sync::atomic::AtomicU64;
use std::time::Instant;

use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use baton_model::access::{Access, Caller};
use baton_model::{Error, paths};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::problem::Problem;
use crate::serve::Shared;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Kind {
    interface: &'static str,
    status: u16,
}

pub struct Metrics(Family<Kind, Histogram>);

impl Default for Metrics {
    fn default() -> Self {
        Self(Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.000_25, 4.0, 9))))
    }
}

impl Metrics {
    pub async fn measure(&self, request: Request, next: Next) -> Response {
        // Not its path, which can hold a link's secret.
        let (route, method) =
            (request.extensions().get::<MatchedPath>().cloned(), request.method().clone());
        let (route, began) = (route.as_ref().map_or("", MatchedPath::as_str), Instant::now());
        let response = next.run(request).await;
        let (status, seconds) = (response.status().as_u16(), began.elapsed().as_secs_f64());
        let known = [(paths::API, "api"), (paths::MCP, "mcp"), ("/a2a", "a2a")];
        let interface = known.iter().find(|it| route.starts_with(it.0)).map_or("page", |it| it.1);
        self.0.get_or_create(&Kind { interface, status }).observe(seconds);
        tracing::debug!(%method, route, status, seconds, "a request was answered");
        response
    }
}

pub async fn show(
    State(server): State<Shared>,
    caller: Extension<Caller>,
) -> Result<Response, Problem> {
    caller.require(Access::Viewer, "read the metrics")?;
    let (projects, fleet) =
        (server.engine.projects(&caller).await?, server.engine.fleet(&caller).await?);
    let mut registry = Registry::with_prefix("baton");
    registry.register(
        "request_seconds",
        "Until the reply began, on this server",
        server.metrics.0.clone(),
    );
    let mut gauge = |name, help| {
        let family = Family::<Vec<(&str, String)>, Gauge<f64, AtomicU64>>::default();
        registry.register(name, help, family.clone());
        move |labels: &[(&'static str, &str)], value: f64| {
            family
                .get_or_create(&Vec::from_iter(labels.iter().map(|it| (it.0, it.1.to_owned()))))
                .set(value);
        }
    };
    gauge("open_requests", "With streams, on this server")(
        &[],
        server.activity.in_progress() as f64,
    );
    gauge("servers", "On this database")(&[], fleet.servers.len() as f64);
    let tasks = gauge("tasks", "Under way, or waiting for a person");
    let (usd, tokens) = (
        gauge("today_usd", "Spent since midnight UTC"),
        gauge("today_tokens", "Used since midnight UTC"),
    );
    let leaders = gauge("leaders", "1 while a server sees to the project");
    for it in projects.iter().filter(|it| !it.project.archived) {
        let project = ("project", it.project.name.as_str());
        for (status, count) in
            [("in_progress", it.in_progress), ("in_review", it.in_review), ("blocked", it.blocked)]
        {
            tasks(&[project, ("status", status)], count as f64);
        }
        usd(&[project], it.spent_today.usd.unwrap_or(0.0));
        tokens(&[project], it.spent_today.tokens as f64);
        leaders(
            &[project],
            fleet.servers.iter().filter(|server| server.leads.contains(&it.project.name)).count()
                as f64,
        );
    }
    let capacity = gauge("runner_capacity", "0 while it is offline or draining");
    let attempts = gauge("runner_attempts", "Under way");
    for it in &fleet.runners {
        let runner = [("runner", it.name.as_str())];
        capacity(&runner, if it.is_taking_work() { it.offer.capacity.into() } else { 0.0 });
        attempts(
            &runner,
            fleet.attempts.iter().filter(|attempt| attempt.runner == it.name).count() as f64,
        );
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::unavailable)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}
