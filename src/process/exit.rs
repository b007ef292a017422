//! This module classifies and displays the exit status of a process.

use std::fmt;
use std::process::ExitStatus;

/// The status with which Rust's runtime ends a program whose main thread panicked.
const PANIC: i32 = 101;

/// The way in which a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessExit {
    Code(i32),
    #[cfg(unix)]
    Signal(i32),
    /// The operating system did not report a status.
    Unknown,
}

impl ProcessExit {
    pub fn code(self) -> Option<i32> {
        match self {
            Self::Code(code) => Some(code),
            _ => None,
        }
    }

    /// Returns the name of the signal that ended the process, such as `SIGTERM`.
    pub fn signal_name(self) -> Option<&'static str> {
        #[cfg(unix)]
        if let Self::Signal(number) = self {
            return Some(nix::sys::signal::Signal::try_from(number).ok()?.as_str());
        }
        None
    }

    /// Returns whether the process panicked or was killed by a signal.
    pub fn is_crash(self) -> bool {
        match self {
            Self::Code(code) => code == PANIC,
            #[cfg(unix)]
            Self::Signal(_) => true,
            Self::Unknown => false,
        }
    }

    /// Returns whether the process was ended by `SIGTERM` or `SIGKILL`.
    pub fn is_termination(self) -> bool {
        #[cfg(unix)]
        if let Self::Signal(signal) = self {
            return matches!(signal, nix::libc::SIGTERM | nix::libc::SIGKILL);
        }
        false
    }
}

impl From<ExitStatus> for ProcessExit {
    fn from(status: ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signal(signal);
        }
        status.code().map_or(Self::Unknown, Self::Code)
    }
}

impl fmt::Display for ProcessExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Code(code) => write!(f, "exit status {code}"),
            #[cfg(unix)]
            Self::Signal(number) => match nix::sys::signal::Signal::try_from(number) {
                Ok(name) => write!(f, "signal {number} ({name})"),
                Err(_) => write!(f, "signal {number}"),
            },
            Self::Unknown => f.write_str("an unknown exit status"),
        }
    }
}
