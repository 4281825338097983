//! Every route, page, MCP tool and stream, tried as each kind of caller.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, connect};

use crate::harness::{World, request, text, wait_for};

/// `stranger` and `outsider` belong to another project, and `watcher` views all of them.
fn let_in(word: &str) -> &'static str {
    match word {
        "anyone" => {
            "nobody runner stranger outsider member attempt viewer watcher operator lead admin"
        }
        "known" => "stranger outsider member attempt viewer watcher operator lead admin",
        "person" => "outsider viewer watcher operator lead admin",
        "reader" => "member attempt viewer watcher operator lead admin",
        "worker" => "member attempt operator lead admin",
        "viewer" => "viewer watcher operator lead admin",
        "stopper" => "outsider operator lead admin",
        "operator" => "operator lead admin",
        "watcher" => "watcher admin",
        "lead" => "lead admin",
        "admin" => "admin",
        "runner" => "runner",
        "at-work" => "attempt",
        // Only the attempt on that very task, which the one here is not.
        "its-own" => "",
        other => panic!("'{other}' stands for nobody"),
    }
}

/// Who is let in, the method, the address and the body.
fn table() -> Vec<[String; 4]> {
    let row = |line: &str| {
        let [who, method, address] =
            [0, 1, 2].map(|at| line.split_whitespace().nth(at).unwrap().to_owned());
        let address =
            address.replacen("P/", "A/projects/{project}/", 1).replacen("A/", "/api/v1/", 1);
        [
            who,
            method,
            address,
            line.split_once(" {").map_or("{}".to_owned(), |it| format!("{{{}", it.1)),
        ]
    };
    let pages = include_str!("../../../app/src/lib.rs")
        .split("path!(\"")
        .skip(1)
        .map(|it| it.split('"').next().unwrap());
    let page = |path: &str| match path.starts_with('/') {
        true => format!("person GET {path}"),
        false => format!("person GET /p/app/{path}").trim_end_matches('/').to_owned(),
    };
    let lines =
        include_str!("rights.txt").lines().filter(|it| !it.is_empty() && !it.starts_with('#'));
    pages.map(page).chain(lines.map(String::from)).map(|it| row(&it)).collect()
}

pub fn mcp(url: &str, bearer: &str, method: &str, params: Value) -> (u16, Value) {
    let headers = [
        ("authorization", bearer),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
    let reply =
        request("POST", &format!("{url}/mcp?project=app"), &headers, &call.to_string()).unwrap();
    (
        reply.status().as_u16(),
        serde_json::from_str::<Value>(reply.body()).unwrap()["result"].clone(),
    )
}

/// The status, and the body.
fn ask(url: &str, bearer: &str, [_, method, address, body]: &[String; 4]) -> (u16, String) {
    let places = [
        ("{project}", "app"),
        (":project", "app"),
        (":task", "1"),
        ("{id}", "1"),
        ("{part}", "contract"),
        ("{revision}", "1"),
    ];
    let path =
        places.iter().fold(address.clone(), |path, (place, value)| path.replace(place, value));
    match method.as_str() {
        "MCP" => {
            let (status, result) = mcp(
                url,
                bearer,
                "tools/call",
                json!({ "name": path, "arguments": body.parse::<Value>().unwrap() }),
            );
            let said = result["content"][0]["text"].to_string();
            // A tool's refusal is a result, with no status.
            let is_refusal = ["it takes", "only ", "no access", "this token is for", "say which"]
                .iter()
                .any(|it| said.contains(it));
            (if result["isError"] == true && is_refusal { 403 } else { status }, said)
        }
        "WS" => {
            let mut upgrade =
                format!("{}{path}", url.replace("http", "ws")).into_client_request().unwrap();
            upgrade.headers_mut().insert("authorization", bearer.parse().unwrap());
            match connect(upgrade) {
                Err(Error::Http(refusal)) => (refusal.status().as_u16(), String::new()),
                opened => (opened.unwrap().1.status().as_u16(), String::new()),
            }
        }
        _ => {
            let reply =
                request(method, &format!("{url}{path}"), &[("authorization", bearer)], body)
                    .unwrap();
            (reply.status().as_u16(), reply.into_body())
        }
    }
}

fn routes_outside_the_api(folder: &Path) -> usize {
    let count = |path: &Path| match std::fs::read_to_string(path) {
        Ok(source) => source.matches(".route(").count() + source.matches(".route_service(").count(),
        Err(_) => routes_outside_the_api(path),
    };
    std::fs::read_dir(folder).unwrap().map(|it| count(&it.unwrap().path())).sum()
}

#[test]
fn each_way_in_is_in_the_table_and_lets_in_only_those_it_names() {
    let world = World::new();
    world.baton(&["task", "create", "Marker-of-the-project"]);
    world.add_team(
        &[&format!(r#"echo "$BATON_TOKEN" >"$HOME/token"; {}"#, wait_for("never"))],
        json!({}),
    );
    world.baton(&["run", "team", "Hold a token"]);
    world.baton(&["--project", "other", "task", "create", "Elsewhere"]);
    let token = |words: &str| {
        world.baton(&Vec::from_iter(["token", "create"].into_iter().chain(words.split(' '))))
    };
    let callers = [
        ("nobody", "wrong".to_owned()),
        ("runner", token("--runner far")),
        ("stranger", token("--project other --member guest")),
        ("outsider", token("--project other --only --access admin")),
        ("member", token("--member guest")),
        ("attempt", world.note("token")),
        ("viewer", token("--only --access viewer")),
        ("watcher", token("--access viewer")),
        ("operator", token("--only --access operator")),
        ("lead", token("--only --access admin")),
        ("admin", token("--access admin")),
    ]
    .map(|(name, token)| (name, format!("Bearer {token}")));
    let (url, table) = (world.url(), table());

    let listed = BTreeSet::from_iter(
        table.iter().map(|it| format!("{} {}", it[1], it[2].split('?').next().unwrap())),
    );
    let api = world.api("GET", "/api/v1/openapi.json", Value::Null).unwrap();
    let mut offered = BTreeSet::new();
    for (path, item) in api["paths"].as_object().unwrap() {
        let methods = item.as_object().unwrap().keys().filter(|it| *it != "parameters");
        offered.extend(methods.map(|method| format!("{} {path}", method.to_uppercase())));
    }
    for (_, bearer) in [&callers[5], &callers[10]] {
        let tools = mcp(&url, bearer, "tools/list", json!({})).1;
        offered.extend(
            tools["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| format!("MCP {}", text(&it["name"]))),
        );
    }
    assert_eq!(Vec::from_iter(offered.difference(&listed)), [""; 0], "add these to rights.txt");
    // The assets and the three for signing in are open, and `people.rs` tries those.
    let others = routes_outside_the_api(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert_eq!(others, 11, "add the new route to rights.txt, and count it here");

    let mut wrong = Vec::new();
    for row in &table {
        for (name, bearer) in &callers {
            let ((status, body), is_let_in) =
                (ask(&url, bearer, row), let_in(&row[0]).split(' ').any(|it| it == *name));
            // An attempt writes only to its own task, and is given none.
            let is_not_its_task =
                *name == "attempt" && row[0] == "worker" && status == 403 && body.contains("task");
            let is_right = match status {
                401 | 403 => !is_let_in || is_not_its_task,
                _ => is_let_in && status < 500,
            };
            let has_leaked = !let_in("reader").contains(name) && body.contains("Marker");
            if !is_right || has_leaked {
                wrong.push(format!(
                    "{} {} as {name}: {status} {}",
                    row[1],
                    row[2],
                    &body[..body.floor_char_boundary(200)]
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
