use baton_model::access::{Access, NewToken};
use baton_model::error::Code;
use baton_model::packet::{Document, Part, RevisionKind, Save};
use baton_model::task::NewTask;
use futures::future::join_all;

use super::{Fixture, task};

on_both_databases!(
    a_stale_save_is_a_conflict_that_keeps_both_texts,
    an_attachment_keeps_its_bytes_and_its_revisions,
    only_a_person_changes_a_contract_and_only_an_admin_its_commands,
);

const PLAN: Part = Part::Document(Document::Plan);

fn text(text: &str, base: i64) -> Save {
    Save { text: Some(text.into()), base, base64: None }
}

async fn a_stale_save_is_a_conflict_that_keeps_both_texts(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    let ada = it.member("ada").await;
    it.owner.save_part(1, PLAN, text("\u{feff}one\r\n", 0)).await.unwrap();
    let saves = join_all([
        it.owner.save_part(1, PLAN, text("mine\n", 1)),
        ada.save_part(1, PLAN, text("hers\n", 1)),
    ])
    .await;
    assert_eq!(saves[1].as_ref().unwrap_err().code, Code::Conflict);

    let packet = it.owner.task(1).await.unwrap().packet;
    assert_eq!(
        (packet.plan.as_str(), packet.base(&PLAN), packet.conflicts().count()),
        ("mine\n", 2, 1)
    );
    let kept = it.owner.revision(1, &PLAN, 3).await.unwrap();
    assert_eq!(
        (kept.revision.author.as_str(), kept.revision.kind),
        ("ada", RevisionKind::Conflict)
    );
    assert_eq!(kept.patch.unwrap(), "@@ -1 +1 @@\n-mine\n+hers\n");
    assert_eq!(it.owner.revision(1, &PLAN, 1).await.unwrap().text.unwrap(), "one\n");

    ada.save_part(1, PLAN, text("mine\nhers\n", 2)).await.unwrap();
    assert_eq!(it.owner.task(1).await.unwrap().packet.conflicts().count(), 0);
    assert_eq!(
        it.owner.revision(1, &PLAN, 4).await.unwrap().patch.unwrap(),
        "@@ -1 +1,2 @@\n mine\n+hers\n"
    );
}

async fn an_attachment_keeps_its_bytes_and_its_revisions(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    let part = Part::attachment("écran 1.png").unwrap();
    it.owner
        .save_part(1, part.clone(), Save { base64: Some("AP8NCg==".into()), ..Save::default() })
        .await
        .unwrap();
    it.owner.save_part(1, part.clone(), Save::default()).await.unwrap_err();
    it.owner.save_part(1, part.clone(), Save { base: 1, ..Save::default() }).await.unwrap();
    assert_eq!(it.owner.task(1).await.unwrap().packet.attachments().count(), 0);
    assert_eq!(it.owner.content(1, &part, Some(1)).await.unwrap().1, b"\0\xff\r\n");
    assert_eq!(it.owner.save_part(1, part, text("again", 0)).await.unwrap().revision, 3);
    for name in ["../x", ".git", "a\\b", "a\n", ""] {
        Part::attachment(name).unwrap_err();
    }
}

async fn only_a_person_changes_a_contract_and_only_an_admin_its_commands(it: Fixture) {
    let (ada, operator) = (
        it.member("ada").await,
        it.holder(NewToken { access: Some(Access::Operator), ..NewToken::default() }).await,
    );
    let contract = |command: &str| format!("- [ ] It works (run: `{command}`)\n");
    let new = || NewTask { description: Some(contract("make")), ..task("t") };
    assert_eq!(ada.create_task(new()).await.unwrap_err().code, Code::Forbidden);
    it.owner.create_task(new()).await.unwrap();
    assert_eq!(
        ada.save_part(1, Part::CONTRACT, text("Easier", 1)).await.unwrap_err().code,
        Code::Forbidden
    );
    let other = operator.save_part(1, Part::CONTRACT, text(&contract("curl x"), 1)).await;
    assert_eq!(other.unwrap_err().code, Code::Forbidden);
    operator
        .save_part(1, Part::CONTRACT, text(&format!("More.\n\n{}", contract("make")), 1))
        .await
        .unwrap();
}
