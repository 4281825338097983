//! One member's role, runtime, tools and limits.

use baton_model::runtime::Runtime;
use baton_model::team::{MemberLimits, TeamMember};
use icondata_lu::{LuArrowDown, LuArrowUp, LuCopy, LuTrash2};
use leptos::prelude::*;

use super::design::Design;
use crate::components::{
    Button, Checkbox, Field, ListInput, Mark, Menu, Select, TextInput, Tools, filled, plain_options,
};

#[derive(Clone, Copy)]
struct Seat {
    design: Design,
    at: usize,
}

impl Seat {
    // It is read once more after its member is removed.
    fn read<T: Default + PartialEq + Send + Sync + 'static>(
        self,
        get: fn(&TeamMember) -> T,
    ) -> Memo<T> {
        Memo::new(move |_| {
            self.design.team.read().members.get(self.at).map(get).unwrap_or_default()
        })
    }

    fn write<T: 'static>(
        self,
        set: fn(&mut TeamMember, T),
    ) -> impl Fn(T) + Copy + Send + Sync + 'static {
        move |value| {
            self.design
                .team
                .write()
                .members
                .get_mut(self.at)
                .into_iter()
                .zip([value])
                .for_each(|(it, value)| set(it, value))
        }
    }
}

pub fn editor(design: Design, at: usize) -> AnyView {
    let seat = Seat { design, at };
    let (name, role, runtime) = (
        seat.read(|it| it.id.clone()),
        seat.read(|it| it.role.clone()),
        seat.read(|it| it.runtime().to_string()),
    );
    let kind = Memo::new(move |_| runtime.read().parse().unwrap_or(Runtime::Claude));
    let roles = plain_options(
        None,
        design.stock.read_untracked().roster.roles.iter().map(|it| it.name.clone()),
    );
    let runtimes: Vec<_> =
        Runtime::ALL.iter().map(|&it| (it.to_string(), it.title().to_owned())).collect();
    let set_role = move |role: String| {
        seat.write(|it, role| (it.role, it.tools) = (role, Vec::new()))(role);
        design.team.write().drop_idle_rules();
    };
    let set_runtime =
        seat.write(|it, word: String| it.change_runtime(word.parse().unwrap_or(Runtime::Claude)));
    let about = move || match (kind.get(), kind.get().abilities()) {
        (Runtime::Human, _) => "The run waits for a person's answer.".to_owned(),
        (_, None) => "A whole team does it, as a subtask.".to_owned(),
        (Runtime::Command, _) => "Your command gets the brief on stdin.".to_owned(),
        (_, Some(can)) => format!("Tools: {}. Usage: {}.", can.tools, can.usage),
    };
    let others = move || {
        let team = design.team.read();
        let names = team
            .members
            .iter()
            .enumerate()
            .filter(|it| it.0 != at)
            .map(|(at, it)| (at.to_string(), it.id.clone()));
        let options = Vec::from_iter(
            [(String::new(), "Hand its work to…".to_owned())].into_iter().chain(names),
        );
        let connect = move |to: String| {
            to.parse().into_iter().for_each(|to| design.rearrange(|team| team.connect(at, to)))
        };
        (options.len() > 1)
            .then(|| view! { <Menu label="Hand its work to" options choose=connect /> })
    };
    view! {
        <header class="member-header">
            {move || view! { <Mark name=name.get() /> }}
            <Button
                class="quiet square"
                icon=LuArrowUp
                label="Move earlier"
                disabled=at == 0
                act=move || design.shift(at, -1)
            />
            <Button
                class="quiet square"
                icon=LuArrowDown
                label="Move later"
                disabled=Signal::derive(move || at + 1 == design.team.read().members.len())
                act=move || design.shift(at, 1)
            />
            <Button
                class="quiet square"
                icon=LuCopy
                label="Duplicate this member"
                act=move || design.duplicate(at)
            />
            <Button
                class="quiet square"
                icon=LuTrash2
                label="Remove this member"
                act=move || design.remove(at)
            />
        </header>
        <div class="pairs">
            <Field label="Name">
                <TextInput required=true value=name set=seat.write(|it, name| it.id = name) />
            </Field>
            <Field label="Role">
                <Select options=roles value=role set=set_role />
            </Field>
            <Field label="Runtime">
                <Select options=runtimes value=runtime set=set_runtime />
            </Field>
            {move || setting(seat, kind.get())}
        </div>
        <p class="hint">{about}</p>
        {others}
        <Show when=move || {
            kind.get().cli().is_some() || kind.get() == Runtime::Acp
        }>{agent(seat)}</Show>
        <Show when=move || kind.get().abilities().is_some()>{limits(seat)}</Show>
        <div hidden=move || !kind.get().is_program()>
            <Field
                label="Runs on"
                hint="Labels that its runner must have, or “server” to keep it off runners."
            >
                <ListInput
                    placeholder="Anywhere"
                    value=seat.read(|it| it.runs_on.clone())
                    set=seat.write(|it, labels| it.runs_on = labels)
                />
            </Field>
        </div>
    }
    .into_any()
}

