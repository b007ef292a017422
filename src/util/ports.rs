//! This module reserves free ports for `${port}` and `${port.NAME}`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    io::{
        self,
        ErrorKind::{AddrInUse, PermissionDenied},
    },
    net::{Ipv4Addr, TcpListener},
    ops::RangeInclusive,
};

use parking_lot::Mutex;

/// The ports to choose from. They are below those that operating systems assign on their own, which
/// another program could get before a server binds its port.
const RANGE: RangeInclusive<u16> = 20_000..=32_767;
const ATTEMPTS: usize = 1000;

/// The ports in use by this run, which look free until a server binds them.
static RESERVED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// A reserved port, which is released when it is dropped.
#[derive(Debug)]
pub struct Port(
    pub u16,
    #[expect(dead_code, reason = "held until dropped")] Claim,
);

impl Port {
    /// Reserves a free loopback port.
    pub fn reserve() -> io::Result<Self> {
        Self::listen().map(|(port, _)| port)
    }

    /// Reserves a free loopback port, and listens on it.
    pub fn listen() -> io::Result<(Self, TcpListener)> {
        for _ in 0..ATTEMPTS {
            let number = rand::random_range(RANGE);
            // The port is claimed before it is tried, since even a try could take it from a server.
            let Some(claim) = claim(number).filter(|_| RESERVED.lock().insert(number)) else {
                continue;
            };
            let port = Self(number, claim);
            match TcpListener::bind((Ipv4Addr::LOCALHOST, number)) {
                Err(error) if matches!(error.kind(), AddrInUse | PermissionDenied) => {}
                listener => return Ok((port, listener?)),
            }
        }
        Err(io::Error::other(format!(
            "no port from {} to {} is free",
            RANGE.start(),
            RANGE.end()
        )))
    }
}

/// What keeps other runs on this machine from reserving the same port, where that is possible.
type Claim = Option<Box<dyn fmt::Debug + Send + Sync>>;

/// Claims a port by binding a name in Linux's abstract namespace, which leaves no file behind.
/// Returns `None` if another run has it.
#[cfg(target_os = "linux")]
fn claim(number: u16) -> Option<Claim> {
    use std::os::{linux::net::SocketAddrExt, unix::net};
    let name = net::SocketAddr::from_abstract_name(format!("cargo-mcp-test-port-{number}"));
    match name.and_then(|name| net::UnixDatagram::bind_addr(&name)) {
        Err(error) if error.kind() == AddrInUse => None,
        socket => Some(socket.ok().map(|socket| Box::new(socket) as _)),
    }
}

#[cfg(not(target_os = "linux"))]
fn claim(_: u16) -> Option<Claim> {
    Some(None)
}

impl Drop for Port {
    fn drop(&mut self) {
        RESERVED.lock().remove(&self.0);
    }
}

/// The ports of `${port.NAME}`, each of which is reserved when it is first used.
#[derive(Debug, Default)]
pub struct NamedPorts(Mutex<BTreeMap<String, Port>>);

impl NamedPorts {
    pub fn get(&self, name: &str) -> io::Result<u16> {
        let mut ports = self.0.lock();
        if !ports.contains_key(name) {
            ports.insert(name.to_owned(), Port::reserve()?);
        }
        Ok(ports[name].0)
    }

    /// Returns the ports that have been used.
    pub fn numbers(&self) -> Vec<u16> {
        self.0.lock().values().map(|port| port.0).collect()
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_reserved_port_cannot_be_claimed_again() {
        let port = Port::reserve().unwrap();
        assert!(claim(port.0).is_none());
    }

    #[test]
    fn the_system_does_not_assign_a_reserved_port() {
        // Linux assigns ports from 32768 by default, and macOS and Windows from 49152.
        assert!(Port::reserve().unwrap().0 < 32_768);
    }
}
