use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use baton_model::Result;
use baton_model::board::{TaskEdit, TaskFilter};
use baton_model::import::{Import, Imported, Upload};
use baton_model::packet::{Document, Part, Save};
use baton_model::task::{NewTask, Status};
use serde_json::{Value, json};

use super::{Fixture, edit, project, task};
use crate::Scope;
use crate::import::{File, Found};
use crate::runs::planning::Gift;

on_both_databases!(
    beads_goes_out_as_it_came_in_but_for_what_changed,
    an_export_comes_into_an_empty_project_whole,
    importing_again_takes_the_files_changes_and_keeps_ours,
    a_file_as_people_save_it_reads_like_a_clean_one,
    an_error_names_its_line_and_brings_in_nothing,
    a_table_changes_only_what_it_has_columns_for_and_only_its_own_rows,
    another_trackers_table_keeps_its_links,
    an_older_file_undoes_nothing_and_text_is_never_spliced_in_mid_line,
    packets_roles_and_a_shared_context_come_in,
    an_import_keeps_more_comments_than_can_be_written,
    a_previews_environment_does_not_pass_to_a_later_task,
);

const BEADS: &str = r#"{"id":"xasm++-a1","title":"Parser","description":"Read it.","acceptance_criteria":"- It parses","design":"By hand","notes":"Begun","status":"closed","priority":1,"issue_type":"feature","created_at":"2026-01-11T18:14:20.034175-08:00","updated_at":"2026-01-12T10:00:00Z","close_reason":"Merged","labels":["core"],"metadata":{"Team":7},"comments":[{"id":15,"issue_id":"xasm++-a1","author":"crew/one","text":"Looks fine","created_at":"2026-01-12T02:16:51Z"}]}
{"id":"xasm++-b2","title":"Linker","status":"open","priority":2,"issue_type":"epic","created_at":"2026-01-11T00:00:00Z","dependencies":[{"issue_id":"xasm++-b2","depends_on_id":"xasm++-b2.1","type":"blocks"},{"issue_id":"xasm++-b2","depends_on_id":"xasm++-a1","type":"related"}]}
{"id":"xasm++-b2.1","title":"Symbols","status":"open","priority":0,"created_at":"2026-01-11T00:00:00Z","dependencies":[{"issue_id":"xasm++-b2.1","depends_on_id":"xasm++-b2","type":"parent-child"},{"issue_id":"xasm++-b2.1","depends_on_id":"xasm++-a1","type":"blocks"},{"issue_id":"xasm++-b2.1","depends_on_id":"xasm++-x9","type":"blocks"},{"issue_id":"xasm++-b2.1","depends_on_id":"other-1","type":"blocks"}]}
{"id":"xasm++-x9","title":"Gone","status":"tombstone","priority":2,"created_at":"2026-01-11T00:00:00Z"}
{"_type":"memory","key":"style","value":"Tabs"}
"#;

const TABLE: &str = "ID,Title,Priority,Labels,Depends on,Due\n1,\"Café, open\",High,\"a,b\",,Friday\n2,Second,3,,1,\n3,Third,P0,,\"1,2\",\n";

async fn import(scope: &Scope, files: &[(&str, &[u8])], preview: bool) -> Result<Imported> {
    let upload = |&(name, bytes): &(&str, &[u8])| Upload {
        name: name.into(),
        base64: BASE64_STANDARD.encode(bytes),
    };
    scope
        .import(Import { files: files.iter().map(upload).collect(), preview, ..Default::default() })
        .await
}

async fn beads(scope: &Scope, lines: &str) -> Imported {
    import(scope, &[("issues.jsonl", lines.as_bytes())], false).await.unwrap()
}

/// All that a person sees of each task.
async fn contents(scope: &Scope) -> Vec<Value> {
    let mut all = Vec::new();
    for task in scope.tasks(TaskFilter::default()).await.unwrap() {
        let mut detail = scope.task(task.id).await.unwrap();
        detail.packet.revisions.clear();
        all.push(json!([
            task.id,
            task.title,
            task.status,
            task.priority,
            task.labels,
            task.depends_on,
            task.parent,
            task.assignee,
            task.reason,
            task.result,
            task.created_at,
            detail.packet,
            detail.comments
        ]));
    }
    all
}

