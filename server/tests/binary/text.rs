//! Text from people and agents stays text, wherever it goes.

use std::fs;

use serde_json::json;

use crate::harness::{Reply, World, member, text};

/// Would clear the screen in two ways, set its title, and turn what follows around.
const CONTROLS: &str = "x\u{1b}[2J\u{9b}2J\u{1b}]0;y\u{7}\u{202e}z";

fn download(world: &World, path: &str) -> Reply {
    let token = format!("Bearer {}", world.baton(&["token", "create", "--access", "admin"]));
    let reply = world.http("GET", &format!("/api/v1/{path}"), &[("authorization", &token)], "");
    assert_eq!(reply.status(), 200, "{path}: {}", reply.body());
    reply
}

#[test]
fn no_command_prints_a_members_control_codes() {
    let world = World::new();
    fs::write(world.path("home/controls"), CONTROLS).unwrap();
    let engineer = r#"c=$(cat "$HOME/controls"); echo "$c"; echo "$c" >"$c"; baton bus send owner "$c"
           baton task create "$c"; baton task comment 1 "$c"; baton done --summary "$c""#;
    world.run(&[engineer], json!({ "checks": ["cat x*"] }));
    let review = format!("review show {}", world.review());
    for command in
        ["task list", "task show 1", "task transcript 1", "bus peek", "bus search 2J", &review]
    {
        let words = Vec::from_iter(command.split(' '));
        for shown in [world.baton(&words), world.baton(&[&["--json"], &words[..]].concat())] {
            assert!(shown.contains("2J"), "{command}: {shown}");
            assert!(
                !shown.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{202e}']),
                "{command}: {shown:?}"
            );
        }
    }
    assert_eq!(world.json(&["task", "show", "2"])["title"], CONTROLS);
}

#[test]
fn names_in_any_script_and_words_like_options_go_through_git() {
    let world = World::new();
    world.sh("git checkout -qb 開発/ветка");
    let files = ["--force", "-n", ":(top)a", "a b\"c", "$(touch ran)", "ملف.txt", "e\u{301}"];
    let write = files.map(|name| format!("echo 1 >'./{name}'")).join("; ");
    let engineer = member("समीक्षक", "engineer", &format!("{write}; baton done --summary=--amend"));
    world.save_team(json!({ "name": "équipe-チーム", "members": [engineer] }));
    let goal = "--exec=touch ran; $(touch ran) 値を上げる";
    world.baton(&["run", "--", "équipe-チーム", goal]);

    let diff = world.get(&format!("reviews/{}/diff", world.review()));
    let mut shown = Vec::from_iter(diff.as_array().unwrap().iter().map(|it| text(&it["path"])));
    let mut expected = files.to_vec();
    shown.sort_unstable();
    expected.sort_unstable();
    assert_eq!(shown, expected);
    world.finish();
    assert!(files.iter().all(|name| world.repository.join(name).is_file()));
    let log = world.sh("git log --format='%an %B' 開発/ветка");
    assert!(log.contains(goal) && log.contains("समीक्षक"), "{log}");
    assert_eq!(world.sh("git status --porcelain; git ls-files ran"), "");

    let written = world.path("written");
    for target in [&format!("--output={}", written.display()), "-h", "main~1", "../x", "main:value"]
    {
        let run = json!({ "team": "équipe-チーム", "goal": "x", "target": target });
        let refusal = world.post("runs", run).unwrap_err();
        assert!(refusal.contains(target), "{refusal}");
    }
    assert!(!written.exists());
}

#[test]
fn an_attachments_name_is_only_a_name() {
    let world = World::new();
    world.baton(&["task", "create", "A task"]);
    let path = |name: &str| format!("tasks/1/packet/attachments%2F{name}");
    let save = |name: &str| world.post(&path(name), json!({ "base64": "eA==", "base": 0 }));
    for name in ["..", "..%2Fx", "%2Fx", "a%5Cx", ".git", "a%0D%0ASet-Cookie:%20x", "a%00"] {
        assert!(save(name).unwrap_err().contains("attachment's name"), "{name}");
    }
    let name = "%22%3B%20a%3D%E8%AA%9E.html";
    save(name).unwrap();
    let reply = download(&world, &format!("projects/app/{}", path(name)));
    assert_eq!(
        reply.headers()["content-disposition"],
        format!("attachment; filename*=UTF-8''{name}")
    );
}

