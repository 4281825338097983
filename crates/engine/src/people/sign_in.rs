//! The ways into a browser's session: a link, an invitation, a password, and a provider's word.

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use baton_model::access::{Access, Caller, Person, Rights};
use baton_model::account::{Account, PasswordChange, SignIn, account_name, check_password};
use baton_model::error::Code;
use baton_model::project::DAY;
use baton_model::{Error, Millis, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Credential, new_secret, token_for};
use crate::Engine;
use crate::store::{Atomic, Db, Voucher};

const LINK_LIFE: Millis = 60 * 60 * 1000;
const SESSION_DAYS: i64 = 30;
/// After so many wrong passwords, each doubles the wait, from a second up to the longest.
const FREE_TRIES: i64 = 5;
const LONGEST_WAIT: Millis = 15 * 60 * 1000;

/// A hash takes 19 MiB and a core, so few are made at once, and few wait.
static HASHING: Semaphore = Semaphore::const_new(2);
static QUEUE: Semaphore = Semaphore::const_new(64);

pub enum Welcome {
    SignedIn(Credential),
    /// That account has a password to choose.
    Invited(String),
    Nobody,
}

fn place_in_queue() -> Result<SemaphorePermit<'static>> {
    let busy =
        |_| Error::new(Code::TooMany, "too many are signing in just now; try again in a moment");
    QUEUE.try_acquire().map_err(busy)
}

async fn hashing<T: Send + 'static>(
    place: SemaphorePermit<'static>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let turn = (place, HASHING.acquire().await);
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::unavailable)
}

async fn hash_of(password: String) -> Result<String> {
    check_password(&password)?;
    let hash =
        hashing(place_in_queue()?, move || Argon2::default().hash_password(password.as_bytes()))
            .await?;
    hash.map(|it| it.to_string()).map_err(Error::unavailable)
}

fn holder_of(name: &str) -> Person {
    Person { account: Some(name.to_owned()), rights: Rights::ALL, ..Person::default() }
}

impl Engine {
    /// A code that signs one browser in as the caller.
    pub async fn create_sign_in_code(&self, caller: &Caller) -> Result<String> {
        caller.require(Access::Admin, "create sign-in links")?;
        let voucher = Voucher::SignIn(caller.require_person("sign in")?.clone());
        let code = new_secret()?;
        self.0
            .store
            .write_directly()
            .await?
            .add_code(&code, &voucher, self.now() + LINK_LIFE)
            .await
            .map(|()| code)
    }

    /// Whether a form for them is worth showing.
    pub async fn has_passwords(&self) -> Result<bool> {
        self.0.store.read().await?.has_passwords().await
    }

    /// An invitation lasts until its password is chosen, since chat programs open links too.
    pub async fn open_link(&self, code: &str) -> Result<Welcome> {
        let mut db = self.0.store.atomic().await?;
        Ok(match db.voucher(code, self.now()).await? {
            Some(Voucher::SignIn(person)) => {
                db.delete_code(code).await?;
                Welcome::SignedIn(self.begin_session(db, person, "with a link").await?)
            }
            Some(Voucher::Invitation(name)) => Welcome::Invited(name),
            None => Welcome::Nobody,
        })
    }

    pub async fn accept_invitation(&self, code: &str, password: String) -> Result<Credential> {
        let invited = async |db: &mut Db| match db.voucher(code, self.now()).await? {
            Some(Voucher::Invitation(name)) if let Some(account) = db.account(&name).await? => {
                Ok(account)
            }
            _ => Err(Error::unauthenticated(
                "this invitation has been used, or is over a week old; ask for another",
            )),
        };
        invited(&mut self.0.store.read().await?).await?;
        let (hash, mut db) = (hash_of(password).await?, self.0.store.atomic().await?);
        let account = invited(&mut db).await?;
        change_way_in(&mut db, &account, Some(&hash), None).await?;
        self.begin_session(db, holder_of(&account.name), "by invitation").await
    }

    pub async fn sign_in(&self, name: &str, password: String) -> Result<Credential> {
        let (name, hash) = self.verify(name, password).await?;
        let mut db = self.begin_if_unchanged(&name, &hash).await?;
        db.forget_tries(&name).await?;
        self.begin_session(db, holder_of(&name), "with a password").await
    }

