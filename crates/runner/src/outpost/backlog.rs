//! Keeps a member on this runner going between connections, and repeats what no server has taken.

use std::collections::{HashSet, VecDeque};

use tokio::sync::mpsc;

use super::Order;
use super::channel::Lines;
use crate::runtime::{Session, Update};

/// How many updates may be on their way. Past that, the member waits.
pub(super) const WINDOW: usize = 256;

#[derive(Default)]
struct Backlog {
    /// Oldest first, with how many of them the present server has been sent.
    untaken: VecDeque<Update>,
    sent: usize,
    /// Taken, but still true, so the next server has to hear them too.
    standing: Vec<Update>,
    said: HashSet<i64>,
}

impl Backlog {
    fn obey(&mut self, order: Order, session: &mut Session) {
        match order {
            Order::Say(text, message) if message.is_none_or(|id| self.said.insert(id)) => {
                self.retract(&Update::Idle);
                session.say(&text, message);
            }
            Order::Say(..) => {}
            Order::Answer(request, is_allowed) => {
                session.answer(&request, is_allowed);
                self.retract(&Update::Asks(request));
            }
            Order::Dismiss => session.dismiss(),
            Order::Stop => session.stop(),
            Order::Taken(count) => self.take(count),
        }
    }

    /// For what is no longer true. A server acts on an update before it says that it has taken it, so
    /// this may be among the untaken, where something has to keep its place in the count.
    fn retract(&mut self, update: &Update) {
        self.standing.retain(|it| it != update);
        let sent = self.untaken.iter_mut().take(self.sent);
        sent.filter(|it| *it == update).for_each(|it| *it = Update::Alive);
    }

    fn take(&mut self, count: usize) {
        let count = count.min(self.sent);
        self.sent -= count;
        for update in self.untaken.drain(..count) {
            let is_lasting = matches!(update, Update::Idle | Update::Asks(_) | Update::Ended(_));
            if is_lasting && !self.standing.contains(&update) {
                self.standing.push(update);
            }
        }
    }

    fn start_over(&mut self) {
        self.standing.drain(..).rev().for_each(|it| self.untaken.push_front(it));
        self.sent = 0;
    }
}

/// Each that arrives takes the place of the server before. The value that comes with it is kept
/// for as long as that server attends.
pub(super) async fn carry_on<T>(
    mut session: Session,
    mut servers: mpsc::UnboundedReceiver<(Lines, T)>,
) {
    let (mut backlog, mut server, mut has_ended) = (Backlog::default(), None::<(Lines, T)>, false);
    loop {
        while let Some(((lines, _), update)) =
            server.as_mut().zip(backlog.untaken.get(backlog.sent))
        {
            match lines.to.send(update).await {
                Ok(()) => backlog.sent += 1,
                Err(_) => server = None,
            }
        }
        let is_attended = server.is_some();
        tokio::select! {
            next = servers.recv() => {
                let Some((mut lines, hold)) = next else { return };
                backlog.start_over();
                let greeted = lines.to.send(&Ok::<_, baton_model::Error>(session.converses())).await;
                server = greeted.ok().map(|()| (lines, hold));
            }
            order = async { server.as_mut()?.0.from.receive().await.ok() }, if is_attended => match order {
                Some(order) => backlog.obey(order, &mut session),
                None => server = None,
            },
            update = session.next(), if !has_ended && backlog.untaken.len() < WINDOW => {
                has_ended = matches!(update, Update::Ended(_));
                backlog.untaken.push_back(update);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Request;

    #[test]
    fn the_next_server_hears_only_what_is_still_true() {
        let all = [Update::Idle, Update::Asks(Request::default())];
        for (settled, open) in [(&all[0], &all[1]), (&all[1], &all[0])] {
            let mut backlog =
                Backlog { untaken: all.clone().into(), sent: 2, ..Backlog::default() };
            backlog.retract(settled);
            backlog.take(2);
            backlog.start_over();
            assert_eq!(Vec::from_iter(&backlog.untaken), [open]);
        }
    }
}
