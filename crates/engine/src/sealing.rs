//! Encrypts what the store must not hold in the clear.

use std::io::{ErrorKind, Write};

use baton_model::{Error, Result};
use baton_runner::io_error;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Config;

const FILE: &str = "secrets.key";
const NONCE: usize = 24;

pub(crate) struct Key(pub [u8; 32]);

impl Key {
    pub fn fingerprint(&self) -> String {
        crate::store::hash(format!("fingerprint {}", hex::encode(self.0)))
    }

    /// It opens only under the same `name`.
    pub fn seal(&self, name: &str, value: &impl Serialize) -> Result<String> {
        let (mut nonce, msg) =
            ([0; NONCE], &serde_json::to_vec(value).map_err(Error::unavailable)?);
        getrandom::fill(&mut nonce).map_err(Error::unavailable)?;
        let sealed = XChaCha20Poly1305::new(&self.0.into())
            .encrypt(&nonce.into(), Payload { msg, aad: name.as_bytes() });
        Ok(hex::encode([&nonce[..], &sealed.map_err(Error::unavailable)?].concat()))
    }

    /// The error is `Invalid` where this key is not the one.
    pub fn unseal<T: DeserializeOwned>(&self, name: &str, sealed: &str) -> Result<T> {
        let open = || {
            let bytes = hex::decode(sealed).ok()?;
            let (nonce, msg) = bytes.split_at_checked(NONCE)?;
            let cipher = XChaCha20Poly1305::new(&self.0.into());
            let value = cipher
                .decrypt(&XNonce::try_from(nonce).ok()?, Payload { msg, aad: name.as_bytes() });
            serde_json::from_slice(&value.ok()?).ok()
        };
        open().ok_or_else(|| {
            Error::invalid(format!("{name} was stored with another secrets.key; give it again"))
        })
    }
}

impl Config {
    pub(crate) fn seal(&self, name: &str, value: &impl Serialize) -> Result<String> {
        self.key()?.seal(name, value)
    }

    pub(crate) fn unseal<T: DeserializeOwned>(&self, name: &str, sealed: &str) -> Result<T> {
        self.key()?.unseal(name, sealed)
    }

    /// It is made on first use, and is not in the database or its backups.
    pub(crate) fn key(&self) -> Result<Key> {
        let path = self.home.join(FILE);
        if std::fs::metadata(&path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            let mut key = Key([0; 32]);
            getrandom::fill(&mut key.0).map_err(Error::unavailable)?;
            self.write_key(&key)?;
        }
        let key = std::fs::read(&path).map_err(io_error(&path))?;
        key.try_into()
            .map(Key)
            .map_err(|_| Error::unavailable(format!("{} is damaged", path.display())))
    }

    /// The old one is kept beside it, since it may open another database.
    pub(crate) fn replace_key(&self, key: &Key) -> Result<()> {
        let old = self.home.join(format!("{FILE}.{}", &self.key()?.fingerprint()[..8]));
        std::fs::rename(self.home.join(FILE), &old).map_err(io_error(&old))?;
        self.write_key(key)
    }

    fn write_key(&self, key: &Key) -> Result<()> {
        let path = self.home.join(FILE);
        let mut file = tempfile::NamedTempFile::new_in(&self.home).map_err(io_error(&path))?;
        file.write_all(&key.0).and_then(|()| file.as_file().sync_all()).map_err(io_error(&path))?;
        // If another has got there first, its key is the one.
        let _ = file.persist_noclobber(&path);
        std::fs::File::open(&self.home)
            .and_then(|folder| folder.sync_all())
            .map_err(io_error(&path))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_value_opens_only_whole_and_under_its_own_name(value in any::<String>(), cut in 0..80_usize) {
            let key = Key([7; 32]);
            let sealed = key.seal("a", &value).unwrap();
            prop_assert!(key.unseal::<String>("b", &sealed).is_err());
            prop_assert!(key.unseal::<String>("a", &sealed[..cut]).is_err());
            prop_assert_eq!(key.unseal("a", &sealed), Ok(value));
        }
    }
}
