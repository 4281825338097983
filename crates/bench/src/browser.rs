//! The dashboard in Chromium, with nothing in its cache.

use anyhow::{Context, Result};
use serde_json::json;

use crate::chromium::Tab;
use crate::report::{Baseline, Figure, compare, millis, state};
use crate::site::Site;
use crate::{Options, seed};

/// Notes the first frame after the one that has a row, and after the one that is live.
const WATCHER: &str = "
    const when = (holds) => new Promise((resolve) => {
        const look = () => requestAnimationFrame(holds() ? () => resolve(performance.now()) : look);
        requestAnimationFrame(look);
    });
    const has = (selector, words) => document.querySelector(selector)?.textContent.includes(words);
    window.moments = Promise.all([when(() => has('body', 'Mend')), when(() => LIVE)]).then((moments) => {
        const code = performance.getEntriesByType('resource').filter((it) => /\\.(css|js|wasm)$/.test(it.name));
        return [...moments, code.reduce((sum, it) => sum + it.encodedBodySize, 0) / 1e6];
    });";

pub struct Load {
    pub painted: Figure,
    pub live: Figure,
    pub code: Figure,
}

/// The medians of five. `is_live` is an expression.
pub async fn load(tab: &mut Tab, url: &str, is_live: &str) -> Result<Load> {
    let source = json!({ "source": format!("{{{}}}", WATCHER.replace("LIVE", is_live)) });
    let watcher = tab.call("Page.addScriptToEvaluateOnNewDocument", source).await?;
    let mut samples = Vec::new();
    for _ in 0..5 {
        tab.go("about:blank").await?;
        tab.call("Network.clearBrowserCache", json!({})).await?;
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        tab.go(url).await?;
        let moments = tab.wait_for("moments").await?;
        samples
            .push(serde_json::from_value::<[f64; 3]>(moments).context("the page was not watched")?);
    }
    tab.call("Page.removeScriptToEvaluateOnNewDocument", watcher).await?;
    let mut median = |at: usize| {
        samples.sort_by(|one, other| one[at].total_cmp(&other[at]));
        samples[2][at]
    };
    Ok(Load {
        painted: millis(median(0)),
        live: millis(median(1)),
        code: Figure::Megabytes(median(2)),
    })
}

pub async fn measure(options: &Options) -> Result<()> {
    const LIVE: &str = "has('.connection', 'Live')";
    let peer = options.paperclip_figures.as_ref();
    let painted = || Baseline::paperclip(peer.map(|it| it.board.painted), millis(1400.0));
    let code = || Baseline::paperclip(peer.map(|it| it.board.code), Figure::Megabytes(8.26));
    for (tasks, name) in [(5000, "5,000"), (50_000, "50,000")] {
        let mut site = Site::start(&options.baton, &[])?;
        seed::write_backlog(&site, tasks)?;
        site.baton(&["import", "../backlog.csv"])?;
        site.finish_indexing()?;
        let mut tab = Tab::open(&mut site).await?;
        tab.go(&site.baton(&["open", "--print"])?).await?;
        let page = |rest| format!("{}/p/app/{rest}", site.url);
        let board = load(&mut tab, &page("board"), LIVE).await?;
        compare(
            &format!("The board of {name} tasks: first rows painted"),
            board.painted,
            painted(),
            7.0,
        );
        compare("The same: live", board.live, painted(), 3.0);
        if tasks == 5000 {
            compare("Code downloaded for the board", board.code, code(), 10.0);
            state(
                "Code downloaded for a task's page",
                load(&mut tab, &page("tasks/1"), LIVE).await?.code,
            );
        }
    }
    Ok(())
}
