//! Browser sessions, kept in the engine's store so that they outlast a restart.

use async_trait::async_trait;
use baton_engine::Engine;
use tower_sessions::cookie::SameSite;
use tower_sessions::cookie::time::{Duration, OffsetDateTime};
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result};
use tower_sessions::{Expiry, SessionManagerLayer, SessionStore};

pub const LIFE: Duration = Duration::days(30);

pub fn layer(engine: Engine, url: &str) -> SessionManagerLayer<Store> {
    let is_secure = url.starts_with("https://");
    // Cookies ignore the port, so two servers on one machine would sign each other out.
    let port = url.rsplit_once(':').and_then(|it| it.1.parse::<u16>().ok()).unwrap_or(443);
    SessionManagerLayer::new(Store(engine))
        // With that prefix, no other host of the domain can set it.
        .with_name(format!("{}baton-{port}", if is_secure { "__Host-" } else { "" }))
        .with_secure(is_secure)
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(LIFE))
}

#[derive(Clone)]
pub struct Store(Engine);

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Store")
    }
}

#[async_trait]
impl SessionStore for Store {
    /// Ids are 128 random bits, so they do not collide.
    async fn create(&self, record: &mut Record) -> Result<()> {
        self.save(record).await
    }

    async fn save(&self, record: &Record) -> Result<()> {
        let data = serde_json::to_string(&record.data).map_err(failed)?;
        let expires_at = record.expiry_date.unix_timestamp() * 1000;
        self.0.save_session(&record.id.to_string(), &data, expires_at).await.map_err(failed)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let stored = self.0.session(&id.to_string()).await.map_err(failed)?;
        let Some((data, expires_at)) = stored else { return Ok(None) };
        Ok(Some(Record {
            id: *id,
            data: serde_json::from_str(&data).map_err(failed)?,
            expiry_date: OffsetDateTime::from_unix_timestamp(expires_at / 1000).map_err(failed)?,
        }))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        self.0.delete_session(&id.to_string()).await.map_err(failed)
    }
}

fn failed(error: impl ToString) -> Error {
    Error::Backend(error.to_string())
}
