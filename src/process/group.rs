//! A process group is a child process and its descendants, which are awaited and stopped together.

use std::future::poll_fn;
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{OutputPipe, ProcessExit, Program, SpawnError};

/// The first interval at which a group is polled, since only its leader can be awaited.
const POLL: Duration = Duration::from_millis(5);
const LONGEST_POLL: Duration = Duration::from_millis(100);
/// The time to wait for a killed process to disappear. One that is stuck in the kernel may never do
/// so.
const KILL_WAIT: Duration = Duration::from_secs(2);

static LIVE: Mutex<Vec<Weak<GroupMembers>>> = Mutex::new(Vec::new());

/// Kills every group that is still running, without waiting.
pub fn kill_all() {
    for members in LIVE.lock().iter().filter_map(Weak::upgrade) {
        members.kill();
    }
}

/// A signal that stops a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Terminate,
    Interrupt,
    Kill,
}

impl Signal {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Terminate => "SIGTERM",
            Self::Interrupt => "SIGINT",
            Self::Kill => "SIGKILL",
        }
    }
}

/// A running program. Dropping it kills the whole group.
#[derive(Debug)]
pub struct ProcessGroup {
    members: Arc<GroupMembers>,
    exit: watch::Receiver<Option<ProcessExit>>,
}

/// The standard streams of a child process.
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: OutputPipe<ChildStdout>,
    pub stderr: OutputPipe<ChildStderr>,
}

impl ProcessGroup {
    pub fn spawn(program: &Program) -> Result<(Self, Pipes), SpawnError> {
        let mut command = program.command()?;
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let spawned = command.wrap(KillOnDrop).spawn();
        let mut child = spawned.map_err(|error| program.spawn_error(error))?;

        let pid = child.id();
        tracing::debug!(pid, "started a process");

        let (exited, exit) = watch::channel(None);
        let pipes = Pipes {
            stdin: child.stdin().take().expect("stdin is piped"),
            stdout: OutputPipe::new(child.stdout().take().expect("stdout is piped"), &exit),
            stderr: OutputPipe::new(child.stderr().take().expect("stderr is piped"), &exit),
        };
        let members = GroupMembers::register(child);
        let supervised = Arc::clone(&members);
        tokio::spawn(async move {
            let status = supervised.leader_exit().await;
            tracing::debug!(pid, %status, "a process exited");
            exited.send(Some(status))
        });
        Ok((Self { members, exit }, pipes))
    }

    /// Returns the program's exit status, if it has exited. Its children may still be running.
    pub fn exit(&self) -> Option<ProcessExit> {
        *self.exit.borrow()
    }

    /// Waits for the program itself. The future does not keep the group alive.
    pub fn exited(&self) -> impl Future<Output = ProcessExit> + use<> {
        let mut exit = self.exit.clone();
        async move {
            let seen = exit.wait_for(Option::is_some).await;
            seen.ok()
                .and_then(|exit| *exit)
                .unwrap_or(ProcessExit::Unknown)
        }
    }

    /// Waits up to `limit` for the program and all its children to exit, and returns whether they
    /// did.
    pub async fn empties_within(&self, limit: Duration) -> bool {
        let emptied = async {
            self.exited().await;
            let mut pause = POLL;
            while self.members.any_alive().await {
                sleep(pause).await;
                pause = LONGEST_POLL.min(pause * 2);
            }
        };
        timeout(limit, emptied).await.is_ok()
    }

    /// Asks the group to terminate.
    pub fn terminate(&self) {
        self.signal(Signal::Terminate);
    }

    /// Sends a signal to the group. Where there are no signals, this kills the group.
    pub fn signal(&self, signal: Signal) {
        self.members.signal(signal);
    }

    /// Asks the group to terminate, kills it after `limit`, and waits until it is gone.
    pub async fn stop(&self, limit: Duration) {
        self.terminate();
        if !self.empties_within(limit).await {
            self.kill().await;
        }
    }

    pub async fn kill(&self) {
        self.members.kill();
        self.empties_within(KILL_WAIT).await;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.members.kill();
    }
}

#[derive(Debug)]
struct GroupMembers {
    #[cfg(unix)]
    id: Option<u32>,
    /// The group's leader, or `None` once the group is empty and its id may be reused by an
    /// unrelated process.
    leader: Mutex<Option<Box<dyn ChildWrapper>>>,
}

