//! Webhooks, which tell a team's chat or its own programs what needs a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Millis;
use crate::attention::{Need, NeedKind};

words! {
    #[derive(Default)]
    HookFormat, "format" {
        #[default]
        Json = "json",
        Slack = "slack",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Hook {
    pub name: String,
    /// The rest of its address is a secret.
    pub origin: String,
    pub format: HookFormat,
    /// Notices that it has yet to take.
    pub waiting: i64,
    /// Why the last one did not arrive.
    pub problem: Option<String>,
}

// No `Debug`: its address is a secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewHook {
    pub name: String,
    pub url: String,
    /// Slack's for an address at hooks.slack.com, and else JSON.
    pub format: Option<HookFormat>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Notification {
    /// A kind of need, `done`, `failed` or `test`.
    pub r#type: String,
    pub at: Millis,
    pub project: String,
    pub task: Option<i64>,
    pub title: String,
    pub text: String,
    /// The page on which to act.
    pub url: String,
}

impl Notification {
    pub fn of(need: Need, at: Millis, url: String) -> Self {
        let Need { project, kind, title, about, task, .. } = need;
        Self { r#type: kind.to_string(), at, project, task, title, text: about, url }
    }

    pub fn body(&self, format: HookFormat) -> Value {
        if format == HookFormat::Json {
            return json!(self);
        }
        // Or a member's words could call a whole channel, or pass for a link.
        let plain =
            |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let lead = match self.r#type.parse() {
            Ok(NeedKind::Review) => "Ready for review",
            Ok(NeedKind::Permission) => "Asks for permission",
            Ok(NeedKind::Question) => "Has a question",
            Ok(NeedKind::Turn) => "Your turn",
            Ok(NeedKind::Escalation) => "Stopped",
            Err(_) if self.r#type == "done" => "Done",
            Err(_) if self.r#type == "failed" => "Failed",
            Err(_) => "A test",
        };
        let [project, title, text] = [&self.project, &self.title, &self.text].map(|it| plain(it));
        let text = format!("{lead} in {project}: <{}|{title}>\n{text}", self.url);
        json!({ "text": text.trim_end(), "unfurl_links": false })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_link_is_markup_to_slack() {
        let notification = Notification {
            r#type: "done".into(),
            at: 0,
            project: "<!here>".into(),
            task: None,
            title: "R&D".into(),
            text: "<a>".into(),
            url: "https://a.test".into(),
        };
        assert_eq!(
            notification.body(HookFormat::Slack)["text"],
            "Done in &lt;!here&gt;: <https://a.test|R&amp;D>\n&lt;a&gt;"
        );
    }
}