#[test]
fn no_cell_of_a_table_is_a_formula_and_a_report_loads_nothing() {
    let world = World::new();
    let script = "echo 2 >value; baton usage --tokens 1; baton done --summary '![a]'";
    let mut engineer = member("engineer", "engineer", script);
    engineer["model"] = "=1+1".into();
    world.save_team(json!({ "members": [engineer] }));
    let contract = "[a]: https://example.com/a.png";
    let run = json!({ "team": "team", "goal": "~~~ <img src=x>", "contract": contract });
    world.post("runs", run).unwrap();
    world.finish();
    world.api("POST", "/api/v1/projects", json!({ "name": "=1+1" })).unwrap();

    for path in ["audit.csv", "projects/app/insights.csv?by=model"] {
        let table = download(&world, path).into_body();
        let mut cells = table.split([',', '\n']).map(|it| it.trim_start_matches('"'));
        assert!(table.contains("=1+1") && !cells.any(|it| it.starts_with('=')), "{table}");
    }
    let report = download(&world, "projects/app/tasks/1/report").into_body();
    assert!(!report.contains("![") && !report.contains("<img"), "{report}");
}

#[test]
fn no_link_brings_in_a_file_from_outside() {
    let world = World::new();
    world.sh(r#"mkdir -p ~/roles .claude .ai/tasks/one .baton/roles
           printf -- '---\nname: private\n---\nPrivate words\n' >~/roles/private.md
           ln -s ~/roles .claude/agents; ln -s ~/roles/private.md .baton/roles/private.md
           echo '# One' >.ai/tasks/one/00-contract.md
           ln -s ~/roles/private.md .ai/tasks/one/10-plan.md; ln -s ~/roles .ai/tasks/one/more
           git add .; git commit -qm Links"#);
    let imported = world.json(&["import", "."]);
    assert_eq!(
        json!([imported["tasks"], imported["documents"], imported["roles"]]),
        json!([1, 1, []])
    );
    assert_eq!(world.get("proposal")["files"], json!([]));

    world.add_team(&[r#"ln -s "$HOME/roles/private.md" result.md"#], json!({}));
    let task = world.baton(&["run", "team", "Write it up"]);
    let review = world.task_when(&task, "in_review")["run"]["handoff"]["id"].to_string();
    for part in ["diff", "files", "download"] {
        let reply = download(&world, &format!("projects/app/reviews/{review}/{part}"));
        assert!(!reply.body().contains("Private words"), "{part}");
    }
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let world = World::new();
    let forms: [fn(&str) -> String; 5] = [
        str::to_owned,
        |it| format!("\u{feff}{it}"),
        |it| it.replace('\n', "\r\n"),
        |it| format!("\n\n{}", it.replace('\n', "  \n")),
        |it| it.trim_end().to_owned(),
    ];
    let save =
        |name: &str, content: String| fs::write(world.repository.join(name), content).unwrap();
    world.sh("mkdir .baton");
    world.baton(&["task", "create", "A task"]);
    for form in forms {
        save("équipe 1.yaml", form("name: équipe\nmembers:\n  - id: 実装\n    role: rédacteur\n"));
        save("rôle 1.md", form("---\nname: Rédacteur\ntools: Read, Edit\n---\nWrite.\n"));
        save("contrat 1.md", form("## Acceptance criteria\n\n- [ ] Prêt (run: `true`)\n"));
        save(".baton/settings.yaml", form("checks:\n  - make café\n"));
        world.sh("git add .; git commit -qm Save");
        world.baton(&["import", "rôle 1.md"]);
        let team = world.json(&["team", "add", "équipe 1.yaml"]);
        world.baton(&["task", "packet", "1", "contract", "--set", "contrat 1.md"]);

        let roles = world.get("roles");
        let role = roles.as_array().unwrap().iter().find(|it| it["name"] == "rédacteur").unwrap();
        let contract = world.get("tasks/1")["packet"]["contract"].clone();
        let read = json!([
            team["members"][0]["id"],
            role["tools"],
            role["instructions"],
            world.get("proposal")["recipe"]["checks"],
        ]);
        assert_eq!(read, json!(["実装", ["Read", "Edit"], "Write.", ["make café"]]));
        assert!(text(&contract).trim_start().starts_with("## ") && !text(&contract).contains('\r'));
    }
}

#[test]
fn a_no_break_space_in_yaml_is_named() {
    let world = World::new();
    fs::write(world.path("team.yaml"), "name: pair\nmembers:\u{a0}[]\npattern: pipeline\n")
        .unwrap();
    let refusal = world.refusal(&["team", "add", "../team.yaml"]);
    assert!(refusal.contains("Line 2 has a no-break space"), "{refusal}");
}
