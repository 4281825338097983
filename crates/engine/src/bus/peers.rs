//! Peers: agent CLIs that Baton starts in the caller's own folder, with no team and no task.

use std::path::Path;
use std::time::Duration;

use baton_model::access::{Access, Caller};
use baton_model::error::Code;
use baton_model::member::{Member, NewPeer, Origin, PEER_MINUTES, Presence, Registration};
use baton_model::message::span;
use baton_model::{Error, Result, text};
use baton_runner::peer::Peer;
use baton_runner::process::Launcher;
use baton_runner::remove_folder;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::bus::watched;
use crate::people::token_for;
use crate::projects::OpenProject;
use crate::store::Signal;
use crate::{Scope, new_secret};

const BRIEF: &str = include_str!("../../../../templates/peer-brief.md");
const MAX_PEERS: usize = 200;
/// A CLI that fails within this time, as one does that is not signed in, has failed to launch.
const PROBATION: Duration = Duration::from_millis(1500);

#[derive(Clone)]
pub(crate) struct RunningPeer {
    stop: CancellationToken,
    ended: CancellationToken,
}

impl OpenProject {
    /// Begins to stop those on this server.
    pub fn stop_peers(&self, only: Option<&str>) -> Vec<(String, RunningPeer)> {
        let mut peers = Vec::from_iter(self.peers.lock().clone());
        peers.retain(|(name, _)| only.is_none_or(|only| only == name));
        peers.iter().for_each(|(_, peer)| peer.stop.cancel());
        peers
    }
}

impl Scope {
    /// Returns once it runs, with its pid.
    pub async fn spawn(&self, request: NewPeer) -> Result<Member> {
        self.caller.require(Access::Admin, "spawn peers")?;
        if self.is_remote() {
            return Err(Error::invalid(
                "a peer works in your own folder, so it is spawned on the server's own machine",
            ));
        }
        registration(&request).validate()?;
        let folder = Path::new(&request.folder);
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(Error::invalid(format!(
                "'{:.500}' is not the full path of a folder",
                request.folder
            )));
        }
        request
            .kit
            .iter()
            .try_for_each(|kit| text::check_filled("the kit", kit, text::MAX_DOCUMENT))?;
        request.usd.iter().try_for_each(|&usd| span("the limit on usd", usd).map(drop))?;
        let time_limit =
            span("the limit on minutes", 60.0 * request.minutes.unwrap_or(PEER_MINUTES))?;

