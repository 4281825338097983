//! What do my teams cost, how long do they take, and how good is their first try?

use baton_model::insights::{self, Figures, Grouping, Period};
use baton_model::text::{count, grouped};
use baton_model::{Millis, Result};
use icondata_lu::{LuChartColumn, LuDownload};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;
use serde::{Deserialize, Serialize};

use super::{page, route};
use crate::components::{Empty, Icon, PageHeader, duration};
use crate::data::{Api, Screen, Topic, screen};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Page(insights::Insights, Period);

impl Screen for Page {
    type Key = Period;

    fn topic(_: &Period) -> Option<Topic> {
        Some(Topic::Board)
    }

    async fn load(api: &mut Api, period: Period, _: Option<Self>) -> Result<Self> {
        Ok(Self(api.get(&format!("insights?{}", query(period))).await?, period))
    }
}

fn query(Period { days, by }: Period) -> String {
    format!("by={by}&days={days}")
}

/// One thing that is measured: its name, and a group's value with the words for it.
struct Measure(&'static str, fn(&Figures) -> Option<(f64, String)>);

const COST: Measure = Measure("Cost", |it| Some((it.cost.usd?, it.cost.to_string())));
const TOKENS: Measure =
    Measure("Tokens", |it| Some((it.cost.tokens as f64, grouped(it.cost.tokens))));
const MEASURES: [Measure; 5] = [
    COST,
    TOKENS,
    Measure("Cycle time", |it| it.cycle_millis.map(time)),
    Measure("Waiting for you", |it| it.waiting_millis.map(time)),
    Measure("Approved first time", |it| {
        it.first_pass_rate().map(|rate| (rate, format!("{:.0}% of {}", rate * 100.0, it.decided)))
    }),
];

fn time(millis: Millis) -> (f64, String) {
    (millis as f64, duration(millis.max(0) as u64))
}

#[component]
pub fn Insights() -> impl IntoView {
    let address = use_query_map();
    let period = Memo::new(move |_| {
        let (address, usual) = (address.read(), Period::default());
        Period {
            days: address.get_str("days").and_then(|it| it.parse().ok()).unwrap_or(usual.days),
            by: address.get_str("by").and_then(|it| it.parse().ok()).unwrap_or(usual.by),
        }
    });
    let table = route("insights.csv");
    view! {
        <PageHeader title="Insights">
            <a class="button" href=move || format!("{table}?{}", query(period.get())) download>
                <Icon icon=LuDownload />
                "Export CSV"
            </a>
        </PageHeader>
        {screen(move || period.get(), insights)}
    }
    .into_any()
}

fn insights(data: RwSignal<Page>) -> AnyView {
    let period = data.read_untracked().1;
    let link = |label: String, to: Period| {
        view! {
            <a
                href=page(&format!("insights?{}", query(to)))
                aria-current=(to == period).then_some("true")
            >
                {label}
            </a>
        }
    };
    let groupings = Grouping::ALL
        .iter()
        .map(|&by| link(format!("By {by}"), Period { by, ..period }))
        .collect_view();
    let spans =
        [7, 30, 90, 365].map(|days| link(format!("{days} days"), Period { days, ..period }));
    let content = move || match &data.read().0 {
        all if all.total.runs == 0 => view! {
            <Empty icon=LuChartColumn title="No run started in this time">
                <p>"Each run's cost, time and approval show here. Rehearsals are left out."</p>
                <a class="button" href=page("runs/new")>
                    "Start a run"
                </a>
            </Empty>
        }
        .into_any(),
        all => figures(all, period.by),
    };
    view! {
        <div class="insights stack wide-gaps">
            <div class="actions">
                <nav class="segments" aria-label="Grouping">
                    {groupings}
                </nav>
                <nav class="segments" aria-label="Period">
                    {spans}
                </nav>
            </div>
            {content}
        </div>
    }
    .into_any()
}

fn words(Measure(_, read): &Measure, figures: &Figures) -> String {
    read(figures).map_or("–".to_owned(), |it| it.1)
}

/// Of the largest among `all`, in percent.
fn share(Measure(_, read): &Measure, all: &[Figures]) -> impl Fn(&Figures) -> f64 + use<> {
    let (read, most) =
        (*read, all.iter().filter_map(read).fold(f64::MIN_POSITIVE, |most, it| most.max(it.0)));
    move |figures| read(figures).map_or(0.0, |it| (it.0 / most * 1000.0).round() / 10.0)
}

fn figures(
    insights::Insights { total, groups, days }: &insights::Insights,
    by: Grouping,
) -> AnyView {
    let tile = |title: &'static str, value: String| {
        view! {
            <div class="panel">
                <dt>{title}</dt>
                <dd>{value}</dd>
            </div>
        }
    };
    let shares = MEASURES.map(|measure| share(&measure, groups));
    let row = |group: &Figures| {
        let cell = |(at, measure): (usize, &Measure)| {
            // A rate is out of all, and not out of the best.
            let length = if at + 1 == MEASURES.len() {
                group.first_pass_rate().unwrap_or(0.0) * 100.0
            } else {
                shares[at](group)
            };
            view! {
                <td>
                    {words(measure, group)} <svg class="bar" aria-hidden="true">
                        <rect width=format!("{length}%") height="100%" rx="2" />
                    </svg>
                </td>
            }
        };
        view! {
            <tr>
                <th scope="row">
                    {group.name.clone()} <span class="muted">{count(group.runs, "run")}</span>
                </th>
                {MEASURES.iter().enumerate().map(cell).collect_view()}
            </tr>
        }
    };
    view! {
        <dl class="tiles">
            {tile("Runs", total.runs.to_string())}
            {MEASURES.iter().map(|it| tile(it.0, words(it, total))).collect_view()}
        </dl>
        <div class="side-by-side">{by_day(&COST, days)} {by_day(&TOKENS, days)}</div>
        <div class="panel breakdown" tabindex="0" role="region" aria-label=format!("By {by}")>
            <table>
                <thead>
                    <tr>
                        <th class="sentence">{by.as_str()}</th>
                        {MEASURES.iter().map(|it| view! { <th>{it.0}</th> }).collect_view()}
                    </tr>
                </thead>
                <tbody>{groups.iter().map(row).collect_view()}</tbody>
            </table>
        </div>
        <p class="hint">
            "A run counts on the day that it started, by UTC. Times are medians of the runs that are done. A role or model has its own cost, and the times and approvals of the runs that it took part in."
        </p>
    }
    .into_any()
}

