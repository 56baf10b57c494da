//! The TCP side: a laptop's dashboard, or a team host with its agent API.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use proto::{Code, Error, Result};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::cannot;
use crate::hosts::HostName;
use crate::workspace::Host;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than a client daemon keeps an idle connection, so that the client is the one to close it.
const IDLE_TIMEOUT: Duration = Duration::from_mins(2);
const MOST_CONNECTIONS: u64 = 20_000;
/// Descriptors kept back from the network, for the database, the socket and the tools.
const SPARE_DESCRIPTORS: u64 = 128;
const LONGEST_HEAD: usize = 64 << 10;

#[derive(Clone, clap::Args)]
pub struct ServeFlags {
    /// Where to listen, such as 0.0.0.0:443. Without a certificate it must be loopback
    #[arg(long, value_name = "ADDR")]
    listen: SocketAddr,
    /// The address that people and agents use [default: from --listen]
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve Prometheus metrics here, on an address that only your monitoring can reach
    #[arg(long, value_name = "ADDR")]
    pub metrics_listen: Option<SocketAddr>,
}

/// Each waiting agent holds a descriptor, and a process usually starts with a thousand or fewer.
pub fn allow_many_clients() {
    // macOS refuses more than this, whatever its hard limit says.
    let wanted = if cfg!(target_os = "macos") { 10_240 } else { MOST_CONNECTIONS + SPARE_DESCRIPTORS };
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(wanted.min(limit.maximum.unwrap_or(u64::MAX))));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

pub struct Listener {
    tcp: TcpListener,
    tls: Option<TlsAcceptor>,
    pub url: String,
    pub port: u16,
}

impl Listener {
    pub fn plain(address: SocketAddr) -> Result<Self> {
        let bind = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            // Every client reconnects at once after a restart.
            let tcp = socket.listen(4096)?;
            let bound = tcp.local_addr()?;
            Ok(Self { url: format!("http://{bound}"), port: bound.port(), tcp, tls: None })
        };
        bind().map_err(|cause: std::io::Error| {
            cannot(&format!("listen on {address}"), cause).next("Choose another address.")
        })
    }

    /// Any free port will do if the usual one is taken, since every link is made from the true address.
    pub fn for_laptop(port: u16) -> Result<Self> {
        Self::plain((Ipv4Addr::LOCALHOST, port).into()).or_else(|error| {
            tracing::warn!("{error} The dashboard takes another port.");
            Self::plain((Ipv4Addr::LOCALHOST, 0).into())
        })
    }

    pub fn for_team(flags: &ServeFlags) -> Result<Self> {
        let tls =
            flags.tls_cert.as_deref().zip(flags.tls_key.as_deref()).map(load_certificate).transpose()?;
        if tls.is_none() && !flags.listen.ip().is_loopback() {
            return Err(Error::invalid(
                "Plain HTTP is only for loopback, since passwords and tokens travel over it.",
            )
            .next("Pass --tls-cert and --tls-key, or listen on 127.0.0.1 behind a reverse proxy."));
        }
        if flags.public_url.is_none() && flags.listen.ip().is_unspecified() {
            return Err(Error::invalid(format!("No link can be made from {}.", flags.listen))
                .next("Pass --public-url with the address that people will use."));
        }
        let Self { tcp, url, port, .. } = Self::plain(flags.listen)?;
        let url = match &flags.public_url {
            Some(public) => HostName::from_address(public)?.to_string(),
            None if tls.is_some() => url.replacen("http", "https", 1),
            None => url,
        };
        Ok(Self { tcp, tls, url, port })
    }

    /// Serves until the host stops. Requests that are then under way are finished as its background work.
    pub fn spawn(self, router: impl FnOnce() -> Router + Send + 'static, host: Arc<Host>) {
        // Built at the first visit, since most daemons never get one.
        let router = LazyLock::new(router);
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = Arc::new(Semaphore::new(
            descriptors.saturating_sub(SPARE_DESCRIPTORS).clamp(16, MOST_CONNECTIONS) as usize,
        ));
        tokio::spawn(host.stopping.clone().run_until_cancelled_owned(async move {
            while let Ok(place) = room.clone().acquire_owned().await {
                let Ok((stream, peer)) = self.tcp.accept().await else {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let (tls, router, host) = (self.tls.clone(), Router::clone(&router), host.clone());
                tokio::spawn(async move {
                    match tls {
                        None => converse(stream, peer, router, &host).await,
                        Some(tls) => {
                            if let Ok(Ok(stream)) =
                                Box::pin(tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(stream))).await
                            {
                                converse(Box::new(stream), peer, router, &host).await;
                            }
                        }
                    }
                    drop(place);
                });
            }
        }));
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send,
    peer: SocketAddr,
    router: Router,
    host: &Host,
) {
    let router = TowerToHyperService::new(router);
    // Without a request under way there is nothing to wait for, however silent the peer is.
    let busy = parking_lot::Mutex::new(None);
    let service = service_fn(|mut request: hyper::Request<_>| {
        busy.lock().get_or_insert_with(|| host.background.token());
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(LONGEST_HEAD);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if host.stopping.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

fn load_certificate((chain, key): (&Path, &Path)) -> Result<TlsAcceptor> {
    let unusable = |file: &Path, cause: &dyn std::fmt::Display| {
        Error::new(Code::InvalidConfig, format!("Cannot use {}: {cause}.", file.display()))
            .next("Give a PEM certificate chain, and the PEM private key that belongs to it.")
    };
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_file_iter(chain).and_then(Iterator::collect);
    let certificates = certificates.map_err(|cause| unusable(chain, &cause))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(|cause| unusable(key, &cause))?;
    let provider =
        CryptoProvider::get_default().ok_or_else(|| Error::internal("TLS has not been set up."))?;
    let config =
        rustls::ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let config = config.and_then(|config| config.with_no_client_auth().with_single_cert(certificates, key));
    Ok(Arc::new(config.map_err(|cause| unusable(chain, &cause))?).into())
}