        let (name, engine) = (request.id.clone(), &self.engine.0);
        let running =
            RunningPeer { stop: engine.closing.child_token(), ended: CancellationToken::new() };
        {
            let mut peers = self.project.peers.lock();
            if peers.contains_key(&name) {
                return Err(Error::conflict(format!(
                    "'{name}' is already running; `a2a stop {name}` stops it"
                )));
            }
            if peers.len() >= MAX_PEERS {
                return Err(Error::conflict(format!(
                    "a project runs at most {MAX_PEERS} peers at once"
                )));
            }
            peers.insert(name.clone(), running.clone());
        }
        // In a task of its own, so that a caller who hangs up cannot leave it half started.
        let (launched, launch) = oneshot::channel();
        let scope = self.clone();
        engine.jobs.spawn(async move {
            let mut launched = Some(launched);
            let limit = Duration::from_millis(time_limit as u64);
            let outcome = scope.live_as_peer(request, limit, &running.stop, &mut launched).await;
            scope.project.peers.lock().remove(&name);
            running.ended.cancel();
            match (launched, outcome) {
                (Some(launched), outcome) => drop(launched.send(outcome)),
                (None, Err(error)) if error.code == Code::Unavailable => {
                    tracing::error!("the end of '{name}' was not recorded: {error}")
                }
                (None, _) => {}
            }
        });
        launch.await.map_err(Error::unavailable)?
    }

    /// Stops one peer or all that Baton spawned, and returns their names once they are gone.
    pub async fn stop_peers(&self, only: Option<&str>) -> Result<Vec<String>> {
        self.caller.require(Access::Operator, "stop peers")?;
        let peers = self.project.stop_peers(only);
        let mut names = Box::pin(self.stop_peers_elsewhere(only)).await?;
        for (name, peer) in peers {
            peer.ended.cancelled().await;
            names.push(name);
        }
        if !names.is_empty() {
            self.audit(format!("stopped the peers {}", names.join(", "))).await?;
        }
        Ok(names)
    }

    async fn stop_peers_elsewhere(&self, only: Option<&str>) -> Result<Vec<String>> {
        let (project, mut events) = (self.project.id, self.follow_from_now());
        let running = async || {
            let all = self
                .read()
                .await?
                .members(project)
                .await?
                .into_iter()
                .filter(|it| self.is_peer_elsewhere(it));
            Ok(Vec::from_iter(all.map(|it| it.id).filter(|it| only.is_none_or(|only| only == it))))
        };
        let names: Result<Vec<String>> = running().await;
        let names = names?;
        if !names.is_empty() {
            self.engine
                .0
                .store
                .signal(&Signal::StopPeers { project, only: only.map(String::from) })
                .await?;
            while !running().await?.is_empty() {
                let silent =
                    |_| Error::unavailable("the server that has those peers does not answer");
                tokio::time::timeout(
                    self.engine.0.config.lease,
                    events.until(|it| !it.is_traffic()),
                )
                .await
                .map_err(silent)??;
            }
        }
        Ok(names)
    }

    pub(crate) fn is_peer_elsewhere(&self, member: &Member) -> bool {
        member.origin == Origin::Spawned
            && member.server.as_deref().is_some_and(|it| self.engine.is_another_server(it))
    }

    async fn live_as_peer(
        &self,
        request: NewPeer,
        time_limit: Duration,
        stop: &CancellationToken,
        launched: &mut Option<oneshot::Sender<Result<Member>>>,
    ) -> Result<Member> {
        let (name, token) = (&request.id, new_secret()?);
        let before = self.enlist(&request, &token).await?;
        let folder = self.project.folder.join("peers").join(uuid::Uuid::now_v7().to_string());
        let mut environment = self.engine.0.machine.member_environment(
            &self.project.name,
            name,
            &request.environment,
            request.cli.runtime(),
        );
        environment.insert("BATON_TOKEN".to_owned(), token);
        let launcher = Launcher {
            confinement: None,
            scratch: None,
            program: self.engine.0.config.program.clone(),
            lock: folder.join("lock"),
            environment,
        };

        // Says how it ended. An error means that it never got going.
        let life = async {
            let kit = request.kit.clone().unwrap_or(self.peer_brief(name).await?);
            let mut peer = Peer::launch(&launcher, &folder, &request, &kit).await?;
            let member = self.note_process(name, peer.pid).await?;
            if let Ok(exit) = tokio::time::timeout(PROBATION, peer.finish()).await {
                return exit?
                    .failure()
                    .map_or(Ok("it finished".to_owned()), |why| Err(peer.launch_error(&why)));
            }
            launched
                .take()
                .into_iter()
                .for_each(|launched| drop(launched.send(Ok(member.clone()))));
            let how = tokio::select! {
                exit = peer.finish() => match exit {
                    Ok(exit) => exit.failure().unwrap_or_else(|| "it finished".to_owned()),
                    Err(error) => error.detail,
                },
                () = tokio::time::sleep(time_limit) => "it reached its limit of minutes".to_owned(),
                () = stop.cancelled() => "it was stopped".to_owned(),
            };
            peer.stop().await;
            Ok(how)
        };
        let ending = life.await;
        let member = self.discharge(name, before, &ending, stop.is_cancelled()).await;
        remove_folder(&folder).await?;
        ending.and(member)
    }

    /// On the bus before it starts, so that its first message can be answered. Returns what the
    /// member was before.
    async fn enlist(&self, request: &NewPeer, token: &str) -> Result<Option<Member>> {
        let (project, name, mut tx) = (&self.project, &request.id, self.write().await?);
        let before = tx.member(project.id, name).await?;
        let mut member = match before.clone() {
            Some(member) if member.origin == Origin::Team => {
                return Err(Error::conflict(format!(
                    "'{name}' is in a team; give the peer another name"
                )));
            }
            Some(member) if self.is_peer_elsewhere(&member) => {
                return Err(Error::conflict(format!(
                    "'{name}' is already running; `a2a stop {name}` stops it"
                )));
            }
            Some(member) => member,
            None => self.admit(&mut tx, name, Origin::Spawned).await?,
        };
        member.describe(&registration(request));
        (member.origin, member.status, member.process) = (Origin::Spawned, Presence::Active, None);
        member.server = Some(self.engine.id().to_owned());
        tx.deed = Some(format!("spawned the peer {name}"));
        tx.save_member(&member).await?;
        let caller =
            Caller::Member { project: project.name.clone(), name: name.clone(), attempt: None };
        let (hash, token) = token_for(token, caller, tx.now);
        tx.add_token(&hash, Some(project.id), &token, true).await?;
        tx.commit().await?;
        Ok(before)
    }

    async fn note_process(&self, name: &str, pid: u32) -> Result<Member> {
        let mut tx = self.write().await?;
        let mut member = tx.member(self.project.id, name).await?.ok_or_else(|| gone(name))?;
        member.process = Some(watched(pid));
        tx.save_member(&member).await?;
        tx.commit().await?;
        Ok(member)
    }

    /// A failed launch leaves the roster as it was.
    async fn discharge(
        &self,
        name: &str,
        before: Option<Member>,
        ending: &Result<String>,
        was_stopped: bool,
    ) -> Result<Member> {
        let mut tx = self.write().await?;
        tx.author = None;
        // It may have unregistered itself, and the name may be another's by now.
        let member =
            tx.member(self.project.id, name).await?.filter(|it| it.origin == Origin::Spawned);
        let mut member = member.ok_or_else(|| gone(name))?;
        let is_for_later =
            !was_stopped && member.status != Presence::Done && self.is_paused(&mut tx).await?;
        match (ending, before) {
            (Ok(_), _) if is_for_later => {
                tx.revoke_process_token(self.project.id, name, None).await?;
                tx.save_member(&member).await?;
            }
            (Ok(how), _) => self.see_off(&mut tx, &mut member, how).await?,
            (Err(_), None) => self.dismiss(&mut tx, name).await?,
            (Err(_), Some(before)) => {
                tx.revoke_process_token(self.project.id, name, None).await?;
                tx.save_member(&before).await?;
            }
        }
        tx.commit().await?;
        Ok(member)
    }

    async fn peer_brief(&self, name: &str) -> Result<String> {
        let mut members = self.members().await?;
        members.retain(|member| member.origin != Origin::Team && member.status != Presence::Done);
        let (own, others): (Vec<Member>, _) =
            members.into_iter().partition(|member| member.id == name);
        let role =
            |member: &Member| member.role.clone().unwrap_or_else(|| "no stated role".to_owned());
        let roster: String =
            others.iter().map(|it| format!("- `{}`: {}\n", it.id, role(it))).collect();
        let own = own.first().ok_or_else(|| gone(name))?;
        Ok(format!(
            "You are `{name}`, a peer in project `{}`. Your role: {}.\n\n\
             # Your instructions\n\n{}\n\n# Your peers\n\n{roster}\
             - `owner`: the person in charge\n\nMore may join. `a2a list` is always up to date.\n\n{BRIEF}",
            self.project.name,
            role(own),
            own.prompt.as_deref().unwrap_or("Help your peers, within your role."),
        ))
    }
}

fn registration(peer: &NewPeer) -> Registration {
    let (id, role, prompt) = (peer.id.clone(), peer.role.clone(), peer.prompt.clone());
    Registration { id, role, prompt, cli: Some(peer.cli.to_string()), ..Default::default() }
}

fn gone(name: &str) -> Error {
    Error::not_found(format!("'{name}' has left the bus"))
}
