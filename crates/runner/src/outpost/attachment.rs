//! A member on a runner, as the server that attends to it sees it.

use baton_model::Result;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::backlog::WINDOW;
use super::channel::Lines;
use super::{Channel, Order};
use crate::runtime::{Ending, Update};

/// Dropping it leaves the member at work, for another server to attach to.
pub struct Attachment {
    pub converses: bool,
    orders: mpsc::UnboundedSender<Order>,
    updates: mpsc::Receiver<Update>,
    /// Those that were handed out, and that the runner still holds.
    handed_out: usize,
    is_stopped: bool,
    ended: CancellationToken,
    _carrier: AbortOnDropHandle<Result<()>>,
}

impl Attachment {
    pub(super) fn new(
        Lines { mut from, mut to }: Lines,
        converses: bool,
        channel: &Channel,
    ) -> Self {
        let ((orders, mut queued), (arrived, updates)) =
            (mpsc::unbounded_channel(), mpsc::channel(2 * WINDOW));
        let carry = async move {
            let out = async {
                while let Some(order) = queued.recv().await {
                    to.send(&order).await?;
                }
                Ok(())
            };
            let back = async {
                while arrived.send(from.receive().await?).await.is_ok() {}
                Ok(())
            };
            tokio::try_join!(out, back).map(drop)
        };
        let (ended, channel) = (channel.ended.clone(), channel.clone());
        let _carrier =
            AbortOnDropHandle::new(tokio::spawn(async move { channel.while_open(carry).await }));
        Self { converses, orders, updates, handed_out: 0, is_stopped: false, ended, _carrier }
    }

    /// A server that is closing has hung up first, and so stops no member on a runner.
    pub fn order(&self, order: Order) {
        if !self.ended.is_cancelled() {
            let _ = self.orders.send(order);
        }
    }

    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.is_stopped, true) {
            self.order(Order::Stop);
        }
    }

    /// Asking for another says that the last has been dealt with.
    pub async fn next(&mut self) -> Update {
        if self.handed_out > 0 && (self.updates.is_empty() || self.handed_out >= WINDOW / 4) {
            let taken = Order::Taken(std::mem::take(&mut self.handed_out));
            self.order(taken);
        }
        let update = self.updates.recv().await.unwrap_or(Update::Ended(Ending::OutOfTouch));
        self.handed_out += 1;
        update
    }
}
