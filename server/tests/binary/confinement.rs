use std::path::PathBuf;
use std::{env, fs};

use serde_json::json;

use crate::harness::{World, member, text};

/// Runs a member with the default confinement, and returns its summary.
fn summary(world: &World, script: &str, checks: &[&str]) -> String {
    world.save_confined_team(json!({ "members": [member("a", "engineer", script)], "checks": checks, "limits": { "retries": 0, "rounds": 0 } }));
    let task = world.json(&["run", "team", "Goal", "--wait"]);
    assert_eq!(task["attempts"][0]["protection"]["confined"], true);
    text(&task["run"]["handoff"]["summary"]).to_owned()
}

#[test]
fn members_and_checks_reach_neither_baton_nor_the_users_files_nor_each_other() {
    let world = World::new();
    world.sh("mkdir ~/.ssh; echo key >~/.ssh/id; ln -s ../data ../tools/shortcut");
    summary(&world, r#"echo mine >file; echo mine >~/file; touch "$TMPDIR/file""#, &[]);
    let (root, server) =
        (world.path("").display().to_string(), &world.json(&["server", "status"])["pid"]);
    let tries = [
        "cat data/server.json".to_owned(),
        "cat data/baton.db".to_owned(),
        "cat tools/shortcut/server.json".to_owned(),
        "cat home/.ssh/id".to_owned(),
        "echo x >>home/.gitconfig".to_owned(),
        "echo x >>app/value".to_owned(),
        "touch app/.git/hooks/post-merge".to_owned(),
        "cat data/projects/*/tasks/1/member-1/checkout/file".to_owned(),
        "cd data/projects/*/mirror.git && touch x".to_owned(),
        "env -u BATON_URL -u BATON_TOKEN BATON_HOME=data data/bin/baton review approve 1"
            .to_owned(),
        format!("kill -0 {server}"),
        format!("head -c 1 /proc/{server}/environ"),
        "kill -0 $PPID".to_owned(),
    ];
    let tries: String = tries
        .iter()
        .enumerate()
        .map(|(at, it)| {
            format!("! (cd '{root}'; {it}) >/dev/null 2>&1 || {{ echo {at} >&2; exit 1; }}\n")
        })
        .collect();
    assert_eq!(
        summary(
            &world,
            &format!("{tries}touch work; cat ~/file '{root}/app/value'; ls \"$TMPDIR\""),
            &[&tries]
        ),
        "mine\n1"
    );
}

#[test]
fn what_the_project_opens_is_open_but_never_its_repository_or_batons_data() {
    let world = World::new();
    world.sh("mkdir ~/read ~/write; echo data >~/read/file");
    world.baton(&["project", "set", "--allow-read", "~/read", "--allow-write", "../home/write"]);
    let home = world.path("home").display().to_string();
    summary(
        &world,
        &format!(
            "cp '{home}/read/file' '{home}/write/'; if touch '{home}/read/new'; then exit 1; fi"
        ),
        &[],
    );
    assert_eq!(world.note("write/file"), "data");
    for closed in [".", "../data"] {
        assert!(
            world.refusal(&["project", "set", "--allow-write", closed]).contains("stays closed")
        );
    }
    world.baton(&["project", "set", "--allow-write", ".."]);
    summary(
        &world,
        &format!("if touch '{home}/../app/x' || cat '{home}/../data/server.json'; then exit 1; fi"),
        &[],
    );
}

#[test]
fn ordinary_tools_work_from_the_system_and_from_the_users_home() {
    let world = World::new();
    let path = env::var_os("PATH").unwrap();
    let locate = |tool: &str| {
        env::split_paths(&path).map(|it| it.join(tool)).find(|it| it.is_file()).expect(tool)
    };
    for tool in ["node", "npm", "cc", "ld", "as", "dirname"] {
        std::os::unix::fs::symlink(locate(tool), world.path("tools").join(tool)).unwrap();
    }
    let toolchain = PathBuf::from(env!("CARGO")).parent().unwrap().to_owned();
    // As nvm and `npm install --global` lay things out.
    world.sh("cd; mkdir -p .nvm/versions/v1/bin .local/bin .local/lib/node_modules/x
        printf '#!/bin/sh\\necho from nvm' >.nvm/versions/v1/bin/one; echo 'nvm() { one; }' >.nvm/nvm.sh
        echo 'from a package' >.local/lib/node_modules/x/data
        printf '#!/bin/sh\\ncat \"$(dirname \"$0\")/../lib/node_modules/x/data\"' >.local/lib/node_modules/x/two
        ln -s ../lib/node_modules/x/two .local/bin/; chmod +x .nvm/versions/v1/bin/one .local/bin/two");
    let script = r#"exec 3>&1 >&2
        . ~/.nvm/nvm.sh; nvm >&3; two >&3
        cargo new --vcs none hello; (cd hello; cargo run --offline >&3)
        mkdir dep js; echo '{"name":"dep","version":"1.0.0"}' >dep/package.json; echo 'console.log("from npm")' >dep/index.js
        cd js; npm pack ../dep; npm init -y; npm install --offline --no-audit dep-1.0.0.tgz; node -e 'require("dep")' >&3; cd ..
        /usr/bin/python3 -m venv ~/venv; ~/venv/bin/pip --version | grep -o '^pip' >&3
        rm -rf hello js; git add .; git commit -m Work; git config user.name >&3"#;
    world.save_confined_team(
        json!({ "members": [member("a", "engineer", script)], "limits": { "retries": 0 } }),
    );
    let folders = [
        world.path("home/.nvm/versions/v1/bin"),
        world.path("home/.local/bin"),
        toolchain,
        world.path("tools"),
    ];
    let mut run = world.baton_command(&["--json", "run", "team", "Goal", "--wait"]);
    let task = crate::harness::succeeded(
        run.env("PATH", env::join_paths(folders).unwrap()).output().unwrap(),
    );
    assert!(
        task.contains(r"from nvm\nfrom a package\nHello, world!\nfrom npm\npip\nUser"),
        "{task}"
    );
}

#[test]
fn a_sign_in_that_one_member_replaces_reaches_the_user_and_another_at_work() {
    let world = World::new();
    world.sh(r#"mkdir ~/.claude; echo '{"token": "old"}' >~/.claude/.credentials.json"#);
    let claude = r#"#!/bin/sh
        cd ~/.claude; grep -q old .credentials.json || exit 1
        if [ $BATON_MEMBER = a ]; then baton bus recv --wait 60; echo '{"token": "new"}' >new; mv new .credentials.json
        else baton bus send a Here; until grep -q new .credentials.json; do sleep 0.05; done; fi >&2
        baton done --summary Fine >&2; echo '{"type": "result"}'"#;
    fs::write(world.path("tools/claude"), claude).unwrap();
    world.sh("chmod +x ../tools/claude");
    world.save_confined_team(json!({ "pattern": "peer", "members": [{ "id": "a", "role": "engineer" }, { "id": "b", "role": "engineer" }] }));
    world.baton(&["run", "team", "Goal", "--wait"]);
    assert_eq!(world.sh("cat ~/.claude/.credentials.json"), r#"{"token": "new"}"#);
}

#[test]
fn baton_reads_no_repository_for_a_member_that_cannot() {
    let world = World::new();
    let commit = world.sh("git init -q ~/other; cd ~/other; git commit -q --allow-empty -m Private; git rev-parse HEAD");
    let objects = world.path("home/other/.git/objects").display().to_string();
    let script = format!(
        "echo '{objects}' >>.git/objects/info/alternates; echo {commit} >.git/refs/heads/x"
    );
    world.save_confined_team(
        json!({ "members": [member("a", "engineer", &script)], "limits": { "retries": 0 } }),
    );
    world.baton_command(&["run", "team", "Goal", "--wait"]).output().unwrap();
    assert_eq!(
        world.sh(&format!(
            "cd ../data/projects/*/mirror.git; git cat-file -e {commit} || echo absent"
        )),
        "absent"
    );
}

#[test]
fn the_files_that_git_settings_and_a_command_name_are_open_and_no_others() {
    let world = World::new();
    world.sh(r#"cd; mkdir dotfiles .agent; echo '*.key' >dotfiles/ignore; echo private >other
        git config --global include.path "$HOME/dotfiles/git"; git config --file dotfiles/git core.excludesfile '~/dotfiles/ignore'
        echo "touch work a.key; ! cat '$HOME/other' && touch ~/.agent/ran" >agent.sh"#);
    world.baton(&["project", "set", "--allow-write", "~/.agent"]);
    let command = format!("sh '{}'", world.path("home/agent.sh").display());
    world.save_confined_team(json!({ "members": [{ "id": "a", "role": "engineer", "command": command }], "limits": { "retries": 0 } }));
    assert_eq!(
        world.json(&["run", "team", "Goal", "--wait"])["run"]["handoff"]["files"],
        json!(["work"])
    );
    assert!(world.path("home/.agent/ran").exists());
    let homeless =
        world.baton_command(&["run", "team", "Goal", "--wait"]).env_remove("HOME").output();
    crate::harness::succeeded(homeless.unwrap());
}

#[test]
fn a_server_that_can_write_only_to_its_own_folders_starts_its_runs() {
    let world = World::new();
    let inner = r#"unset BATON_URL BATON_TOKEN BATON_TASK A2A_PROJECT; export BATON_HOME=$TMPDIR/data; cd "$TMPDIR"; unset TMPDIR
        mkdir inner; cd inner; echo '{name: solo, members: [{id: a, role: writer, command: "true"}]}' | baton team add -
        baton task create One --to solo; baton task wait 1 2>&1"#;
    world.save_confined_team(
        json!({ "members": [member("a", "engineer", inner)], "limits": { "retries": 0 } }),
    );
    world.baton(&["run", "team", "Goal"]);
    assert!(
        text(&world.when("in_review")["run"]["handoff"]["summary"])
            .contains("Task 1 waits for you")
    );
}
