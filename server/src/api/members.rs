use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::Extension;
use baton_engine::Scope;
use baton_model::member::{
    Heartbeat, Member, NewDuty, NewPeer, Patience, Patrol, Registration, Removal, StopPeers,
};
use baton_model::project::Pause;

use super::extract::Body;
use super::{Done, Reply, about, done, reply};
use crate::serve::Shared;

pub fn routes() -> ApiRouter<Shared> {
    ApiRouter::new()
        .api_route("/members", get_with(list, about("Who is on the bus")))
        .api_route("/members", post_with(register, about("Register a member, or yourself again")))
        .api_route(
            "/members/remove",
            post_with(remove, about("Take a member off the bus. False if it was not there")),
        )
        .api_route(
            "/members/duty",
            post_with(set_duty, about("Have the watchdog expect a member's heartbeats")),
        )
        .api_route(
            "/heartbeat",
            post_with(
                heartbeat,
                about("Show that you are alive, set your status and renew your claims"),
            ),
        )
        .api_route("/peers", post_with(spawn, about("Start an agent CLI as a peer")))
        .api_route("/peers/stop", post_with(stop, about("Stop one spawned peer, or all")))
        .api_route("/watchdog/patrol", post_with(patrol, about("Make a pass of the watchdog now")))
        .api_route("/watchdog/pause", post_with(pause, about("Pause or resume the watchdog")))
}

async fn list(scope: Extension<Scope>) -> Reply<Vec<Member>> {
    reply(scope.members().await)
}

async fn register(scope: Extension<Scope>, body: Body<Registration>) -> Reply<Member> {
    reply(scope.register(body.0).await)
}

async fn remove(scope: Extension<Scope>, body: Body<Removal>) -> Reply<bool> {
    reply(scope.unregister(&body.0.id).await)
}

async fn set_duty(scope: Extension<Scope>, body: Body<NewDuty>) -> Reply<Member> {
    reply(scope.set_duty(body.0).await)
}

async fn heartbeat(scope: Extension<Scope>, body: Body<Heartbeat>) -> Reply<Member> {
    reply(scope.heartbeat(body.0).await)
}

async fn spawn(scope: Extension<Scope>, body: Body<NewPeer>) -> Reply<Member> {
    reply(scope.spawn(body.0).await)
}

async fn stop(scope: Extension<Scope>, body: Body<StopPeers>) -> Reply<Vec<String>> {
    reply(scope.stop_peers(body.0.id.as_deref()).await)
}

async fn patrol(scope: Extension<Scope>, body: Body<Patience>) -> Reply<Patrol> {
    reply(scope.patrol(body.0).await)
}

async fn pause(scope: Extension<Scope>, body: Body<Pause>) -> Reply<Done> {
    done(scope.pause_watchdog(body.0.paused).await)
}
