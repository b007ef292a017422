//! This module reserves free ports for `${port}` and `${port.NAME}`.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{Ipv4Addr, TcpListener},
};

use parking_lot::Mutex;

/// The ports in use by this run. The OS considers a port free until a server binds it, and could
/// assign it twice before then.
static RESERVED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// A reserved port, which is released when it is dropped.
#[derive(Debug)]
pub struct Port(pub u16);

impl Port {
    /// Reserves a free loopback port.
    pub fn reserve() -> io::Result<Self> {
        let mut duplicates = Vec::new();
        loop {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let number = listener.local_addr()?.port();
            if RESERVED.lock().insert(number) {
                return Ok(Self(number));
            }
            duplicates.push(listener);
        }
    }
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
