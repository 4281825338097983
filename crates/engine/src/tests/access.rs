use std::sync::atomic::Ordering;

use baton_model::access::Caller;
use baton_model::error::Code;

use super::{Fixture, project};

on_both_databases!(
    a_sign_in_code_works_once_and_expires,
    a_session_expires,
    a_member_is_kept_to_its_project,
);

const HOUR: i64 = 60 * 60 * 1000;

async fn a_sign_in_code_works_once_and_expires(it: Fixture) {
    let code = async || it.engine.create_sign_in_code(&Caller::OWNER).await.unwrap();
    let (used, kept) = (code().await, code().await);
    assert_eq!(it.engine.redeem_sign_in_code(&used).await, Ok(Some(Caller::OWNER)));
    assert_eq!(it.engine.redeem_sign_in_code(&used).await, Ok(None));
    assert_eq!(it.engine.authenticate(&kept).await.unwrap_err().code, Code::Unauthenticated);
    it.time.fetch_add(HOUR, Ordering::SeqCst);
    assert_eq!(it.engine.redeem_sign_in_code(&kept).await, Ok(None));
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
