use std::sync::atomic::Ordering;
use std::time::Duration;

use baton_model::access::{Access, Caller, NewToken, Rights};
use baton_model::account::{Grant, PasswordChange};
use baton_model::audit::DeedFilter;
use baton_model::error::Code;
use baton_model::project::DAY;
use tokio::time::timeout;

use super::{Fixture, project, task};
use crate::{Credential, Welcome};

on_both_databases!(
    a_sign_in_code_works_once_and_expires,
    a_session_expires,
    a_member_is_kept_to_its_project,
    an_invitation_sets_a_password_once_and_guesses_are_slowed,
    a_token_has_an_end_a_last_use_and_never_more_than_its_account,
    an_accounts_tokens_are_counted_whatever_their_project,
    a_provider_takes_an_account_over_from_whoever_had_its_password,
    an_admin_of_one_project_reaches_no_further,
    the_audit_log_names_who_did_it_and_keeps_formulas_out,
    a_password_that_was_replaced_meanwhile_changes_nothing,
);

const HOUR: i64 = 60 * 60 * 1000;
const PASSWORD: &str = "a long enough password";

impl Fixture {
    fn wait(&self, millis: i64) {
        self.time.fetch_add(millis, Ordering::SeqCst);
    }

    /// Returns the invitation's code, if there is one.
    async fn grant(&self, name: &str, access: Option<Access>, project: Option<&str>) -> String {
        let grant = Grant { name: name.into(), access, project: project.map(String::from) };
        let url = self.engine.grant(&Caller::OWNER, grant).await.unwrap().url.unwrap_or_default();
        url.rsplit('=').next().unwrap().to_owned()
    }

    async fn person(
        &self,
        name: &str,
        access: Access,
        project: Option<&str>,
    ) -> (Credential, Caller) {
        let code = self.grant(name, Some(access), project).await;
        let session = self.engine.accept_invitation(&code, PASSWORD.into()).await.unwrap();
        let caller = self.engine.authenticate(&session).await.unwrap().caller.clone();
        (session, caller)
    }

    async fn is_valid(&self, credential: &Credential) -> bool {
        self.engine.authenticate(credential).await.is_ok()
    }
}

async fn a_sign_in_code_works_once_and_expires(it: Fixture) {
    let code = async || it.engine.create_sign_in_code(&Caller::OWNER).await.unwrap();
    let works =
        async |code: &str| matches!(it.engine.open_link(code).await, Ok(Welcome::SignedIn(_)));
    let (used, kept) = (code().await, code().await);
    assert_eq!([works(&used).await, works(&used).await], [true, false]);
    assert!(!it.is_valid(&Credential::of(&kept)).await);
    it.wait(HOUR);
    assert!(!works(&kept).await);
}

async fn a_session_expires(it: Fixture) {
    let expiry = it.engine.now() + HOUR;
    it.engine.save_session("id", "data", expiry).await.unwrap();
    assert_eq!(it.engine.session("id").await, Ok(Some(("data".into(), expiry))));
    it.time.fetch_add(HOUR, Ordering::SeqCst);
    assert_eq!(it.engine.session("id").await, Ok(None));
}

async fn a_member_is_kept_to_its_project(it: Fixture) {
    project(&it.engine, "other").await;
    let member = it.member("a").await.caller;
    let refusal = it.engine.scope(&member, "other").await.err();
    assert_eq!(refusal.map(|error| error.code), Some(Code::Forbidden));
    assert_eq!(it.engine.projects(&member).await.unwrap().len(), 1);
}

