use baton_model::feed::Filter;
use baton_model::message::{Kind, NewMessage};
use futures::future::join_all;

use super::{Fixture, message, project, task};

on_both_databases!(search_finds_the_same_things, filters_combine_and_page);

async fn search_finds_the_same_things(it: Fixture) {
    let bodies = [
        "Hello, World!",
        "world peace (hello)",
        "fix src/log-in.rs: a -> b",
        "ÉCOLE 東京タワー 🚀",
        "समीक्षा 1e5 user@example.com",
        &format!("deploy ✅ {}last words", "a ".repeat(20_000)),
    ];
    project(&it.engine, "other").await.send(message("all", "hello"), None).await.unwrap();
    for body in bodies {
        it.owner.send(message("all", body), None).await.unwrap();
    }
    for (query, expected) in [
        ("hello", &[1, 2][..]),
        ("WORLD hello", &[1, 2]),
        ("\"hello world\"", &[1]),
        ("hello NOT peace", &[1]),
        ("peace OR fix", &[2, 3]),
        ("he", &[]),
        ("hel", &[1, 2]),
        ("\"hel\"", &[]),
        ("he*", &[1, 2]),
        ("log-in.rs", &[3]),
        ("->", &[3]),
        ("école", &[4]),
        ("東京", &[4]),
        ("京東", &[]),
        ("🚀", &[4]),
        ("समीक्षा", &[5]),
        ("1e5 example.com", &[5]),
        ("deploy NOT ❌", &[6]),
        ("\"a last words\"", &[6]),
        ("\"unclosed ( AND NEAR ' : & | !", &[]),
    ] {
        let found = it
            .owner
            .messages(Filter { q: Some(query.into()), ..Default::default() })
            .await
            .unwrap();
        assert_eq!(found.iter().map(|message| message.id).collect::<Vec<_>>(), expected, "{query}");
    }
}

async fn filters_combine_and_page(it: Fixture) {
    let (a, _b) = (it.member("a").await, it.member("b").await);
    it.owner.create_task(task("t")).await.unwrap();
    join_all((0..600).map(|number| {
        let (kind, task) =
            ((number % 3 == 0).then_some(Kind::Error), (number % 5 == 0).then_some(1));
        a.send(NewMessage { kind, task, ..message(["b", "all"][number % 2], "x") }, None)
    }))
    .await;
    let filter = |member: &str, kind: &str| Filter {
        member: Some(member.into()),
        kind: Some(kind.into()),
        task: Some(1),
        limit: Some(15),
        ..Default::default()
    };
    let newest = it.owner.feed(filter("b", "error")).await.unwrap().events;
    let older = Filter { before: Some(newest[0].seq), ..filter("b", "error") };
    assert_eq!((newest.len(), it.owner.feed(older).await.unwrap().events.len()), (15, 5));
    let activity = Filter { member: None, ..filter("", "activity") };
    assert_eq!(it.owner.feed(activity).await.unwrap().events.len(), 1);
}
