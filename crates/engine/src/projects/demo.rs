//! A sample repository with a team of shell scripts. Only the members are scripted.

use std::fs;

use baton_model::Result;
use baton_model::access::{Access, Caller};
use baton_model::project::{Demo, NewProject};
use baton_model::task::NewRun;
use baton_runner::git::Repository;
use baton_runner::io_error;

use crate::{Engine, teams};

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("../../../../templates/demo/", $name))
    };
}

const FILES: [(&str, &str); 5] = [
    ("README.md", template!("repository/README.md")),
    ("slug.sh", template!("repository/slug.sh")),
    ("test.sh", template!("repository/test.sh")),
    ("team/engineer.sh", template!("repository/team/engineer.sh")),
    ("team/reviewer.sh", template!("repository/team/reviewer.sh")),
];

impl Engine {
    /// Each call makes a new project, so that the demo always starts from the beginning.
    pub async fn start_demo(&self, caller: &Caller) -> Result<Demo> {
        caller.require(Access::Admin, "start the demo")?;
        let parent = self.0.config.home.join("demos").join(uuid::Uuid::now_v7().to_string());
        let folder = parent.join("demo");
        fs::create_dir_all(folder.join("team")).map_err(io_error(&folder))?;
        for (name, text) in FILES {
            fs::write(folder.join(name), text).map_err(io_error(&folder))?;
        }
        Repository::create(&folder, "Add slug.sh and its tests").await?;

        let request = NewProject { path: Some(folder.display().to_string()), ..Default::default() };
        let project = self.find_or_add_project(caller, request, true).await?.name;
        let scope = self.scope(caller, &project).await?;
        let team = scope.save_team(teams::parse(template!("team.yaml"))?).await?;
        let run = scope.start_run(NewRun {
            team: team.name,
            goal: "Make slugs safe to use in URLs".to_owned(),
            contract: Some(template!("contract.md").to_owned()),
            ..Default::default()
        });
        Ok(Demo { project, task: run.await?.task.id })
    }
}