async fn an_invitation_sets_a_password_once_and_guesses_are_slowed(it: Fixture) {
    let (code, engine) =
        (it.grant(" Ops@Example.com ", Some(Access::Viewer), None).await, &it.engine);
    assert!(
        matches!(engine.open_link(&code).await, Ok(Welcome::Invited(name)) if name == "ops@example.com")
    );
    assert_eq!(
        engine.accept_invitation(&code, "short".into()).await.unwrap_err().code,
        Code::Invalid
    );
    let first = engine.accept_invitation(&code, PASSWORD.into()).await.unwrap();
    assert!(engine.accept_invitation(&code, PASSWORD.into()).await.is_err());

    // The answers are the same where there is no such account.
    for name in ["OPS@example.com", "nobody"] {
        let guesses = (0..8).map(|_| engine.sign_in(name, "not the password".into()));
        let refusals =
            futures::future::join_all(guesses).await.into_iter().map(|it| it.unwrap_err().code);
        assert_eq!(refusals.filter(|&it| it == Code::TooMany).count(), 3);
        assert_eq!(engine.sign_in(name, PASSWORD.into()).await.unwrap_err().code, Code::TooMany);
    }
    it.wait(1000);
    let second = engine.sign_in("ops@example.com", PASSWORD.into()).await.unwrap();

    let caller = engine.authenticate(&second).await.unwrap().caller.clone();
    let change =
        |old: &str| PasswordChange { old: old.into(), new: "another long password".into() };
    assert!(
        engine.change_password(&caller, Some(&second), change("not the password")).await.is_err()
    );
    engine.change_password(&caller, Some(&second), change(PASSWORD)).await.unwrap();
    assert_eq!([it.is_valid(&first).await, it.is_valid(&second).await], [false, true]);

    let late = it.grant("late", Some(Access::Viewer), None).await;
    it.wait(7 * DAY);
    assert!(engine.accept_invitation(&late, PASSWORD.into()).await.is_err());
}

async fn a_token_has_an_end_a_last_use_and_never_more_than_its_account(it: Fixture) {
    let ((_, ops), engine) = (it.person("ops", Access::Operator, None).await, &it.engine);
    let asking = |access| NewToken { access: Some(access), days: Some(2), ..NewToken::default() };
    assert_eq!(
        engine.create_token(&ops, asking(Access::Admin)).await.unwrap_err().code,
        Code::Forbidden
    );
    let token = Credential::of(&engine.create_token(&ops, asking(Access::Operator)).await.unwrap());
    let last_use = async || {
        engine
            .tokens(&ops)
            .await
            .unwrap()
            .into_iter()
            .find(|it| it.id == token.id())
            .unwrap()
            .used_at
    };
    assert_eq!(last_use().await, None);
    let pass = engine.authenticate(&token).await.unwrap();
    while last_use().await != Some(engine.now()) {
        tokio::task::yield_now().await;
    }
    assert!(engine.create_token(&pass.caller, asking(Access::Viewer)).await.is_err());

    assert!(timeout(Duration::from_millis(50), engine.lapse(&pass)).await.is_err());
    let (lapse, _) = tokio::join!(engine.lapse(&pass), it.grant("ops", Some(Access::Viewer), None));
    assert_eq!(lapse.code, Code::Forbidden);
    let rights = engine.authenticate(&token).await.unwrap().caller.person().unwrap().rights.clone();
    assert_eq!(rights, Rights::of(Access::Viewer, None));
    it.wait(2 * DAY);
    assert_eq!(engine.authenticate(&token).await.unwrap_err().detail, "the token has expired");
}

async fn an_accounts_tokens_are_counted_whatever_their_project(it: Fixture) {
    let (_, ops) = it.person("ops", Access::Operator, None).await;
    let (access, project) = (Some(Access::Viewer), Some("main".to_owned()));
    let another = async || {
        let request = NewToken { access, project: project.clone(), ..NewToken::default() };
        it.engine.create_token(&ops, request).await
    };
    // Its session is the first.
    for _ in 1..499 {
        another().await.unwrap();
    }
    let (one, other) = tokio::join!(another(), another());
    assert_ne!(one.is_ok(), other.is_ok());
    assert_eq!(another().await.unwrap_err().detail, "an account has at most 500 tokens");
}

