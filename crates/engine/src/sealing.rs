//! Encrypts what the store must not hold in the clear.

use std::io::{ErrorKind, Write};

use baton_model::{Error, Result};
use baton_runner::io_error;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Config;

const NONCE: usize = 24;

impl Config {
    /// It opens only under the same `name`.
    pub(crate) fn seal(&self, name: &str, value: &impl Serialize) -> Result<String> {
        let (mut nonce, msg) =
            ([0; NONCE], &serde_json::to_vec(value).map_err(Error::unavailable)?);
        getrandom::fill(&mut nonce).map_err(Error::unavailable)?;
        let sealed = self.cipher()?.encrypt(&nonce.into(), Payload { msg, aad: name.as_bytes() });
        Ok(hex::encode([&nonce[..], &sealed.map_err(Error::unavailable)?].concat()))
    }

    /// The error is `Invalid` where this data folder's key is not the one.
    pub(crate) fn unseal<T: DeserializeOwned>(&self, name: &str, sealed: &str) -> Result<T> {
        let cipher = self.cipher()?;
        let open = || {
            let bytes = hex::decode(sealed).ok()?;
            let (nonce, msg) = bytes.split_at_checked(NONCE)?;
            let value = cipher
                .decrypt(&XNonce::try_from(nonce).ok()?, Payload { msg, aad: name.as_bytes() });
            serde_json::from_slice(&value.ok()?).ok()
        };
        open().ok_or_else(|| {
            Error::invalid(format!("{name} was stored with another secrets.key; give it again"))
        })
    }

    /// Its key is made on first use, and is not in the database or its backups.
    fn cipher(&self) -> Result<XChaCha20Poly1305> {
        let path = self.home.join("secrets.key");
        if std::fs::metadata(&path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            let mut key = [0; 32];
            getrandom::fill(&mut key).map_err(Error::unavailable)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.home).map_err(io_error(&path))?;
            file.write_all(&key)
                .and_then(|()| file.as_file().sync_all())
                .map_err(io_error(&path))?;
            // If another has got there first, its key is the one.
            let _ = file.persist_noclobber(&path);
            std::fs::File::open(&self.home)
                .and_then(|folder| folder.sync_all())
                .map_err(io_error(&path))?;
        }
        let key = std::fs::read(&path).map_err(io_error(&path))?;
        XChaCha20Poly1305::new_from_slice(&key)
            .map_err(|_| Error::unavailable(format!("{} is damaged", path.display())))
    }
}
