use serde_json::{Value, json};

use crate::harness::World;

const OLD: &str = "
    CREATE TABLE agents (id TEXT PRIMARY KEY, role TEXT, prompt TEXT, cli TEXT, status TEXT, pid INTEGER,
                         created_at REAL, last_seen REAL);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, sender TEXT, recipient TEXT, body TEXT, thread_id TEXT,
                           created_at REAL);
    CREATE TABLE reads (agent_id TEXT, message_id INTEGER, read_at REAL);
    INSERT INTO agents VALUES ('ada', 'planner', NULL, '', 'done', 1, 1700000000.5, 1700000001),
                              ('bo', NULL, NULL, NULL, 'active', NULL, 1700000002, 1700000002);
    INSERT INTO messages VALUES (1, 'ada', 'bo', 'read', 't', 1700000003.25), (4, 'ada', 'bo', 'unread', NULL, 1700000004),
                                (5, 'left', NULL, 'read by bo', NULL, 1700000005);
    INSERT INTO reads VALUES ('bo', 1, 0), ('bo', 5, 0), ('bo', 2, 0);";

const NEWER: &str = "
    ALTER TABLE messages ADD ttl_seconds INTEGER;
    ALTER TABLE messages ADD priority INTEGER DEFAULT 3;
    ALTER TABLE messages ADD requires_ack INTEGER DEFAULT 0;
    CREATE TABLE acknowledgments (message_id INTEGER, agent_id TEXT, acked_at REAL);
    CREATE TABLE tasks (id INTEGER PRIMARY KEY, title TEXT, description TEXT, assigned_to TEXT, status TEXT,
                        priority INTEGER, dependencies TEXT, result TEXT, claimed_at REAL, completed_at REAL,
                        created_at REAL, updated_at REAL);
    INSERT INTO messages VALUES (6, 'ada', 'bo', 'expired', NULL, 1700000006, 5, 3, 0),
                                (7, 'ada', 'bo', 'urgent', NULL, 1700000007, NULL, 1, 1),
                                (8, 'ada', 'bo', 'confirmed', NULL, 1700000008, NULL, 4, 1);
    INSERT INTO acknowledgments VALUES (8, 'bo', 0);
    INSERT INTO tasks VALUES (1, 'Plan', 'How', 'ada', 'done', 3, NULL, 'Planned', 1, 2, 1700000009, 1700000009),
                             (2, 'Build', NULL, 'bo', 'approved', 1, '[1]', NULL, NULL, NULL, 1700000010, 1700000010);";

fn write(world: &World, statements: &'static str) {
    world.sh("mkdir -p ~/.a2a/job");
    let database = rusqlite::Connection::open(world.path("home/.a2a/job/database.db")).unwrap();
    database.execute_batch(statements).unwrap();
}

fn column(world: &World, command: &str, name: &str) -> Value {
    let rows = world.json(
        &[&["--project", "job", "bus"][..], &command.split(' ').collect::<Vec<_>>()].concat(),
    );
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

#[test]
fn an_old_bus_comes_in_with_its_read_marks_and_a_newer_one_adds_only_what_is_new() {
    let world = World::new();
    let import = || {
        let preview = world.json(&["import", "../home/.a2a/job", "--preview"]);
        let added = world.json(&["import", "../home/.a2a/job"]);
        assert_eq!(preview, added);
        json!({ "members": added["members"], "messages": added["messages"], "tasks": added["tasks"] })
    };
    write(&world, OLD);
    assert_eq!(import(), json!({ "members": 2, "messages": 3, "tasks": 0 }));
    assert_eq!(column(&world, "recv --as bo --peek", "id"), json!([4]));
    assert_eq!(column(&world, "recv --as ada", "body"), json!(["read by bo"]));
    assert_eq!(column(&world, "thread t", "created_at"), json!([1700000003.25]));
    assert_eq!(column(&world, "list", "status"), json!(["done", "active"]));

    write(&world, NEWER);
    assert_eq!(import(), json!({ "members": 0, "messages": 3, "tasks": 2 }));
    write(&world, "INSERT INTO reads VALUES ('bo', 4, 0)");
    assert_eq!(import(), json!({ "members": 0, "messages": 0, "tasks": 0 }));
    assert_eq!(column(&world, "recv --as bo", "body"), json!(["urgent", "confirmed"]));
    assert_eq!(column(&world, "pending-acks --as bo", "id"), json!([7]));
    assert_eq!(column(&world, "task-list", "status"), json!(["approved", "done"]));
    assert_eq!(column(&world, "task-list", "dependencies"), json!([[1], null]));
    assert_eq!(column(&world, "task-list", "description"), json!([null, "How"]));
}

#[test]
fn a_bad_file_is_named_and_brings_in_nothing() {
    let world = World::new();
    assert!(
        world.refusal(&["import", "value"]).contains("value:1: a table of tasks needs a header")
    );
    write(&world, "CREATE TABLE other (id)");
    assert!(
        world
            .refusal(&["import", "../home/.a2a/job"])
            .contains("cannot be read as an a2a database")
    );
    write(&world, OLD);
    write(&world, "UPDATE messages SET created_at = 'soon' WHERE id = 4");
    assert!(world.refusal(&["import", "../home/.a2a/job"]).contains("messages, row 4"));
    assert_eq!(column(&world, "list", "id"), json!([]));
}
