//! This module reserves free ports for `${port}`.

use std::{
    collections::BTreeSet,
    io,
    net::{Ipv4Addr, TcpListener},
};

use parking_lot::Mutex;

/// The ports in use by this run. The OS considers a port free until a server binds it, and could
/// assign it twice before then.
static RESERVED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

/// A reserved port, which is released when it is dropped.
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
