use anyhow::Result;
use baton_model::Millis;
use baton_model::claim::{Awaited, Claim, ClaimRequest, Wait};
use clap::Subcommand;

use super::format::now;
use super::{As, values};
use crate::session::Session;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Claims {
    /// Take or renew a lease on a piece of work; fails, naming the holder, if another has it
    Claim {
        /// Any name that the members agree on, or `task 7`
        resource: String,
        /// How long it lasts [default: 300]
        #[arg(long, value_parser = values::seconds)]
        seconds: Option<f64>,
        #[command(flatten)]
        who: As,
    },
    /// Give up a claim
    Release {
        resource: String,
        #[command(flatten)]
        who: As,
    },
    /// List who holds what
    #[command(name = "claims")]
    List,
    /// List who waits on whom
    Waits,
}

impl Claims {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = &session.output;
        let left = |until: Millis| format!("{} s", ((until - now()).max(0) + 999) / 1000);
        match self {
            Self::Claim { resource, seconds, who: As { member } } => {
                let claim: Claim =
                    session.post("claims", &ClaimRequest { resource, seconds, member })?;
                output.show(&claim, |it| {
                    format!(
                        "'{}' claimed by '{}' for {}",
                        it.resource,
                        it.holder,
                        left(it.expires_at)
                    )
                })
            }
            Self::Release { resource, who: As { member } } => {
                session.tell(
                    "claims/release",
                    &ClaimRequest { resource: resource.clone(), seconds: None, member },
                )?;
                output.confirm(&format!("released '{resource}'"))
            }
            Self::List => output.table(
                &session.get::<Vec<Claim>>("claims")?,
                ["HOLDER", "LEFT", "RESOURCE"],
                |it| [it.holder.clone(), left(it.expires_at), it.resource.clone()],
            ),
            Self::Waits => output.table(
                &session.get::<Vec<Wait>>("waits")?,
                ["MEMBER", "WAITS ON", "MESSAGE", "LEFT"],
                |it| {
                    let anyone = if it.awaited == Awaited::Veto { "a veto" } else { "anyone" };
                    let on = it.on.as_deref().unwrap_or(anyone).to_owned();
                    [
                        it.member.clone(),
                        on,
                        format!("#{}", it.message),
                        it.deadline.map_or("-".to_owned(), left),
                    ]
                },
            ),
        }
    }
}