fn by_day(measure: &Measure, days: &[Figures]) -> AnyView {
    let (height, width) = (share(measure, days), 100.0 / days.len() as f64);
    let bar = |(at, day): (usize, &Figures)| {
        let percent = |number: f64| format!("{number:.2}%");
        view! {
            <rect
                x=percent(at as f64 * width)
                width=percent(width * 0.8)
                y=percent(100.0 - height(day))
                height=percent(height(day))
            >
                <title>
                    {format!("{}: {}, {}", day.name, words(measure, day), count(day.runs, "run"))}
                </title>
            </rect>
        }
    };
    let peak = days.iter().max_by(|one, other| height(one).total_cmp(&height(other)));
    let peak = peak.filter(|it| height(it) > 0.0).map_or("None reported".to_owned(), |it| {
        format!("Most on {}: {}", it.name, words(measure, it))
    });
    let title = format!("{} by day", measure.0);
    view! {
        <figure class="panel stack chart">
            <figcaption class="panel-header">
                <h2>{title.clone()}</h2>
                <span class="hint">{peak.clone()}</span>
            </figcaption>
            <svg role="img" aria-label=format!("{title}. {peak}")>
                {days.iter().enumerate().filter(|it| it.1.runs > 0).map(bar).collect_view()}
            </svg>
            <p class="panel-header hint">
                <span>{days.first().map(|it| it.name.clone())}</span>
                <span>"Today"</span>
            </p>
        </figure>
    }
    .into_any()
}
