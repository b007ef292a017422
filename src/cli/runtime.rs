//! What surrounds any work with servers: the runtime, the reporter and the signals.

use std::{
    io,
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender, TryRecvError},
    },
    thread,
    time::Duration,
};

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::{
    Exit,
    args::{ConnectionArgs, ConsoleArgs},
    load::Loaded,
    signals::Signals,
};
use crate::{
    events::Event,
    process,
    report::{EventHandler, Reporter, RunSummary, Settings, SimpleReporter, Verbosity},
    runner::{Emitter, Launcher},
    syntax::document::Diagnostic,
};

const BATCH: Duration = Duration::from_millis(5);
/// How long the readers of stdout and stderr get after an interrupt.
const OUTPUT_WAIT: Duration = Duration::from_secs(2);

/// How work ended, whatever its results.
struct Completion {
    interrupted: bool,
    build_failed: bool,
    /// Both are kept to hear of an interrupt while the output is written.
    runtime: Option<Runtime>,
    signals: Option<Signals>,
}

impl Completion {
    fn exit(&self, has_failure: bool, has_run_nothing: bool) -> Exit {
        let ranked = [
            (self.interrupted, Exit::Interrupted),
            (self.build_failed, Exit::BuildFailed),
            (has_failure, Exit::Failure),
            (has_run_nothing, Exit::NothingRan),
        ];
        let first = ranked
            .into_iter()
            .find_map(|(applies, exit)| applies.then_some(exit));
        first.unwrap_or(Exit::Success)
    }

    fn exit_after(&self, conclusion: RunSummary) -> Exit {
        self.exit(
            conclusion.failed || conclusion.unwritten,
            conclusion.is_unmatched || conclusion.only_missing_tools,
        )
    }

    /// From now on an interrupt ends the process, even if nobody reads what it still has to print.
    fn exit_when_interrupted(&mut self, exit: Exit) {
        let (Some(runtime), Some(mut signals)) = (&self.runtime, self.signals.take()) else {
            return;
        };
        let was_interrupted = self.interrupted;
        runtime.spawn(async move {
            if !was_interrupted {
                signals.next().await;
            }
            tokio::time::sleep(OUTPUT_WAIT).await;
            std::process::exit(exit as i32)
        });
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        // A name lookup that still hangs must not keep the user waiting.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Does `work`, whose token is cancelled by the first interrupt, and writes every report.
pub fn with_reports(
    loaded: &Loaded,
    connection_args: &ConnectionArgs,
    settings: Settings,
    work: impl AsyncFnOnce(&Launcher, CancellationToken),
) -> Result<Exit, Exit> {
    let verbosity = settings.verbosity;
    let reporter = Reporter::new(settings).rooted_at(&loaded.project.root);
    let (mut ending, reporter) = before(reporter, loaded, connection_args, verbosity, work)?;
    let conclusion = reporter.finish(ending.interrupted, |conclusion| {
        ending.exit_when_interrupted(ending.exit_after(conclusion))
    });
    Ok(ending.exit_after(conclusion))
}

/// The same with no reports, for a command whose result is something else.
pub fn with_simple_reporter(
    loaded: &Loaded,
    connection_args: &ConnectionArgs,
    console: &ConsoleArgs,
    work: impl AsyncFnOnce(&Launcher, CancellationToken),
) -> Result<Exit, Exit> {
    let verbosity = console.verbosity();
    let (mut ending, reporter) = before(
        SimpleReporter::new(verbosity),
        loaded,
        connection_args,
        verbosity,
        work,
    )?;
    ending.exit_when_interrupted(Exit::Interrupted);
    let exit = ending.exit(reporter.finish(), false);
    // The command has yet to print its result, and the process ends after that.
    std::mem::forget(ending);
    Ok(exit)
}

/// The audience has a thread of its own, so that a slow terminal holds up no case.
fn before<A: EventHandler + Send + 'static>(
    handler: A,
    loaded: &Loaded,
    connection_args: &ConnectionArgs,
    verbosity: Verbosity,
    work: impl AsyncFnOnce(&Launcher, CancellationToken),
) -> Result<(Completion, A), Exit> {
    let (sender, events) = mpsc::channel();
    let reporting = thread::spawn(move || report(handler, &events));
    let ending = with_launcher(loaded, connection_args, verbosity, sender, work)?;
    reporting.thread().unpark();
    Ok((
        ending,
        reporting
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
    ))
}

fn report<A: EventHandler>(mut handler: A, events: &Receiver<Event>) -> A {
    while let Ok(first) = events.recv() {
        handler.handle(first);
        let gap = loop {
            match events.try_recv() {
                Ok(event) => handler.handle(event),
                Err(gap) => break gap,
            }
        };
        handler.flush();
        if gap == TryRecvError::Empty {
            // Being woken for each event costs more than handling it. The end of the work cuts this short.
            thread::park_timeout(BATCH);
        }
    }
    handler
}

/// Does `work`, and closes `events` once nothing more can come.
fn with_launcher(
    loaded: &Loaded,
    connection_args: &ConnectionArgs,
    verbosity: Verbosity,
    events: Sender<Event>,
    work: impl AsyncFnOnce(&Launcher, CancellationToken),
) -> Result<Completion, Exit> {
    let cannot_start =
        |error: io::Error| Exit::Failure.because(Diagnostic::new(format!("cannot start: {error}")));
    let mut launcher = Launcher::new(
        &loaded.project,
        loaded.workspace.clone(),
        loaded.location.cargo.clone(),
        Arc::clone(&loaded.environment),
        Emitter::new(Arc::clone(&loaded.secrets), events),
    );
    for warning in &loaded.warnings {
        launcher.emitter.emit(Event::Warning(warning.clone()));
    }
    launcher.protocol = connection_args.protocol;
    launcher.startup_timeout = connection_args.startup_timeout;
    launcher.shows_wire = verbosity == Verbosity::Verbose;

    // Cases run on this thread. Replies are read and timed on the worker, so that judging a large
    // answer or removing a folder delays none.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .map_err(cannot_start)?;
    let interrupt = CancellationToken::new();
    let finished = runtime.block_on(async {
        let mut signals = Signals::listen()?;
        tokio::select! {
            () = work(&launcher, interrupt.clone()) => {}
            () = second_interrupt(&mut signals, &interrupt, &launcher.emitter) => process::kill_all(),
        }
        Ok(signals) });
    Ok(Completion {
        interrupted: interrupt.is_cancelled(),
        build_failed: launcher.build_failed(),
        signals: Some(finished.map_err(cannot_start)?),
        runtime: Some(runtime),
    })
}

async fn second_interrupt(signals: &mut Signals, interrupt: &CancellationToken, emitter: &Emitter) {
    signals.next().await;
    let text = "running the after-hooks; interrupt again to kill everything".to_owned();
    emitter.emit(Event::Note {
        word: "Interrupted",
        text,
    });
    interrupt.cancel();
    signals.next().await;
}
