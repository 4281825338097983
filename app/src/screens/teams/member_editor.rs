use baton_model::team::{Role, Runtime, Team, TeamMember};
use icondata_lu::{LuArrowUp, LuX};
use leptos::prelude::*;

use super::runtime_label;
use crate::components::{Field, Icon, Mark, Select, TextInput};

/// Named after its role, with a number if that is taken.
pub fn new_member(role: &str, others: &[TeamMember]) -> TeamMember {
    let mut names =
        [role.to_owned()].into_iter().chain((2..).map(|number| format!("{role}-{number}")));
    TeamMember {
        id: names.find(|name| others.iter().all(|other| other.id != *name)).unwrap_or_default(),
        role: role.to_owned(),
        runtime: Some(Runtime::Claude),
        model: None,
        command: Vec::new(),
    }
}

#[component]
pub fn MemberEditor(
    team: RwSignal<Team>,
    at: usize,
    roles: StoredValue<Vec<Role>>,
) -> impl IntoView {
    // A row is read once more after its member is removed.
    let read = move |get: fn(&TeamMember) -> String| {
        Memo::new(move |_| team.read().members.get(at).map(get).unwrap_or_default())
    };
    let write = move |set: fn(&mut TeamMember, String)| {
        move |text| set(&mut team.write().members[at], text)
    };
    let (name, role, runtime) =
        (read(|it| it.id.clone()), read(|it| it.role.clone()), read(|it| it.runtime().to_string()));
    let is_command = move || *runtime.read() == Runtime::Command.as_str();

    let role_options: Vec<_> =
        roles.read_value().iter().map(|it| (it.name.clone(), it.name.clone())).collect();
    let runtime_options: Vec<_> =
        Runtime::ALL.iter().map(|&it| (it.to_string(), runtime_label(it).to_owned())).collect();
    let about = move || {
        let roles = roles.read_value();
        let role = roles.iter().find(|it| it.name == *role.read())?;
        Some(match is_command() {
            true => format!("{} Your command gets the brief on stdin.", role.description),
            false => format!("{} Uses {} without asking.", role.description, role.tools.join(", ")),
        })
    };
    let setting = move || match is_command() {
        true => view! {
            <Field label="Command">
                <TextInput
                    class="mono"
                    placeholder="./work.sh"
                    required=true
                    value=read(|it| shell_line(&it.command))
                    set=write(|it, line| it.command = vec!["sh".into(), "-c".into(), line])
                />
            </Field>
        }
        .into_any(),
        false => view! {
            <Field label="Model">
                <TextInput
                    placeholder="Its default"
                    value=read(|it| it.model.clone().unwrap_or_default())
                    set=write(|it, model| {
                        it.model = Some(model).filter(|model| !model.trim().is_empty());
                    })
                />
            </Field>
        }
        .into_any(),
    };
    let set_runtime = write(|it, word| {
        (it.runtime, it.model, it.command) = (word.parse().ok(), None, Vec::new())
    });
    view! {
        <div class="panel member-editor" role="group" aria-label=format!("Member {}", at + 1)>
            <header>
                {move || view! { <Mark name=name.get() /> }} <p class="muted">{about}</p>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Move earlier"
                    disabled=at == 0
                    on:click=move |_| team.write().members.swap(at - 1, at)
                >
                    <Icon icon=LuArrowUp />
                </button>
                <button
                    type="button"
                    class="button quiet square"
                    aria-label="Remove this member"
                    on:click=move |_| drop(team.write().members.remove(at))
                >
                    <Icon icon=LuX />
                </button>
            </header>
            <Field label="Name">
                <TextInput required=true value=name set=write(|it, name| it.id = name) />
            </Field>
            <Field label="Role">
                <Select options=role_options value=role set=write(|it, role| it.role = role) />
            </Field>
            <Field label="Runtime">
                <Select options=runtime_options value=runtime set=set_runtime />
            </Field>
            {setting}
        </div>
    }
    .into_any()
}

/// The form takes a line for the shell, where a team file may have a list of arguments.
fn shell_line(command: &[String]) -> String {
    match command {
        [shell, flag, line] if shell == "sh" && flag == "-c" => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}