impl GroupMembers {
    fn register(leader: Box<dyn ChildWrapper>) -> Arc<Self> {
        let members = Arc::new(Self {
            #[cfg(unix)]
            id: leader.id(),
            leader: Mutex::new(Some(leader)),
        });
        let mut live = LIVE.lock();
        live.retain(|group| group.strong_count() > 0);
        live.push(Arc::downgrade(&members));
        members
    }

    async fn leader_exit(&self) -> ProcessExit {
        // The state of the wait is stored in the child, so the lock can be released between polls.
        // This waits on the inner child, because the wrapper would wait for the whole group.
        let status = poll_fn(|context| match self.leader.lock().as_mut() {
            Some(leader) => leader
                .inner_mut()
                .wait()
                .as_mut()
                .poll(context)
                .map(Result::ok),
            None => None.into(),
        });
        let exit = status.await.map_or(ProcessExit::Unknown, ProcessExit::from);
        #[cfg(unix)]
        self.id_if_occupied();
        exit
    }

    fn kill(&self) {
        if let Some(leader) = self.leader.lock().as_mut() {
            // This fails only if no process is left to kill.
            let _ = leader.start_kill();
        }
    }

    #[cfg(unix)]
    fn signal(&self, signal: Signal) {
        let number = match signal {
            Signal::Terminate => nix::libc::SIGTERM,
            Signal::Interrupt => nix::libc::SIGINT,
            Signal::Kill => nix::libc::SIGKILL,
        };
        if let Some(leader) = self.leader.lock().as_ref() {
            let _ = leader.signal(number);
        }
    }

    #[cfg(not(unix))]
    fn signal(&self, _: Signal) {
        self.kill();
    }

    /// Returns the group's id if it has members, zombies included, and otherwise forgets the group.
    /// Call it only after the leader has exited.
    #[cfg(unix)]
    fn id_if_occupied(&self) -> Option<u32> {
        let mut leader = self.leader.lock();
        let id = self
            .id
            .filter(|&id| leader.is_some() && accepts_signals(id));
        if id.is_none() {
            *leader = None;
        }
        id
    }

    /// Returns whether any member is running. Call it only after the leader has exited.
    #[cfg(unix)]
    async fn any_alive(&self) -> bool {
        let Some(id) = self.id_if_occupied() else {
            return false;
        };
        // Scanning `/proc` reads a file for every process of the system.
        let scan = tokio::task::spawn_blocking(move || has_living_member(id));
        scan.await.unwrap_or(true)
    }

    /// Returns `false`, because a job object cannot be queried. It kills its members when it is
    /// dropped.
    #[cfg(not(unix))]
    async fn any_alive(&self) -> bool {
        false
    }
}

#[cfg(unix)]
fn accepts_signals(group: u32) -> bool {
    nix::sys::signal::killpg(nix::unistd::Pid::from_raw(group.cast_signed()), None).is_ok()
}

/// Returns whether the group has a member that is not a zombie. Zombies accept signals too, and are
/// never reaped in a container without an init process.
#[cfg(unix)]
fn has_living_member(group: u32) -> bool {
    match std::fs::read_dir("/proc") {
        Ok(processes) if cfg!(target_os = "linux") => processes
            .flatten()
            .filter_map(|process| std::fs::read(process.path().join("stat")).ok())
            .any(|stat| is_living_member(&String::from_utf8_lossy(&stat), group)),
        _ => true,
    }
}

/// Parses `pid (name) state parent group …`, where the name may contain any character.
#[cfg(unix)]
fn is_living_member(stat: &str, group: u32) -> bool {
    let after_name = stat.rsplit_once(')').map_or("", |(_, rest)| rest);
    let mut fields = after_name.split_whitespace();
    !matches!(fields.next(), Some("Z" | "X")) && fields.nth(1) == Some(&group.to_string())
}

#[cfg(all(test, unix))]
mod tests {
    use super::is_living_member;

    #[test]
    fn zombies_and_other_groups_are_not_members() {
        assert!(is_living_member("9 (a) Z (b) S 1 7 7", 7));
        assert!(!is_living_member("9 (sleep) Z 1 7 7", 7));
        assert!(!is_living_member("9 (sleep) S 7 8 7", 7));
    }
}
