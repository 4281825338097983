use anyhow::Result;
use baton_model::access::Named;
use baton_model::fleet::{Drain, Fleet};
use baton_model::paths;
use clap::Subcommand;

use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Runner {
    /// List the runners
    List,
    /// Let one finish what it has, and give it no more
    Drain { name: String },
    /// Give one work again
    Resume { name: String },
    /// Forget one, and end its tokens. Its attempts are run elsewhere
    Remove { name: String },
}

impl Runner {
    pub fn run(self, session: &Session) -> Result<()> {
        let (client, draining) = (session.client()?, matches!(self, Self::Drain { .. }));
        match self {
            Self::Drain { name } | Self::Resume { name } => {
                client.tell(&paths::api("runners/drain"), &Drain { name, draining })?
            }
            Self::Remove { name } => client.tell(&paths::api("runners/remove"), &Named { name })?,
            Self::List => {
                let fleet: Fleet = client.get(&paths::api("fleet"))?;
                return session.output.table(
                    &fleet.runners,
                    ["NAME", "STATE", "ATTEMPTS", "HOST", "CLIS", "LABELS"],
                    |it| {
                        let attempts = fleet
                            .attempts
                            .iter()
                            .filter(|attempt| attempt.runner == it.name)
                            .count();
                        let clis =
                            Vec::from_iter(it.offer.clis.iter().map(|it| it.as_str())).join(", ");
                        let (state, load) = (
                            fleet.state_of(it).to_owned(),
                            format!("{attempts} of {}", it.offer.capacity),
                        );
                        [
                            it.name.clone(),
                            state,
                            load,
                            it.offer.host.clone(),
                            clis,
                            it.offer.labels.join(", "),
                        ]
                    },
                );
            }
        }
        session.output.confirm("")
    }
}
