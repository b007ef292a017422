//! Free ports for `${port}`.

use std::{
    collections::BTreeSet,
    io,
    net::{Ipv4Addr, TcpListener},
};

use parking_lot::Mutex;

/// The system counts a port as free until its server binds it, and may offer it twice meanwhile.
static PROMISED: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

pub struct Port(pub u16);

impl Port {
    pub fn reserve() -> io::Result<Self> {
        let mut refused = Vec::new();
        loop {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let number = listener.local_addr()?.port();
            if PROMISED.lock().insert(number) {
                return Ok(Self(number));
            }
            refused.push(listener);
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        PROMISED.lock().remove(&self.0);
    }
}
