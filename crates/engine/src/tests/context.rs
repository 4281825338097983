use baton_model::context::{Addition, ArchiveQuery, ContextUpdate, MAX_SIZE, size};
use baton_model::error::Code;
use futures::future::join_all;
use serde_json::json;

use super::{Fixture, take, task};

on_both_databases!(
    copies_of_the_file_written_at_once_all_hold,
    a_member_writes_only_its_own_section_and_no_secret,
    past_its_size_the_oldest_entries_are_archived_and_a_summary_is_asked_for,
);

fn adding(entries: &[(&str, &str)]) -> ContextUpdate {
    let addition = |&(field, value): &(&str, &str)| Addition {
        field: field.into(),
        value: value.into(),
        replace: false,
    };
    ContextUpdate { add: entries.iter().map(addition).collect(), ..Default::default() }
}

async fn copies_of_the_file_written_at_once_all_hold(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    let (ada, bo) = (it.member("ada").await, it.member("bo").await);
    ada.update_context(1, adding(&[("Open questions", "Which?"), ("summary", "Early days")]))
        .await
        .unwrap();
    let (mut hers, mut his) =
        (ada.context_file(1).await.unwrap(), bo.context_file(1).await.unwrap());
    hers["sections"]["ada"] = json!({ "findings": [{ "rows": 3 }], "draft": ["a", "b"] });
    hers["conclusions"] =
        json!({ "summary": "Hers", "decisions": ["This one"], "open_questions": [] });
    his["conclusions"]["summary"] = "His".into();
    his["message_log"] = json!([{ "from": "bo" }]);
    join_all(
        [(&ada, &hers), (&bo, &his), (&ada, &hers)]
            .map(async |(who, file)| who.write_context_file(1, None, file.clone()).await.unwrap()),
    )
    .await;

    let file = it.owner.context_file(1).await.unwrap();
    assert_eq!(
        file["conclusions"],
        json!({ "summary": "Hers\n\nHis", "decisions": ["This one"], "open_questions": [], "next_steps": [] })
    );
    assert_eq!(
        file["sections"]["ada"],
        json!({ "findings": [{ "rows": 3 }], "notes": "", "artifacts": [], "draft": ["a", "b"] })
    );
    assert_eq!(file["message_log"], json!([{ "from": "bo" }]));
    assert_eq!(bo.write_context_file(1, None, file.clone()).await.unwrap(), file);
}

async fn a_member_writes_only_its_own_section_and_no_secret(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    let (ada, bo) = (it.member("ada").await, it.member("bo").await);
    let before = ada
        .update_context(
            1,
            adding(&[
                ("findings", "Hers"),
                ("notes", "task-force-of-the-year and risk-based-prioritisation-matrix"),
            ]),
        )
        .await
        .unwrap();
    for findings in [json!(["Hers", "Forged"]), json!([])] {
        let mut file = bo.context_file(1).await.unwrap();
        (file["sections"]["ada"]["findings"], file["conclusions"]["summary"]) =
            (findings, "Mine".into());
        assert_eq!(bo.write_context_file(1, None, file).await.unwrap_err().code, Code::Forbidden);
    }
    let tail = "a1B2".repeat(12);
    for secret in ["sk-ant-", "ghp_", "AIza", "glpat-", "postgres://app:"]
        .map(|start| format!("Use\n{start}{tail}@db"))
    {
        let refusal = bo
            .update_context(1, adding(&[("notes", "Fine"), ("decisions", &secret)]))
            .await
            .unwrap_err();
        assert!(
            refusal.detail.contains("looks like") && !refusal.detail.contains(&tail),
            "{refusal}"
        );
    }
    assert_eq!(it.owner.context(1).await.unwrap(), before);
}

async fn past_its_size_the_oldest_entries_are_archived_and_a_summary_is_asked_for(it: Fixture) {
    it.owner.create_task(task("t")).await.unwrap();
    let ada = it.member("ada").await;
    ada.update_context(1, adding(&[("summary", "Kept")])).await.unwrap();
    for number in 0..55 {
        let context = ada
            .update_context(
                1,
                adding(&[("findings", &format!("Finding{number}: {}", "x".repeat(1000)))]),
            )
            .await
            .unwrap();
        assert!(context.entries.iter().map(size).sum::<usize>() <= MAX_SIZE);
    }
    let context = ada.context(1).await.unwrap();
    assert_eq!(
        (context.entries[0].item.text(), context.entries.len() as i64 + context.archived),
        ("Kept".into(), 56)
    );
    let found = ada
        .context_archive(1, ArchiveQuery { q: Some("FINDING7:".into()), before: None })
        .await
        .unwrap();
    assert!(found.iter().map(|entry| entry.id).eq([9]));
    let asked = take(&ada).await;
    assert!(asked.len() == 1 && asked[0].contains("baton context add summary"), "{asked:?}");
}
