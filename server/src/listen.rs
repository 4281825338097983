//! The sockets that the server answers on.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::serve::{Listener, ListenerExt};
use baton_cli::local::Settings;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use tls_listener::TlsListener;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::CryptoProvider;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_util::sync::CancellationToken;

use crate::connections;

pub struct Sockets {
    /// In the clear, on loopback: for members, and for the owner's commands.
    local: TcpListener,
    outer: Option<(TcpListener, Option<TlsAcceptor>)>,
}

impl Sockets {
    /// With no address given, it takes the first of `ports` that is free.
    pub async fn bind(settings: &Settings, ports: &[u16]) -> Result<Self> {
        let on_loopback = |ports: &[u16]| {
            Vec::from_iter(ports.iter().map(|&it| SocketAddr::from((Ipv4Addr::LOCALHOST, it))))
        };
        let first =
            bind(&settings.listen.map_or_else(|| on_loopback(ports), |it| vec![it])).await?;
        let tls = settings
            .tls_cert
            .as_ref()
            .zip(settings.tls_key.as_ref())
            .map(|(cert, key)| acceptor(cert, key))
            .transpose()?;
        Ok(match tls.is_none() && first.local_addr()?.ip().is_loopback() {
            true => Self { local: first, outer: None },
            false => Self { local: bind(&on_loopback(&[0])).await?, outer: Some((first, tls)) },
        })
    }

    pub fn local_address(&self) -> Result<SocketAddr> {
        Ok(self.local.local_addr()?)
    }

    /// Returns once it is stopping, and each connection has closed.
    pub async fn serve(self, routes: Router, stopping: CancellationToken) {
        let plain = |listener: TcpListener| {
            serve(listener.tap_io(|it| drop(it.set_nodelay(true))), &routes, &stopping)
        };
        let outer = self.outer.map(|(listener, tls)| match tls {
            Some(tls) => serve(
                TlsListener::new(tls, listener).tap_io(|it| drop(it.get_ref().0.set_nodelay(true))),
                &routes,
                &stopping,
            ),
            None => plain(listener),
        });
        join_all(outer.into_iter().chain([plain(self.local)])).await;
    }
}

fn serve(
    listener: impl Listener<Addr = SocketAddr>,
    routes: &Router,
    stopping: &CancellationToken,
) -> BoxFuture<'static, ()> {
    connections::serve(listener, routes.clone(), stopping.clone()).boxed()
}

async fn bind(addresses: &[SocketAddr]) -> Result<TcpListener> {
    TcpListener::bind(addresses)
        .await
        .with_context(|| format!("cannot listen on {}; choose another with --listen", addresses[0]))
}

fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unreadable = |path: &Path| format!("cannot read {} as PEM", path.display());
    let chain = CertificateDer::pem_file_iter(cert)
        .and_then(Iterator::collect)
        .with_context(|| unreadable(cert))?;
    let secret = PrivateKeyDer::from_pem_file(key).with_context(|| unreadable(key))?;
    baton_a2a::prepare_tls();
    let config = ServerConfig::builder_with_provider(
        CryptoProvider::get_default().context("this build has no TLS")?.clone(),
    );
    let config = config
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, secret);
    Ok(Arc::new(config.with_context(|| format!("cannot serve {} with that key", cert.display()))?)
        .into())
}