async fn beads_goes_out_as_it_came_in_but_for_what_changed(it: Fixture) {
    let preview = import(&it.owner, &[("issues.jsonl", BEADS.as_bytes())], true).await.unwrap();
    assert_eq!((preview.tasks, it.owner.last_seq()), (4, 0));
    assert_eq!(beads(&it.owner, BEADS).await, preview);
    assert_eq!(preview.notes, ["issues.jsonl:3: other-1 is not here, so nothing waits for it"]);
    assert_eq!(it.owner.export().await.unwrap(), BEADS);
    assert_eq!(beads(&it.owner, BEADS).await.changes(), [""; 0]);

    let parser = it.owner.task(it.owner.task_id(&"XASM++-a1".into()).await.unwrap()).await.unwrap();
    assert_eq!((parser.task.status, parser.task.created_at), (Status::Done, 1_768_184_060_034));
    assert_eq!(parser.packet.contract, "Read it.\n\n## Acceptance criteria\n\n- It parses");
    let tasks = it.owner.tasks(TaskFilter::default()).await.unwrap();
    assert!(tasks.iter().map(|it| it.status).eq([
        Status::Done,
        Status::Blocked,
        Status::Open,
        Status::Canceled
    ]));

    let change =
        TaskEdit { remove_dependencies: vec![1.into()], status: Some(Status::Done), ..edit(3) };
    it.owner.edit_tasks(change).await.unwrap();
    let exported = it.owner.export().await.unwrap();
    let changed: Vec<&str> = exported.lines().filter(|line| !BEADS.contains(line)).collect();
    let [symbols] = changed[..] else { panic!("{changed:?}") };
    let symbols: Value = serde_json::from_str(symbols).unwrap();
    let links = symbols["dependencies"].as_array().unwrap().iter().map(|it| &it["depends_on_id"]);
    assert_eq!(
        json!([symbols["status"], links.collect::<Vec<_>>()]),
        json!(["closed", ["xasm++-b2", "xasm++-x9", "other-1"]])
    );
}

async fn an_export_comes_into_an_empty_project_whole(it: Fixture) {
    let ada = it.member("ada").await;
    let labels = vec!["api".into(), "très urgent".into()];
    it.owner
        .create_task(NewTask {
            labels,
            priority: Some(0),
            description: Some("Do\n\"it\"\n".into()),
            ..task("One")
        })
        .await
        .unwrap();
    it.owner
        .create_task(NewTask {
            depends_on: vec![1.into()],
            assignee: Some("ada".into()),
            ..task("Two")
        })
        .await
        .unwrap();
    it.owner.create_task(NewTask { parent: Some(2.into()), ..task("Three") }).await.unwrap();
    it.owner.create_task(task("Four")).await.unwrap();
    it.owner.fail_task(4, "No access".into()).await.unwrap();
    ada.comment(1, "A comment").await.unwrap();
    ada.append_work_log(1, "An entry").await.unwrap();
    for document in [Document::Plan, Document::Review, Document::Acceptance] {
        let save = Save { text: Some(document.title().into()), ..Save::default() };
        it.owner.save_part(1, Part::Document(document), save).await.unwrap();
    }

    let (exported, before, other) = (
        it.owner.export().await.unwrap(),
        contents(&it.owner).await,
        project(&it.engine, "other").await,
    );
    import(&other, &[("backup", exported.as_bytes())], false).await.unwrap();
    assert_eq!(contents(&other).await, before);
    assert_eq!(other.export().await.unwrap(), exported);
    assert_eq!(beads(&it.owner, &exported).await.changes(), [""; 0]);
    assert_eq!(contents(&it.owner).await, before);
}

async fn importing_again_takes_the_files_changes_and_keeps_ours(it: Fixture) {
    let issue = |title, priority, design, labels: &[&str], status| {
        json!({ "id": "a-1", "title": title, "priority": priority, "design": design, "labels": labels, "status": status }).to_string()
            + r#"{"id":"a-2","title":"Next","dependencies":[{"depends_on_id":"a-1"}]}"#
    };
    beads(&it.owner, &issue("Old", 2, "First", &["x"], "open")).await;
    it.owner
        .edit_tasks(TaskEdit {
            title: Some("Ours".into()),
            add_labels: vec!["ours".into()],
            ..edit(1)
        })
        .await
        .unwrap();
    let plan = Part::Document(Document::Plan);
    it.owner
        .save_part(1, plan.clone(), Save { text: Some("Our plan".into()), base: 1, base64: None })
        .await
        .unwrap();

    let report = beads(&it.owner, &issue("Theirs", 0, "Their plan", &["y"], "closed")).await;
    assert_eq!((report.tasks, report.updated, report.notes.len()), (0, 1, 2));
    let detail = it.owner.task(1).await.unwrap();
    assert_eq!(
        json!([detail.task.title, detail.task.priority, detail.task.labels, detail.packet.plan]),
        json!(["Ours", 0, ["ours", "y"], "Our plan"])
    );
    assert_eq!(it.owner.revision(1, &plan, 3).await.unwrap().text.unwrap(), "Their plan");
    assert_eq!(it.owner.task(2).await.unwrap().task.status, Status::Open);
}

