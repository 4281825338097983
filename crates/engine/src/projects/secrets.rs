//! A project's secrets: sealed in the store, and given to the roles that name them.

use baton_model::access::Access;
use baton_model::environment::{Environment, for_tools};
use baton_model::error::Code;
use baton_model::project::SecretEdit;
use baton_model::team::Role;
use baton_model::{Error, Result, text};

use super::masks::SHORTEST;
use crate::Scope;
use crate::store::Db;

const LONGEST: usize = 32_000;
const MAX_SECRETS: usize = 200;

impl Scope {
    pub async fn save_secret(&self, SecretEdit { name, value }: SecretEdit) -> Result<()> {
        self.caller.require(Access::Admin, "change secrets")?;
        check_name(&name)?;
        let sealed = value.map(|value| self.seal(&name, &value)).transpose()?;
        let mut tx = self.write().await?;
        let mut settings = tx.settings(self.project.id).await?;
        if sealed.is_none() && !settings.secrets.contains(&name) {
            return Err(Error::unknown("secret", &name, &settings.secrets));
        }
        tx.deed =
            Some(format!("{} the secret {name}", if sealed.is_some() { "set" } else { "removed" }));
        tx.save_secret(&name, sealed.as_deref()).await?;
        settings.secrets = tx.secrets(self.project.id).await?.into_iter().map(|it| it.0).collect();
        if settings.secrets.len() > MAX_SECRETS {
            return Err(Error::invalid(format!("a project has at most {MAX_SECRETS} secrets")));
        }
        tx.save_settings(settings).await?;
        self.read_masks(&mut tx).await?;
        tx.commit().await
    }

    fn seal(&self, name: &str, value: &str) -> Result<String> {
        text::check("the secret", value, LONGEST)?;
        if value.trim().len() < SHORTEST {
            return Err(Error::invalid(format!(
                "a secret has at least {SHORTEST} characters, so that it can be hidden in text"
            )));
        }
        self.engine.0.config.seal(name, &value)
    }

    /// Leaves out those that this data folder's key does not open.
    pub(super) async fn unseal(&self, db: &mut Db) -> Result<Environment> {
        let mut all = Environment::new();
        for (name, sealed) in db.secrets(self.project.id).await? {
            match self.engine.0.config.unseal(&name, &sealed) {
                Err(error) if error.code == Code::Invalid => {}
                value => drop(all.insert(name, value?)),
            }
        }
        Ok(all)
    }

    pub(crate) async fn secrets_of(&self, role: &Role) -> Result<Environment> {
        if role.secrets.is_empty() {
            return Ok(Environment::new());
        }
        let all = self.unseal(&mut self.read().await?).await?;
        let missing = |name| {
            Error::invalid(format!(
                "the role '{}' needs the secret {name}; `baton secret set {name}` gives it",
                role.name
            ))
        };
        role.secrets
            .iter()
            .map(|name| Ok((name.clone(), all.get(name).ok_or_else(|| missing(name))?.clone())))
            .collect()
    }
}

fn check_name(name: &str) -> Result<()> {
    let is_plain = name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // These would act on the keeper, or on Baton's own git, which nothing confines.
    let is_taken = ["BATON_", "A2A_", "LD_", "DYLD_", "GIT_"].iter().any(|it| name.starts_with(it))
        || !for_tools(&[(name.to_owned(), String::new())].into()).is_empty();
    match (is_plain, is_taken) {
        (true, false) => Ok(()),
        (false, _) => Err(Error::invalid(
            "a secret is named like a variable: letters, digits and _, up to 100",
        )),
        (_, true) => Err(Error::invalid(format!("Baton sets {name} itself"))),
    }
}
