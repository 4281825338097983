use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::project::Pause;
use baton_model::schedule::{NewSchedule, Schedule, ScheduleState};

use super::extract::{Body, Id, Path};
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route(
            "/schedules",
            get_with(list, about("The schedules, with their next times and latest firings")),
        )
        .api_route("/schedules", post_with(save, about("Add or replace a schedule")))
        .api_route("/schedule-preview", post_with(preview, about("When a schedule would fire")))
        .api_route(
            "/schedules/{id}/pause",
            post_with(pause, about("Pause a schedule, or let it go on")),
        )
        .api_route("/schedules/{id}/remove", post_with(remove, about("Remove a schedule")))
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<ScheduleState>> {
    reply(scope.schedules().await)
}

async fn save(scope: Extension<Scope>, body: Body<NewSchedule>) -> Reply<ScheduleState> {
    reply(scope.save_schedule(body.0).await)
}

async fn preview(scope: Extension<Scope>, body: Body<Schedule>) -> Reply<ScheduleState> {
    reply(scope.preview_schedule(body.0))
}

async fn pause(
    scope: Extension<Scope>,
    Path(name): Path<Id<String>>,
    body: Body<Pause>,
) -> Reply<ScheduleState> {
    reply(scope.pause_schedule(&name.id, body.0.paused).await)
}

async fn remove(scope: Extension<Scope>, Path(name): Path<Id<String>>) -> Reply<Done> {
    done(scope.remove_schedule(&name.id).await)
}
