//! This module gets a user's approval in a browser, and stores the tokens.

use std::{net::Ipv4Addr, pin::pin, time::Duration};

use futures::{StreamExt, stream};
use humantime::format_duration;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{Instant, timeout},
};
use url::Url;

use super::{AuthError, Authorizer, FlowStep, StoredLogin, flow::PendingApproval};
use crate::client::{ConnectError, ConnectErrorKind, Endpoint, connection::Connection};

const CALLBACK_PATH: &str = "/callback";
const HEAD_LIMIT: u64 = 64 << 10;
/// The number of connections that are read at once. Browsers open some that they never use.
const CONNECTION_LIMIT: usize = 64;

/// The settings of a login.
pub struct LoginOptions<'a> {
    /// The loopback port that receives the redirect, or 0 for a free one.
    pub port: u16,
    /// The time that the user has to approve.
    pub timeout: Duration,
    pub on_progress: &'a dyn Fn(LoginProgress),
}

/// An event that the user must hear of.
pub enum LoginProgress<'a> {
    /// This URL must be opened in a browser.
    Open(&'a Url),
    /// A redirect was ignored, because it has another `state`.
    WrongState,
}

/// Logs in to the endpoint's server, which is started for that time if it has a program.
pub async fn login(
    endpoint: &Endpoint,
    authorizer: &Authorizer,
    options: &LoginOptions<'_>,
) -> Result<StoredLogin, ConnectError> {
    let connection = Connection::open(endpoint, Instant::now() + endpoint.startup_timeout).await?;
    match authorize(authorizer, options).await {
        Ok(stored) => {
            connection.abort().await;
            Ok(stored)
        }
        Err(error) => {
            let kind = ConnectErrorKind::Setup(error.to_string());
            Err(connection.fail(kind).await)
        }
    }
}

async fn authorize(
    authorizer: &Authorizer,
    options: &LoginOptions<'_>,
) -> Result<StoredLogin, AuthError> {
    let url = &authorizer.url;
    let stored = StoredLogin::locate(url, &authorizer.settings)?;
    let mut challenge = None;
    let mut flow = match authorizer.discover(&mut challenge).await? {
        Some(flow) if flow.is_discovered || challenge.is_some() => flow,
        Some(_) => {
            let reason = format!("{url} asks for no token, and publishes no OAuth metadata");
            return Err(AuthError::new(FlowStep::Discovery, reason));
        }
        None => {
            let reason = format!("cannot connect to {url}");
            return Err(AuthError::new(FlowStep::Discovery, reason));
        }
    };
    let (listener, redirect_uri) = listen(options.port).await.map_err(|error| {
        let reason = format!("could not listen on port {}: {error}", options.port);
        AuthError::new(FlowStep::Login, reason)
    })?;
    let scopes = flow.initial_scopes().await;
    let client = flow.client(&redirect_uri, &scopes).await?;
    let pending = flow.request_approval(client, scopes, &redirect_uri).await?;
    (options.on_progress)(LoginProgress::Open(&pending.url));
    let callback = timeout(options.timeout, receive(&listener, &pending, options)).await;
    let callback = callback.ok().flatten().ok_or_else(|| {
        let limit = format_duration(options.timeout);
        let reason = format!("no redirect to {redirect_uri} arrived within {limit}");
        AuthError::new(FlowStep::Authorization, reason)
    })?;
    let credentials = flow.redeem(pending, &callback).await?;
    let _lock = stored.lock().await?;
    stored.save(url, &credentials)?;
    Ok(stored)
}

/// Listens on loopback, and returns the redirect URI.
async fn listen(port: u16) -> std::io::Result<(TcpListener, String)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let redirect_uri = format!("http://{}{CALLBACK_PATH}", listener.local_addr()?);
    Ok((listener, redirect_uri))
}

/// Returns the first redirect that answers `pending`. Any other request is refused, so that another
/// page or program cannot end the login.
async fn receive(
    listener: &TcpListener,
    pending: &PendingApproval,
    options: &LoginOptions<'_>,
) -> Option<Url> {
    let accept = |()| async { Some((listener.accept().await.ok()?.0, ())) };
    let serve = async |mut stream: TcpStream| {
        let url = read_url(&mut stream).await?;
        let (status, text, callback) = if url.path() != CALLBACK_PATH {
            ("404 Not Found", "Not found.", None)
        } else if pending.is_answered_by(&url) {
            let text = "You can close this page. The result is in the terminal.";
            ("200 OK", text, Some(url))
        } else {
            (options.on_progress)(LoginProgress::WrongState);
            let text = "This is not the login that is in progress.";
            ("400 Bad Request", text, None)
        };
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n\
             Cache-Control: no-store\r\nConnection: close\r\n\r\n{text}",
            text.len()
        );
        // The redirect counts even if the browser has gone.
        let _ = stream.write_all(response.as_bytes()).await;
        callback
    };
    let served = stream::unfold((), accept)
        .map(serve)
        .buffer_unordered(CONNECTION_LIMIT);
    pin!(served.filter_map(async |callback| callback))
        .next()
        .await
}

/// Reads the head of a GET request, and returns its URL.
async fn read_url(stream: &mut TcpStream) -> Option<Url> {
    let mut lines = BufReader::new(stream.take(HEAD_LIMIT)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let (target, _version) = first.strip_prefix("GET /")?.split_once(' ')?;
    Url::parse(&format!("http://{}/{target}", Ipv4Addr::LOCALHOST)).ok()
}
