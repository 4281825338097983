//! What an agent's card says of how to call it.

use baton_model::a2a::{CARD_PATH, Version};
use baton_model::{Error, Result};
use reqwest::Url;
use serde_json::Value;

use crate::Reach;

#[derive(Debug, PartialEq)]
pub struct Interface {
    pub url: Url,
    pub version: Version,
    pub tenant: Option<String>,
}

/// Where its card may be, the likeliest first.
pub fn places(url: &Url) -> Vec<Url> {
    if url.path().ends_with(".json") {
        return vec![url.clone()];
    }
    let at = |folder: &str, file: &str| {
        let mut place = url.clone();
        place.set_path(&format!("{}/{file}", folder.trim_end_matches('/')));
        place
    };
    let mut places = vec![
        at(url.path(), CARD_PATH),
        at("", CARD_PATH),
        at(url.path(), ".well-known/agent.json"),
    ];
    places.dedup();
    places
}

/// Its newest JSON-RPC interface. `given` is where the agent was said to be.
pub fn interface(card: &Value, given: &Url) -> Result<Interface> {
    let list = |key: &str| card[key].as_array().into_iter().flatten();
    let offer = |entry: &Value| {
        let binding = ["protocolBinding", "transport", "preferredTransport"]
            .iter()
            .find_map(|key| entry[key].as_str());
        binding.is_none_or(|it| it.eq_ignore_ascii_case("JSONRPC")).then_some(())?;
        let version = match entry["protocolVersion"].as_str() {
            Some(version) if !version.starts_with("0.") => Version::of(version)?,
            None if entry.get("protocolBinding").is_some() => Version::Current,
            _ => Version::Legacy,
        };
        let tenant = entry["tenant"].as_str().filter(|it| !it.is_empty()).map(String::from);
        Some(Interface { url: given.join(entry["url"].as_str()?).ok()?, version, tenant })
    };
    let offers = list("supportedInterfaces")
        .chain([card])
        .chain(list("additionalInterfaces"))
        .filter_map(offer);
    let best = offers.min_by_key(|it| std::cmp::Reverse(it.version));
    let mut best = best
        .ok_or_else(|| Error::invalid("its card offers no JSON-RPC interface of A2A 1.0 or 0.3"))?;
    // Many cards name the address that their server is bound to.
    if best.url.host() != given.host() && Reach::is_private(&best.url) {
        let path = best.url.path().to_owned();
        best.url = given.clone();
        best.url.set_path(&path);
    }
    Ok(best)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_newest_json_rpc_interface_is_chosen_from_any_shape_of_card() {
        let given = Url::parse("https://a.test/agent").unwrap();
        let entry = |url, binding, version| json!({ "url": url, "protocolBinding": binding, "protocolVersion": version, "new": {} });
        let grpc = entry("a.test:50051", "GRPC", "1.0");
        for (card, expected) in [
            (json!({ "url": "https://a.test/old", "new": [] }), "https://a.test/old 0.3"),
            (
                json!({ "url": "http://0.0.0.0:9/rpc", "protocolVersion": "0.2.5" }),
                "https://a.test/rpc 0.3",
            ),
            (
                json!({ "url": "a.test:1", "preferredTransport": "GRPC", "additionalInterfaces": [{ "url": "/j", "transport": "JSONRPC" }] }),
                "https://a.test/j 0.3",
            ),
            (
                json!({ "supportedInterfaces": [grpc, entry("/2", "JSONRPC", "2.0"), entry("/0", "JSONRPC", "0.3"), entry("/1", "JSONRPC", "1.0.1")] }),
                "https://a.test/1 1.0",
            ),
        ] {
            let found = interface(&card, &given).unwrap();
            assert_eq!(format!("{} {}", found.url, found.version), expected);
        }
        assert!(interface(&json!({ "supportedInterfaces": [grpc] }), &given).is_err());
    }
}