    /// The account's other sessions end, and its tokens stay.
    pub async fn change_password(
        &self,
        caller: &Caller,
        own: Option<&Credential>,
        change: PasswordChange,
    ) -> Result<()> {
        caller.require_person("change a password")?;
        let name = caller.account().ok_or_else(|| {
            Error::invalid("the owner has no password, and signs in with `baton open`")
        })?;
        check_password(&change.new)?;
        let is_wrong = |it: Error| {
            if it == wrong() { Error::invalid("the old password is wrong") } else { it }
        };
        let (_, old) = self.verify(name, change.old).await.map_err(is_wrong)?;
        let new = hash_of(change.new).await?;
        let mut db = self.begin_if_unchanged(name, &old).await.map_err(is_wrong)?;
        db.set_way_in(name, Some(&new), None).await?;
        for (hash, token) in db.tokens(self.now()).await? {
            let is_session = token.holder.person().is_some_and(|it| it.is_signed_in);
            if is_session
                && token.holder.account() == Some(name)
                && own.is_none_or(|it| it.0 != hash)
            {
                db.delete_token(&hash).await?;
            }
        }
        self.commit_rights(db, caller, None, "changed their password".to_owned()).await
    }

    /// `subject` names the provider too. The first time, the account is found by a proven address.
    pub async fn sign_in_as_subject(
        &self,
        subject: &str,
        proven_email: Option<&str>,
    ) -> Result<Credential> {
        let mut db = self.0.store.atomic().await?;
        let name = match db.account_of_subject(subject).await? {
            Some(account) => account.name,
            None => {
                let email = proven_email.ok_or_else(|| {
                    Error::forbidden("the provider gave no email address that it has verified")
                })?;
                let account = db
                    .account(&account_name(email)?)
                    .await?
                    .filter(|it| it.signs_in != SignIn::Provider);
                let account = account.ok_or_else(|| {
                    Error::forbidden(format!(
                        "there is no account for {email}; ask an admin for one"
                    ))
                })?;
                change_way_in(&mut db, &account, None, Some(subject)).await?;
                account.name
            }
        };
        self.begin_session(db, holder_of(&name), "by single sign-on").await
    }

    /// Returns the account's name, and the hash that matched. It takes as long where there is none.
    async fn verify(&self, name: &str, password: String) -> Result<(String, String)> {
        let name = account_name(name).map_err(|_| wrong())?;
        check_password(&password).map_err(|_| wrong())?;
        let place = place_in_queue()?;
        let (now, mut db) = (self.now(), self.0.store.atomic().await?);
        self.sweep_credentials(&mut db).await?;
        // Counted beforehand, or many guesses at once would all be let through.
        let (tries, last) = db.sign_in_tries(&name).await?;
        let wait = if tries < FREE_TRIES {
            0
        } else {
            LONGEST_WAIT.min(1000 << (tries - FREE_TRIES).min(20))
        };
        if let left @ 1.. = (last + wait - now).min(wait) {
            let seconds = baton_model::text::count((left as u32).div_ceil(1000), "second");
            return Err(Error::new(
                Code::TooMany,
                format!("too many wrong passwords; try again in {seconds}"),
            ));
        }
        db.count_try(&name, now).await?;
        let hash = db.account_with_password(&name).await?.map(|it| it.1);
        if tries + 1 == FREE_TRIES && hash.is_some() {
            db.add_deed(
                now,
                &name,
                None,
                format!("was tried with {FREE_TRIES} passwords in a row"),
            )?;
        }
        db.commit(None).await?;
        let check = move || match hash {
            Some(hash) => Argon2::default()
                .verify_password(password.as_bytes(), hash.as_str())
                .ok()
                .map(|()| hash),
            None => Argon2::default().hash_password(password.as_bytes()).ok().and(None),
        };
        Ok((name, hashing(place, check).await?.ok_or_else(wrong)?))
    }

    /// Hashing takes a while, in which the account may have been reset or removed.
    async fn begin_if_unchanged(&self, name: &str, hash: &str) -> Result<Atomic> {
        let mut db = self.0.store.atomic().await?;
        match db.account_with_password(name).await?.is_some_and(|it| it.1 == hash) {
            true => Ok(db),
            false => Err(wrong()),
        }
    }

    async fn begin_session(&self, mut db: Atomic, person: Person, how: &str) -> Result<Credential> {
        let (holder, now) = (Caller::Person(Person { is_signed_in: true, ..person }), self.now());
        let (hash, mut token) = token_for(&new_secret()?, holder, now);
        token.expires_at = Some(now + SESSION_DAYS * DAY);
        self.sweep_credentials(&mut db).await?;
        db.add_token(&hash, None, &token, false).await?;
        self.commit_rights(db, &token.holder, None, format!("signed in {how}"))
            .await
            .map(|()| Credential(hash))
    }
}

/// Whoever had the account before is put out.
async fn change_way_in(
    db: &mut Db,
    account: &Account,
    password: Option<&str>,
    subject: Option<&str>,
) -> Result<()> {
    let signs_in = if subject.is_some() { SignIn::Provider } else { SignIn::Password };
    db.save_account(&Account { signs_in, ..account.clone() }).await?;
    db.set_way_in(&account.name, password, subject).await?;
    db.delete_tokens_of(&account.name).await
}

fn wrong() -> Error {
    Error::unauthenticated("that name and password do not match")
}