async fn a_provider_takes_an_account_over_from_whoever_had_its_password(it: Fixture) {
    let ((session, _), engine) =
        (it.person("ops@example.com", Access::Viewer, None).await, &it.engine);
    for email in [None, Some("other@example.com")] {
        assert_eq!(
            engine.sign_in_as_subject("idp 1", email).await.unwrap_err().code,
            Code::Forbidden
        );
    }
    engine.sign_in_as_subject("idp 1", Some("Ops@example.com")).await.unwrap();
    assert!(!it.is_valid(&session).await);
    assert!(engine.sign_in("ops@example.com", PASSWORD.into()).await.is_err());
    // An address can pass to someone else, and a person can change theirs.
    assert!(engine.sign_in_as_subject("idp 2", Some("ops@example.com")).await.is_err());
    let again = engine.sign_in_as_subject("idp 1", None).await.unwrap();
    engine.remove_account(&Caller::OWNER, "ops@example.com").await.unwrap();
    it.grant("ops@example.com", Some(Access::Admin), None).await;
    assert!(!it.is_valid(&again).await);
}

async fn an_admin_of_one_project_reaches_no_further(it: Fixture) {
    project(&it.engine, "other").await.create_task(task("Elsewhere")).await.unwrap();
    it.grant("stranger", Some(Access::Viewer), Some("other")).await;
    let ((_, lead), engine) = (it.person("lead", Access::Admin, Some("main")).await, &it.engine);
    let grant = |project: Option<&str>| Grant {
        name: "new".into(),
        access: Some(Access::Admin),
        project: project.map(String::from),
    };
    for project in [None, Some("other")] {
        assert!(engine.grant(&lead, grant(project)).await.is_err());
    }
    assert!(engine.grant(&lead, grant(Some("main"))).await.is_err());
    it.grant("new", Some(Access::Viewer), Some("other")).await;
    assert!(engine.grant(&lead, grant(Some("main"))).await.unwrap().url.is_none());
    assert!(engine.invite_again(&lead, "new").await.is_err());
    assert_eq!(
        Vec::from_iter(engine.accounts(&lead).await.unwrap().into_iter().map(|it| it.name)),
        ["lead", "new"]
    );
    assert_eq!(engine.projects(&lead).await.unwrap().len(), 1);
    assert_eq!(engine.search(&lead, "elsewhere", None).await.unwrap(), []);
    assert_eq!(engine.search(&Caller::OWNER, "elsewhere", None).await.unwrap().len(), 1);

    engine.stop_all(&lead, true).await.unwrap();
    let stopped = engine
        .projects(&Caller::OWNER)
        .await
        .unwrap()
        .into_iter()
        .map(|it| it.project.settings.stopped);
    assert_eq!(Vec::from_iter(stopped), [true, false]);
}

async fn the_audit_log_names_who_did_it_and_keeps_formulas_out(it: Fixture) {
    let ((_, ops), engine) = (it.person("ops", Access::Operator, None).await, &it.engine);
    let scope = engine.scope(&ops, "main").await.unwrap();
    scope.create_task(task("One")).await.unwrap();
    assert!(scope.create_task(task("")).await.is_err());
    it.member("agent").await.create_task(task("Not a person's")).await.unwrap();
    engine.audit(&ops, None, "=1+1").await.unwrap();

    let mut filter = DeedFilter { who: Some("ops".into()), ..DeedFilter::default() };
    let table = engine.deeds_as_csv(&Caller::OWNER, &mut filter, true).await.unwrap();
    let expected = "time,who,project,what\nT,ops,,'=1+1\nT,ops,main,created task 1: One\nT,ops,,signed in by invitation\n";
    assert_eq!(String::from_utf8(table).unwrap(), expected.replace('T', "2027-01-15T08:00:00Z"));
    assert!(engine.deeds_as_csv(&Caller::OWNER, &mut filter, false).await.unwrap().is_empty());
}

async fn a_password_that_was_replaced_meanwhile_changes_nothing(it: Fixture) {
    let (_, ops) = it.person("ops", Access::Operator, None).await;
    let change = |new: &str| {
        it.engine.change_password(
            &ops,
            None,
            PasswordChange { old: PASSWORD.into(), new: new.into() },
        )
    };
    let (one, other) = tokio::join!(change("one long password"), change("another long password"));
    assert_ne!(one.is_ok(), other.is_ok());
}