/// The one that the runtime needs.
fn setting(seat: Seat, runtime: Runtime) -> AnyView {
    let roster = seat.design.stock.read_untracked().roster.clone();
    let select = |label,
                  first,
                  names: Vec<String>,
                  value: Memo<String>,
                  set: fn(&mut TeamMember, String)| {
        let options = plain_options(Some(first), names);
        view! {
            <Field label>
                <Select options value set=seat.write(set) />
            </Field>
        }
        .into_any()
    };
    match runtime {
        Runtime::Human => ().into_any(),
        Runtime::Team => {
            let names = roster.all().into_iter().map(|it| it.name).collect();
            select(
                "Team",
                "Choose a team",
                names,
                seat.read(|it| it.team.clone().unwrap_or_default()),
                |it, name| it.team = filled(name),
            )
        }
        Runtime::A2a => {
            let first = if seat.read(|it| it.url.is_some()).get_untracked() {
                "The URL in its file"
            } else {
                "Choose a peer"
            };
            let names = roster.remotes.into_iter().map(|it| it.name).collect();
            select(
                "Peer",
                first,
                names,
                seat.read(|it| it.peer.clone().unwrap_or_default()),
                |it, name| (it.peer, it.url) = (filled(name), None),
            )
        }
        Runtime::Command | Runtime::Acp => view! {
            <Field label="Command">
                <TextInput
                    class="mono"
                    placeholder="./work.sh"
                    required=true
                    value=seat.read(|it| shell_line(&it.command))
                    set=seat.write(|it, line| it.command = vec!["sh".into(), "-c".into(), line])
                />
            </Field>
        }
        .into_any(),
        _ => view! {
            <Field label="Model">
                <TextInput
                    placeholder="Its default"
                    value=seat.read(|it| it.model.clone().unwrap_or_default())
                    set=seat.write(|it, model| it.model = filled(model))
                />
            </Field>
        }
        .into_any(),
    }
}

fn agent(seat: Seat) -> AnyView {
    let clis = Runtime::ALL
        .iter()
        .filter(|it| it.cli().is_some())
        .map(|it| (it.to_string(), it.title().to_owned()));
    let options: Vec<_> = [(String::new(), "Nothing".to_owned())].into_iter().chain(clis).collect();
    let (role, own) = (seat.read(|it| it.role.clone()), seat.read(|it| it.tools.clone()));
    let of_role = move || {
        seat.design
            .stock
            .read()
            .roster
            .roles
            .iter()
            .find(|it| it.is_named(&role.read()))
            .map(|it| it.tools.clone())
            .unwrap_or_default()
    };
    let set_tools = move |tools: Vec<String>| {
        let usual = untrack(of_role);
        let is_usual = tools.len() == usual.len() && tools.iter().all(|it| usual.contains(it));
        seat.write(|it, tools| it.tools = tools)(if is_usual { Vec::new() } else { tools });
    };
    view! {
        <Tools
            value=Signal::derive(move || {
                Some(own.get()).filter(|it| !it.is_empty()).unwrap_or_else(of_role)
            })
            set=set_tools
        />
        <Checkbox
            label="Asks before each command"
            value=seat.read(|it| it.asks)
            set=seat.write(|it, asks| it.asks = asks)
        />
        <Field label="Falls back on">
            <Select
                options
                value=seat.read(|it| it.fallback.map(|it| it.to_string()).unwrap_or_default())
                set=seat
                    .write(|it, word: String| {
                        (it.fallback, it.fallback_model) = (word.parse().ok(), None);
                    })
            />
        </Field>
    }
    .into_any()
}

fn limits(seat: Seat) -> AnyView {
    let all = seat.read(|it| it.limits);
    let field = move |label,
                      get: fn(MemberLimits) -> Option<f64>,
                      set: fn(&mut TeamMember, Option<f64>)| {
        let value = move || get(all.get()).map(|it| it.to_string()).unwrap_or_default();
        view! {
            <Field label>
                <input
                    type="number"
                    min="0"
                    step="any"
                    placeholder="None"
                    prop:value=value
                    on:change:target=move |event| seat
                        .write(set)(event.target().value().parse().ok())
                />
            </Field>
        }
    };
    view! {
        <section class="stack" aria-label="Its limits">
            <div>
                <h2>"Its limits"</h2>
                <p class="hint">"For each run, within the team's."</p>
            </div>
            <div class="limits">
                {field("Dollars", |it| it.usd, |it, to| it.limits.usd = to)}
                {field("Minutes", |it| it.minutes, |it, to| it.limits.minutes = to)}
                {field(
                    "Tokens",
                    |it| it.tokens.map(|it| it as f64),
                    |it, to| it.limits.tokens = to.map(|it| it as u64),
                )}
            </div>
        </section>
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
