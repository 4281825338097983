//! A headless browser, driven over its debugging protocol.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

use crate::site::Site;

pub struct Tab {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    session: Option<Value>,
}

impl Tab {
    /// The browser ends with the site.
    pub async fn open(site: &mut Site) -> Result<Self> {
        let mut command = site.command(&std::env::var("CHROMIUM").unwrap_or("chromium".into()));
        command.args([
            "--headless",
            "--no-sandbox",
            "--remote-debugging-port=0",
            "--window-size=1440,900",
        ]);
        command.args([
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
        command.arg(format!("--user-data-dir={}", site.path("browser").display()));
        let log =
            site.keep(command.stderr(Stdio::piped()))?.stderr.take().context("it has no log")?;
        let mut lines = BufReader::new(log).lines().map_while(Result::ok);
        let url = lines.find_map(|it| Some(it.strip_prefix("DevTools listening on ")?.to_owned()));
        std::thread::spawn(move || lines.for_each(drop));
        let socket =
            tokio_tungstenite::connect_async(url.context("Chromium did not start")?).await?.0;
        let mut tab = Self { socket, session: None };
        let target = tab.call("Target.createTarget", json!({ "url": "about:blank" })).await?;
        let attachment = json!({ "targetId": target["targetId"], "flatten": true });
        tab.session =
            Some(tab.call("Target.attachToTarget", attachment).await?["sessionId"].take());
        for domain in ["Page.enable", "Network.enable"] {
            tab.call(domain, json!({})).await?;
        }
        Ok(tab)
    }

    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut request = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|it| request["sessionId"] = it.clone());
        self.socket.send(request.to_string().into()).await?;
        loop {
            let message = self.socket.next().await.context("Chromium has gone")??;
            let mut reply: Value = message.to_text()?.parse()?;
            ensure!(reply["error"].is_null(), "{method} failed: {reply}");
            if reply["id"] == 1 {
                return Ok(reply["result"].take());
            }
        }
    }

    pub async fn go(&mut self, url: &str) -> Result<()> {
        self.call("Page.navigate", json!({ "url": url })).await.map(drop)
    }

    /// What the promise gives.
    pub async fn wait_for(&mut self, promise: &str) -> Result<Value> {
        let params = json!({ "expression": promise, "awaitPromise": true, "returnByValue": true });
        let reply =
            tokio::time::timeout(Duration::from_secs(60), self.call("Runtime.evaluate", params));
        Ok(reply.await.context("the page never got there")??["result"]["value"].take())
    }
}
