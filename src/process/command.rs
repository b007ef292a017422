//! Running a command to its end, and collecting what it wrote.

use std::time::{Duration, Instant};

use tokio::io::AsyncWriteExt;

use super::{LogTail, Pipes, ProcessExit, ProcessGroup, Program, SpawnError};
use crate::protocol::MESSAGE_LIMIT;

#[derive(Debug)]
pub struct Output {
    pub exit: ProcessExit,
    pub stdout: String,
    /// Only the tail, if there was much.
    pub stderr: String,
    pub duration: Duration,
}

/// What a command left running in the background. Dropping it kills all of that.
#[derive(Debug)]
pub struct BackgroundProcesses {
    _group: ProcessGroup,
}

#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error("the command did not finish within {}", humantime::format_duration(*limit))]
    TimedOut { limit: Duration, stderr: String },
    #[error("the command wrote more than the limit of {} MiB to stdout", MESSAGE_LIMIT >> 20)]
    TooMuchOutput { stderr: String },
}

impl CommandError {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut { .. })
    }

    pub fn stderr(&self) -> &str {
        match self {
            Self::Spawn(_) => "",
            Self::TimedOut { stderr, .. } | Self::TooMuchOutput { stderr } => stderr,
        }
    }
}

/// Runs a command, and kills whatever it leaves behind.
pub async fn run(
    program: &Program,
    stdin: Option<&str>,
    timeout: Duration,
) -> Result<Output, CommandError> {
    let (output, BackgroundProcesses { _group: group }) =
        run_keeping(program, stdin, timeout).await?;
    group.kill().await;
    Ok(output)
}

/// Runs a command that may start a service in the background.
pub async fn run_keeping(
    program: &Program,
    stdin: Option<&str>,
    timeout: Duration,
) -> Result<(Output, BackgroundProcesses), CommandError> {
    let (group, pipes) = ProcessGroup::spawn(program)?;
    let (input, exited, started) = (
        stdin.unwrap_or_default().to_owned(),
        group.exited(),
        Instant::now(),
    );
    // A task of its own, so that the caller's other work delays neither the pipes nor the clock.
    let collect = tokio::spawn(async move {
        let mut tail = LogTail::default();
        let finished = async {
            let stdout = communicate(pipes, input, &mut tail).await?;
            Some((stdout, exited.await))
        };
        let outcome = tokio::time::timeout(timeout, finished).await;
        let (duration, stderr) = (started.elapsed(), tail.text());
        match outcome {
            Ok(Some((stdout, exit))) => Ok((exit, stdout, stderr, duration)),
            Ok(None) => Err(CommandError::TooMuchOutput { stderr }),
            Err(_) => Err(CommandError::TimedOut {
                limit: timeout,
                stderr,
            }),
        }
    });
    match collect
        .await
        .expect("the task neither panics nor is aborted")
    {
        Ok((exit, stdout, stderr, duration)) => {
            // Decoding can be slow, so it is done here and not on the thread that reads pipes.
            let stdout = String::from_utf8_lossy(&stdout).into_owned();
            let output = Output {
                exit,
                stdout,
                stderr,
                duration,
            };
            Ok((output, BackgroundProcesses { _group: group }))
        }
        Err(error) => {
            group.kill().await;
            Err(error)
        }
    }
}

/// Feeds stdin while it reads both outputs to their end. `None` if stdout passes the limit.
async fn communicate(pipes: Pipes, input: String, tail: &mut LogTail) -> Option<Vec<u8>> {
    let Pipes {
        mut stdin,
        mut stdout,
        mut stderr,
    } = pipes;

    // A command is free not to read its input.
    tokio::spawn(async move { stdin.write_all(input.as_bytes()).await });
    let mut collected = Vec::new();
    while collected.len() <= MESSAGE_LIMIT {
        tokio::select! {
            chunk = stdout.next(), if !stdout.has_ended() => {
                collected.extend_from_slice(chunk.unwrap_or_default());
            }
            chunk = stderr.next(), if !stderr.has_ended() => tail.push(chunk.unwrap_or_default()),
            else => {
                stdout.discard_rest();
                stderr.discard_rest();
                return Some(collected);
            }
        }
    }
    None
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(30);

    fn shell(script: &str) -> Program {
        Program {
            path: "sh".into(),
            args: vec!["-c".into(), script.into()],
            env: Default::default(),
            cwd: std::env::temp_dir(),
        }
    }

    #[tokio::test]
    async fn collects_both_outputs_and_the_status() {
        let program = shell("cat; echo oops >&2; exit 3");
        let output = run(&program, Some("in\n"), PATIENCE).await.unwrap();
        assert_eq!(output.exit.to_string(), "exit status 3");
        assert_eq!((&*output.stdout, output.stderr.trim()), ("in\n", "oops"));
    }

    #[tokio::test]
    async fn a_background_child_lives_until_it_is_killed() {
        let program = shell("sleep 600 & echo started");
        let (output, BackgroundProcesses { _group: group }) =
            run_keeping(&program, None, PATIENCE).await.unwrap();
        assert_eq!(output.stdout, "started\n");
        assert!(!group.empties_within(Duration::from_millis(20)).await);
        group.kill().await;
        assert!(group.empties_within(PATIENCE).await);
    }

    #[tokio::test]
    async fn endless_output_is_refused() {
        let error = run(&shell("yes"), None, PATIENCE).await.unwrap_err();
        assert!(error.to_string().contains("64 MiB"), "{error}");
    }

    #[tokio::test]
    async fn a_missing_program_names_the_path_that_was_searched() {
        let mut program = shell("");
        program.env.insert("PATH".into(), Some("/nowhere".into()));
        let error = run(&program, None, PATIENCE).await.unwrap_err();
        let expected = "cannot start `sh`: no such program on PATH (/nowhere)";
        assert_eq!(error.to_string(), expected);
    }
}