async fn a_file_as_people_save_it_reads_like_a_clean_one(it: Fixture) {
    let utf16: Vec<u8> =
        format!("\u{feff}{TABLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let common = |text: &str| {
        [
            text.to_owned(),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\n\n"),
        ]
        .map(String::into_bytes)
    };
    let tables = [
        TABLE.replace("ID,Title,Priority,Labels,Depends on", " id , TITLE,priority,Tags,depends_on").replace("High", "HIGH"),
        format!("Our backlog,,\n,,\n{TABLE},,,,,\n"),
        "ID;Title;Priority;Labels;Depends on;Due\n1.0;Café, open;1;a|b;;Friday\n2;Second;low;;Café, open\n3;Third;0;;#1 2".to_owned(),
    ];
    let lines = BEADS
        .replace("\"title\"", "\"Title\"")
        .replace("\"open\"", "\"OPEN\"")
        .replace("parent-child", "Parent-Child");
    for (name, forms) in [
        ("tasks.CSV", [&common(TABLE)[..], &tables.map(String::into_bytes), &[utf16]].concat()),
        ("issues.jsonl", [&common(BEADS)[..], &[lines.into_bytes()]].concat()),
    ] {
        let mut results = Vec::new();
        for (number, bytes) in forms.iter().enumerate() {
            let scope = project(&it.engine, &format!("{name} {number}")).await;
            import(&scope, &[(name, bytes)], false).await.unwrap();
            assert_eq!(
                import(&scope, &[(name, &forms[0])], false).await.unwrap().changes(),
                [""; 0],
                "{name} {number}"
            );
            results.push(contents(&scope).await);
            assert_eq!(results[number], results[0], "{name} {number}");
        }
        if name == "tasks.CSV" {
            let [first, _, third] = &results[0][..] else { panic!("{results:?}") };
            assert_eq!(
                json!([first[1], first[3], first[4], first[11]["contract"], third[5]]),
                json!(["Café, open", 1, ["a", "b"], "Due: Friday", [1, 2]])
            );
        }
    }
}

async fn an_error_names_its_line_and_brings_in_nothing(it: Fixture) {
    let role = ("agents/fine.md", &b"---\nname: fine\n---\nHelp."[..]);
    for (name, text, expected) in [
        ("a.csv", TABLE.replace("P0", "soon").into_bytes(), "a.csv:4: 'soon' is not a priority"),
        (
            "a.csv",
            TABLE.replace("\n2,Second,3,,1", "\n\n\n2,Second,3,,9").into_bytes(),
            "a.csv:5: no task is named '9'",
        ),
        (
            "a.csv",
            TABLE.replace(",,Friday", ",3,").into_bytes(),
            "a.csv:2: these tasks would wait for each other in a cycle: 1 → 3 → 1",
        ),
        (
            "a.csv",
            TABLE.replace("\"1,2\"", "\"1,2").into_bytes(),
            "a.csv:4: a quote in this row is never closed",
        ),
        (
            "a.csv",
            TABLE.replace("\"Café, open\"", "Café, open").into_bytes(),
            "a.csv:2: this row has 7 cells",
        ),
        (
            "a.csv",
            TABLE.replace("\n3,", "\n2,").into_bytes(),
            "a.csv:4: the id '2' is already at a.csv:3",
        ),
        ("a.csv", b"title\nok\ncaf\xe9\n".to_vec(), "a.csv:3: this is not UTF-8"),
        (
            "a.jsonl",
            BEADS.replace("\"Gone\",", "\"Gone\"").into_bytes(),
            "a.jsonl:4: this is not valid JSON",
        ),
        (
            "a.jsonl",
            BEADS.replace("[\"core\"]", "3").into_bytes(),
            "a.jsonl:1: labels: invalid type",
        ),
        (
            "a.jsonl",
            BEADS.replace("\"Linker\"", "\" \"").into_bytes(),
            "a.jsonl:2: the title must not be empty",
        ),
        (
            "agents/a.md",
            b"---\nname: a\ntools: [Read\n---\nHelp.".to_vec(),
            "agents/a.md: error: line 3",
        ),
        (
            ".a2a-context.json",
            b"{\n\"sections\": {,}}".to_vec(),
            ".a2a-context.json:2: this is not valid JSON",
        ),
    ] {
        let refusal = import(&it.owner, &[role, (name, &text)], false).await.unwrap_err().detail;
        assert!(refusal.starts_with(expected), "{refusal}");
        assert_eq!(it.owner.last_seq(), 0);
    }
}

