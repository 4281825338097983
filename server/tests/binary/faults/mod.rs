//! What goes wrong around Baton. Each fault is named clearly, costs nothing that was acknowledged,
//! and is over once its cause has gone.

mod clock;
mod data_folder;
mod floods;
mod full_disk;
mod repository;
mod starting;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

const SERVE: [&str; 3] = ["serve", "--listen", "127.0.0.1:0"];

/// For a server that is started in some unusual way. Returns once it is ready.
fn started(server: &mut Command) -> Child {
    let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    server
}

/// What a command that must fail says.
fn complaint(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
