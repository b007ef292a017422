//! This test covers HTTPS, using a loopback proxy with a self-signed certificate.

use std::sync::Arc;

use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::support::{ECHO, HttpServer, Project};

async fn proxy(listener: TcpListener, acceptor: TlsAcceptor, upstream: String) {
    while let Ok((stream, _)) = listener.accept().await {
        let (accepting, connecting) = (
            acceptor.accept(stream),
            TcpStream::connect(upstream.clone()),
        );
        tokio::spawn(async {
            tokio::io::copy_bidirectional(&mut accepting.await?, &mut connecting.await?).await
        });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_certificate_must_be_trusted() {
    let project = Project::empty();
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    project
        .write("suites/suite.toml", ECHO)
        .write("own.pem", own.cert.pem())
        .write("other.pem", other.cert.pem());

    #[allow(deprecated, reason = "the provider that the binary uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let key = PrivatePkcs8KeyDer::from(own.signing_key.serialize_der());
    let builder = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = builder
        .with_no_client_auth()
        .with_single_cert(vec![own.cert.der().clone()], key.into())
        .unwrap();

    let server = HttpServer::start(&project, &[]);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/mcp", listener.local_addr().unwrap());
    let upstream = server.url.split('/').nth(2).unwrap().to_owned();
    tokio::spawn(proxy(listener, Arc::new(config).into(), upstream));

    project
        .run_with(&[("SSL_CERT_FILE", "own.pem")], &["--url", &url])
        .exits(0)
        .statuses("PASS");
    project
        .run_with(&[("SSL_CERT_FILE", "other.pem")], &["--url", &url])
        .exits(1)
        .says("invalid peer certificate");
}
