//! What a repository suggests, and when that may run.

use serde_json::json;

use crate::harness::{World, text};

#[test]
fn commands_are_proposed_from_the_files_that_are_committed() {
    for (files, expected) in [
        (
            r#"mkdir web; touch package-lock.json .env web/.env.local .env.production; echo '.env*' >.gitignore
               printf '\357\273\277{"workspaces": ["web"], "scripts": {"lint": "x", "dev": "vite"}}' >package.json"#,
            json!({ "set_up": "npm ci", "checks": ["npm run lint", "npm run test --workspaces --if-present"],
                    "copies": [".env", "web/.env.local"], "preview": "npm run dev -- --port $PORT" }),
        ),
        (
            r#"touch pnpm-lock.yaml go.mod; echo '{"scripts": {"test": "x", "start": "node ."}}' >package.json"#,
            json!({ "set_up": "pnpm install --frozen-lockfile && go mod download", "checks": ["pnpm run test", "go test ./..."],
                    "copies": [], "preview": "pnpm run start" }),
        ),
        (
            "echo test: >Makefile",
            json!({ "set_up": "", "checks": ["make test"], "copies": [], "preview": "" }),
        ),
    ] {
        let world = World::new();
        world.sh(&format!("{files}; git add .; git commit -qm Files; touch Cargo.toml"));
        assert_eq!(world.json(&["project", "init"])["recipe"], expected);
        assert_eq!(world.json(&["project", "show"])["checks"], json!([]));
    }
}

#[test]
fn a_repositorys_own_folder_runs_only_once_it_is_seen_and_accepted() {
    let world = World::new();
    world.sh(r#"mkdir -p .baton/teams .baton/roles; cd .baton
        printf '\357\273\277Set_Up: touch built\r\npreview:\r\n\r\nCHECKS: test -e built && ! touch "%s/escaped"\r\n' "$HOME" >settings.yaml
        echo '{name: all, members: [{id: part, role: scribe, team: solo}]}' >teams/all.yaml
        echo '{name: solo, members: [{id: pen, role: scribe, command: touch notes}]}' >teams/solo.yml
        echo 'Take notes.' >roles/scribe.md; git add .; git commit -qm Baton"#);
    let shown =
        String::from_utf8(world.baton_command(&["project", "init"]).output().unwrap().stderr)
            .unwrap();
    assert!(
        ["touch built", "touch notes", "Take notes.", "Nothing was saved or run"]
            .iter()
            .all(|it| shown.contains(it)),
        "{shown}"
    );
    assert!(world.refusal(&["run", "all", "Goal"]).contains("all"));

    let seen = world.get("proposal")["digest"].take();
    world.sh("echo 'Take good notes.' >.baton/roles/scribe.md; git commit -qam Changed");
    assert!(world.post("proposal", json!({ "digest": seen })).unwrap_err().contains("has changed"));
    assert_eq!(world.json(&["project", "init", "--yes"])["checks"][0]["passed"], true);
    let task = world.json(&["run", "all", "Goal", "--wait"]);
    assert!(text(&task["run"]["proof"]["checks"][0]["command"]).starts_with("test -e built"));

    world
        .sh("echo 'checks: echo no such tool; false' >.baton/settings.yaml; git commit -qam Later");
    world.baton(&["project", "prove"]);
    let failed = world.baton_command(&["project", "init", "--yes"]).output().unwrap();
    assert!(
        !failed.status.success()
            && String::from_utf8_lossy(&failed.stdout).contains("    no such tool")
    );
    world.sh("echo 'confines: false' >.baton/settings.yaml; git commit -qam Loose");
    let refusal = world.refusal(&["project", "init", "--yes"]);
    assert!(refusal.contains(".baton/settings.yaml") && refusal.contains("confines"), "{refusal}");
}
