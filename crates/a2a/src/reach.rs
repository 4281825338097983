//! Requests to an address that someone else chose, which must not lead into this network.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use baton_model::a2a::PushConfig;
use baton_model::{Error, Result};
use futures::future::BoxFuture;
use ipnet::IpNet;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{ClientBuilder, Url};

use crate::http;

const DELIVERING: Duration = Duration::from_secs(15);

/// IANA's special-purpose ranges, and all of IPv6 that is not global or that embeds IPv4.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
     192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16"
        .split_whitespace()
        .flat_map(str::parse)
        .collect()
});

type Lookup = fn(String) -> BoxFuture<'static, std::io::Result<Vec<SocketAddr>>>;

/// The public internet, and the networks that the owner has allowed.
#[derive(Clone)]
pub struct Reach {
    allowed: Arc<[IpNet]>,
    lookup: Lookup,
}

impl Reach {
    /// Each is an address, or a range such as `10.0.0.0/8`.
    pub fn new(allowed: &[String]) -> Result<Self> {
        let network = |text: &String| {
            let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
            network.map_err(|_| {
                Error::invalid(format!(
                    "'{text}' is not an IP address, or a range such as 10.0.0.0/8"
                ))
            })
        };
        Ok(Self { allowed: allowed.iter().map(network).collect::<Result<_>>()?, ..Self::public() })
    }

    pub(crate) fn public() -> Self {
        let lookup: Lookup =
            |name| Box::pin(async { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) });
        Self { allowed: Arc::default(), lookup }
    }

    /// As far as can be told without looking a name up.
    pub(crate) fn is_private(url: &Url) -> bool {
        Self::public().check_url(url).is_err()
    }

    fn check(&self, address: IpAddr) -> Result<()> {
        let address = address.to_canonical();
        let is_in = |networks: &[IpNet]| networks.iter().any(|it| it.contains(&address));
        match is_in(&NOT_PUBLIC) && !is_in(&self.allowed) {
            true => Err(Error::invalid(format!(
                "{address} is not a public address, and the owner has not allowed it"
            ))),
            false => Ok(()),
        }
    }

    /// A name is checked at each connection, on the very addresses that are then used.
    fn check_url(&self, url: &Url) -> Result<()> {
        match url.host_str().unwrap_or_default().trim_matches(['[', ']']) {
            "localhost" => self.check([127, 0, 0, 1].into()),
            host => host.parse().map_or(Ok(()), |address| self.check(address)),
        }
    }

    /// A proxy would look the name up by itself.
    pub(crate) fn confine(&self, builder: ClientBuilder) -> ClientBuilder {
        builder.no_proxy().dns_resolver(self.clone())
    }
}

impl Resolve for Reach {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.clone();
        Box::pin(async move {
            let mut addresses = (reach.lookup)(name.as_str().to_owned()).await?;
            let refusal = addresses.iter().find_map(|it| reach.check(it.ip()).err());
            addresses.retain(|it| reach.check(it.ip()).is_ok());
            match refusal.filter(|_| addresses.is_empty()) {
                Some(refusal) => Err(refusal.into()),
                None => Ok(Box::new(addresses.into_iter()) as Addrs),
            }
        })
    }
}

/// Where a caller wants its push notifications, or a project its notices.
pub struct Webhook {
    url: Url,
    headers: HeaderMap,
    reach: Reach,
}

impl Webhook {
    pub fn new(config: &PushConfig, reach: Reach) -> Result<Self> {
        let credentials = config
            .authentication
            .as_ref()
            .and_then(|it| Some(format!("{} {}", it.scheme, it.credentials.as_ref()?)));
        let given =
            [("authorization", credentials), ("x-a2a-notification-token", config.token.clone())];
        let headers = given
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|it| !it.is_empty())?)));
        Self::with_headers(&config.url, &Vec::from_iter(headers), reach)
    }

    /// The values must fit on a header line.
    pub fn with_headers(
        url: &str,
        headers: &[(&'static str, String)],
        reach: Reach,
    ) -> Result<Self> {
        let url = http::parse(url)?;
        reach.check_url(&url)?;
        let header = |(name, value): &(&'static str, String)| {
            let value = HeaderValue::try_from(value).ok().filter(|it| it.len() <= 8000);
            let too_long = || Error::invalid("a token or credentials must fit on one header line");
            Ok((HeaderName::from_static(name), value.ok_or_else(too_long)?))
        };
        Ok(Self { url, headers: headers.iter().map(header).collect::<Result<_>>()?, reach })
    }

    /// Only an `Unavailable` error is worth another try.
    pub async fn deliver(&self, media_type: &str, body: String) -> Result<()> {
        let client = self
            .reach
            .confine(http::builder(&self.url))
            .timeout(DELIVERING)
            .build()
            .map_err(http::failed)?;
        let request = client
            .post(self.url.clone())
            .headers(self.headers.clone())
            .header("content-type", media_type);
        let status = request.body(body).send().await.map_err(http::failed)?.status();
        match status.is_success() {
            true => Ok(()),
            false => Err(http::refused(status, "")),
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    fn webhook(url: &str, allowed: &[&str]) -> Result<Webhook> {
        let allowed: Vec<String> = allowed.iter().map(|it| it.to_string()).collect();
        let lookup: Lookup = |_| Box::pin(async { Ok(vec![([127, 0, 0, 1], 0).into()]) });
        let config = PushConfig { id: None, url: url.into(), token: None, authentication: None };
        Webhook::new(&config, Reach { lookup, ..Reach::new(&allowed)? })
    }

    /// Nothing is sent: making a webhook only reads its URL.
    #[test]
    fn an_address_that_is_not_public_is_refused_however_it_is_spelt() {
        for host in "localhost 127.1 0x7f000001 2130706433 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1 \
                     100.64.0.1 [::1] [::] [::ffff:127.0.0.1] [fe80::1] [fd00::1] [64:ff9b::a00:1] [2002:a00:1::]".split_whitespace() {
            assert!(webhook(&format!("http://{host}/"), &[]).is_err(), "{host}");
        }
        assert!(webhook("file:///a", &[]).is_err());
        for url in ["http://11.0.0.1/", "https://[2a00::1]/", "http://10.1.2.3/"] {
            assert!(webhook(url, &["10.1.0.0/16"]).is_ok(), "{url}");
        }
    }

    #[tokio::test]
    async fn a_name_is_checked_by_what_it_resolves_to_and_no_redirect_is_followed() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://hook.test:{}/", listener.local_addr().unwrap().port());
        let refusal = webhook(&url, &[]).unwrap().deliver("a/b", String::new()).await.unwrap_err();
        assert_eq!(
            refusal,
            Error::invalid("127.0.0.1 is not a public address, and the owner has not allowed it")
        );

        let redirect = async {
            let mut connection = listener.accept().await.unwrap().0;
            assert!(connection.read(&mut [0; 4096]).await.unwrap() > 0);
            connection
                .write_all(b"HTTP/1.1 307 \r\nlocation: /b\r\ncontent-length: 0\r\n\r\n")
                .await
                .unwrap();
        };
        let allowed = webhook(&url, &["127.0.0.1"]).unwrap();
        let (outcome, ()) = tokio::join!(allowed.deliver("a/b", String::new()), redirect);
        assert!(outcome.unwrap_err().detail.contains("307"));
    }
}