async fn packets_roles_and_a_shared_context_come_in(it: Fixture) {
    let context = json!({
        "created_at": "2026-02-01T10:00:00Z",
        "agents": { "scout": { "role": "Researcher" } },
        "tasks": { "t1": { "description": "Compare them", "status": "COMPLETED", "assigned_to": "scout", "result": "Three" } },
        "sections": { "scout": { "findings": ["One"], "notes": "" } },
        "conclusions": { "summary": "Use the first" },
    });
    let context = context.to_string();
    let files = [
        (".beads/issues.jsonl", r#"{"id":"app-4aa","title":"Log-in","description":"Add it."}"#),
        (
            ".ai/tasks/app-4aa-20260124090000-auth/00-Contract.md",
            "# Task Contract\r\n\r\n- [ ] Works (run: `make`)\r\n",
        ),
        (".ai/tasks/app-4aa-20260124090000-auth/20-work-log.md", "Started"),
        (".ai/tasks/app-4aa-20260124090000-auth/shots/one.png", "\0"),
        (".ai/tasks/app-5bb-20260125090000-tidy-up/10-plan.md", "Sweep"),
        (
            ".ai-pack/agents/engineer.yml",
            "Name: Engineer\ndelegation: {timeout: 10min}\ntools: [read, BASH]\ncontext:\n  role_file: roles/engineer.md\n  gates: [tdd-enforcement]\nsuccess_criteria:\n  - Tests pass",
        ),
        (".ai-pack/roles/engineer.md", "You build."),
        (".ai-pack/gates/05-tdd-enforcement.md", "Test first."),
        (
            ".claude/agents/auditor.md",
            "\u{feff}---\r\nname: auditor\r\ndescription: Use it when: asked\r\ntools: Read, Grep\r\nmodel: opus\r\n---\r\nYou audit.\r\n",
        ),
        (".a2a-context.json", &context),
    ];
    let files = files.map(|(name, text)| (name, text.as_bytes()));
    let report = import(&it.owner, &files, false).await.unwrap();
    assert_eq!(
        json!([report.titles, report.commands, report.notes]),
        json!([
            ["Log-in", "Shared context: Use the first", "Compare them", "Tidy up"],
            ["make"],
            ["The role 'engineer' replaces the one of that name in this project."]
        ])
    );
    assert_eq!(import(&it.owner, &files, false).await.unwrap().changes(), [""; 0]);

    let packet = it.owner.task(1).await.unwrap().packet;
    assert_eq!(packet.contract, "Add it.\n\n# Task Contract\n\n- [ ] Works (run: `make`)\n");
    assert_eq!(
        json!([packet.work_log, packet.attachments().next().unwrap().part]),
        json!(["Started\n", "attachments/shots-one.png"])
    );
    assert_eq!(it.owner.task_id(&"app-5bb".into()).await, Ok(4));
    assert_eq!(
        it.owner.context_file(2).await.unwrap()["sections"]["scout"]["findings"],
        json!(["One"])
    );

    let roles = it.owner.roles().await.unwrap();
    let role = |name| roles.iter().find(|role| role.name == name).unwrap();
    assert_eq!(
        role("engineer").instructions,
        "You build.\n\n## Success criteria\n\n- Tests pass\n\n## Gate: tdd-enforcement\n\nTest first."
    );
    assert_eq!(
        json!([role("engineer").tools, role("engineer").minutes]),
        json!([["Read", "Bash"], 10])
    );
    assert_eq!(
        json!([role("auditor").description, role("auditor").model]),
        json!(["Use it when: asked", "opus"])
    );
}

async fn a_table_changes_only_what_it_has_columns_for_and_only_its_own_rows(it: Fixture) {
    let table = async |name, text: &str| {
        import(&it.owner, &[(name, text.as_bytes())], false).await.unwrap()
    };
    table("a.csv", "id,title,status,depends on,description\nA,Alpha,done,,Long\nB,Beta,todo,C,More\nC,Gamma,blocked,,\n").await;
    let mut expected = contents(&it.owner).await;
    assert_eq!(
        table("b.csv", "id,title,priority\nB,Beta,high\n").await.updates,
        ["#2 Beta: priority"]
    );
    expected[1][3] = 1.into();
    assert_eq!(contents(&it.owner).await, expected);

    assert_eq!(table("a.csv", "id,title\nC,Gamma rays\n").await.updates, ["#3 Gamma rays: title"]);
    assert_eq!(table("a.csv", "id,title\nA,Refund the order\n").await.tasks, 1);
    assert_eq!(table("c.csv", "id,title\nB,Beta two\n").await.tasks, 1);
    assert_eq!(table("d.csv", "title,description\nDocs,One\nDocs,Two\n").await.tasks, 2);
    assert_eq!(table("d.csv", "title,description\nDocs,Two\n").await.changes(), [""; 0]);
    assert_eq!(table("d.csv", "title,description\nDocs,Two\nDocs,One more\n").await.updated, 1);
    assert_eq!(table("e.csv", "title,description\nDocs,Another\n").await.tasks, 1);
}

async fn another_trackers_table_keeps_its_links(it: Fixture) {
    let table = "Summary,Issue key,Issue id,Status,Resolution,Priority,Parent,Outward issue link (Blocks),Team,Sprint\n\
                 Epic,S-1,10001,Reopened,,Major,,,Engineering,4\nBuild,S-2,10002,To Do,,Blocker,10001,S-3,,\n\
                 Test,S-3,10003,To Do,,No priority,,,,\nOld,S-4,10004,Done,Won't Do,Minor,,,,\nOdd,S-5,10005,In QA,,,,,,\n";
    let report = import(&it.owner, &[("j.csv", table.as_bytes())], false).await.unwrap();
    let tasks = it.owner.tasks(TaskFilter::default()).await.unwrap();
    let seen: Vec<Value> =
        tasks.iter().map(|it| json!([it.status, it.priority, it.parent, it.depends_on])).collect();
    assert_eq!(
        json!(seen),
        json!([
            ["blocked", 2, null, []],
            ["open", 0, 1, []],
            ["blocked", 2, null, [2]],
            ["canceled", 3, null, []],
            ["blocked", 2, null, []]
        ])
    );
    for (note, expected) in
        report.notes.iter().zip(["contract: Sprint", "'In QA'", "not given to 'Engineering'"])
    {
        assert!(note.contains(expected) && report.notes.len() == 3, "{:?}", report.notes);
    }
}

async fn an_older_file_undoes_nothing_and_text_is_never_spliced_in_mid_line(it: Fixture) {
    let issue =
        |port| format!(r#"{{"id":"a-1","title":"Serve","description":"Listen on {port}"}}"#);
    beads(&it.owner, &issue(80)).await;
    it.owner
        .save_part(
            1,
            Part::CONTRACT,
            Save { text: Some("Listen on 8080".into()), base: 1, base64: None },
        )
        .await
        .unwrap();
    assert_eq!(beads(&it.owner, &issue(443)).await.notes.len(), 1);
    it.owner.edit_tasks(TaskEdit { status: Some(Status::Done), ..edit(1) }).await.unwrap();
    beads(&it.owner, &it.owner.export().await.unwrap()).await;
    beads(&it.owner, &issue(443)).await;
    let detail = it.owner.task(1).await.unwrap();
    assert_eq!(
        (detail.task.status, detail.packet.contract.as_str()),
        (Status::Done, "Listen on 8080")
    );
}

async fn an_import_keeps_more_comments_than_can_be_written(it: Fixture) {
    let issue = |count| {
        let comments =
            Value::from_iter((0..count).map(|at| json!({ "text": format!("No. {at}") })));
        format!("{}\n", json!({ "id": "a-1", "title": "Busy", "comments": comments }))
    };
    assert_eq!(beads(&it.owner, &issue(1001)).await.comments, 1001);
    assert_eq!(beads(&it.owner, &issue(1002)).await.comments, 1);
    assert_eq!(it.owner.export().await.unwrap(), issue(1002));
    assert!(it.owner.comment(1, "More").await.unwrap_err().detail.contains("at most 1000"));
}

async fn a_previews_environment_does_not_pass_to_a_later_task(it: Fixture) {
    let file = File { name: "tasks.csv".into(), bytes: TABLE.into() };
    let found = Found::in_files(vec![file], None).unwrap();
    let gift = Gift { to: "engineer".into(), target: None, environment: Default::default() };
    let has_environment = || it.owner.project.environments.lock().contains_key(&1);
    it.owner.take_found(found, Some(&gift), true).await.unwrap();
    assert!(has_environment());
    assert_eq!(it.owner.create_task(task("Later")).await.unwrap().task.id, 1);
    assert!(!has_environment());
}
