"""What surrounds every kind of study: its folder, its workers, its journal and Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from prognos.clock import Deadline
from prognos.engine import Progress
from prognos.errors import FaultError, InputError
from prognos.executor import Executor, cores, threads
from prognos.model.file import FILE_NAME, load
from prognos.model.model import Model
from prognos.run import folder
from prognos.run.base import Circumstances, Run
from prognos.run.identity import Identity
from prognos.run.intake import Intake, take_in
from prognos.run.journal import Digests, written
from prognos.run.nuisances import weighted_by_predictors
from prognos.run.recipe import Source, study_toml
from prognos.run.saved import Saved
from prognos.study import Study

NUISANCE_SHARE, ENGINE_SHARE = 0.3, 0.85
"""Of what is left of a budget. The rest is for uncertainty, importance and the run folder."""
PATIENCE, PATIENCE_SHARE, LEAST_PATIENCE = 600, 0.2, 10
"""A fit has hung after so many silent seconds; or this share of a budget, if that is less."""
THEN_RESUME = " Then add --resume to carry on."
EXPOSED = (
    "Patients' data went to the cluster unencrypted. Unless its network is private, use a tls:// "
    "address."
)


@dataclass(frozen=True)
class Session:
    study: Study
    source: Source | None
    intake: Intake
    identity: Identity
    executor: Executor
    deadline: Deadline
    progress: Progress
    started: float

    def circumstances(self, again: Study | None) -> Circumstances:
        """`again` is the study that repeats this one, if any does."""
        recipe = study_toml(again, self.source) if again else None
        seconds = time.monotonic() - self.started
        return Circumstances(
            self.study, self.identity, seconds, self.deadline, recipe, self.deadline.interrupted
        )


def conducted(
    work: Callable[[Session], Run],
    data: Any,
    study: Study,
    started: float,
    progress: Progress,
    earlier: Model | None = None,
) -> Run:
    """`started` is when the budget began, on the monotonic clock."""
    deadline = Deadline(started + study.budget) if study.budget else Deadline()
    if study.resume and not study.out:
        raise InputError("--resume needs --out: the folder of the run to carry on with.")
    with ExitStack() as stack:
        held = None
        if study.out:
            held = stack.enter_context(folder.held(study.out, study.overwrite or study.resume))
            stack.enter_context(_resumable(held))
        # Workers start while the table is read, and go before the report is drawn.
        fitting = stack.enter_context(ExitStack())
        executor, notes = _executor(study, held, fitting)
        progress("reading the table", 0)
        # With --treatment, the metric is of the effects and not of the outcome.
        read = study.model_copy(update={"metric": None}) if study.treatment else study
        intake, source = take_in(data, read, earlier), Source.of(data)
        intake = replace(intake, warnings=intake.warnings + notes)
        identity = Identity.of(study, source, intake, earlier, digests := Digests())
        session = Session(study, source, intake, identity, executor, deadline, progress, started)
        if held:
            if _finished(held, identity, study):
                model = load(held.path, trust=bool(study.components))
                return Saved(session.circumstances(None), intake, model, held.path)
            executor.journal = fitting.enter_context(written(held.journal, digests))
        progress("waiting for the cluster's workers" if study.cluster else "fitting", 0.01)
        with _interruptible(deadline):
            run = work(_with_nuisances(session))
            fitting.close()
            _conclude(run, held, progress)
        return run


def _conclude(run: Run, held: folder.Held | None, progress: Progress) -> None:
    if run.circumstances.interrupted and not run.model.scorer.forms:
        raise KeyboardInterrupt
    if run.study.budget or run.deadline.interrupted:
        run.summary  # noqa: B018  Read later, it would find the time spent.
    if held:
        progress("writing the report" if run.study.report else "writing the run folder", 0.97)
        run.write(held)


def _with_nuisances(session: Session) -> Session:
    study, limit = session.study, session.deadline.share(NUISANCE_SHARE)
    if study.treatment and study.every:  # Plans have a model of censoring for each step.
        return session
    intake = weighted_by_predictors(session.intake, study.seed, session.executor, limit)
    return replace(session, intake=intake)


def _finished(held: folder.Held, identity: Identity, study: Study) -> bool:
    """If not, the folder is marked as this run's, and keeps only what it can use."""
    if study.resume and (unfinished := Identity.read(held.identity)):
        identity.check(unfinished, held.path, finished=False)
        return False
    if study.resume and (held.path / FILE_NAME).exists():
        finished = Identity.read(held.path / "private" / folder.IDENTITY)
        if finished and (finished == identity or not study.overwrite):
            identity.check(finished, held.path, finished=True)
            return True
        if not study.overwrite:
            raise InputError(
                f"{held.path} holds a finished run, with no record of its data to compare. Choose "
                "another --out, or add --overwrite."
            )
    held.begin(identity.content)
    return False


@contextmanager
def _resumable(held: folder.Held) -> Iterator[None]:
    """A study that is refused leaves nothing of its own. One that meets a fault can be resumed."""
    inherited = held.identity.exists()
    try:
        yield
    except FaultError as error:
        raise FaultError(f"{error}{THEN_RESUME * held.identity.exists()}") from None
    except InputError:
        if not inherited:
            held.forget()
        raise


def isolating(study: Study) -> bool:
    """Whether fits get processes, which cost as much to start as a whole standard run."""
    return study.effort == "thorough"


def _executor(
    study: Study, held: folder.Held | None, stack: ExitStack
) -> tuple[Executor, list[str]]:
    isolated, notes = isolating(study), list[str]()
    if not (study.cluster or isolated):
        return stack.enter_context(threads(study.jobs)), notes
    from prognos.workers.remote import Crew, Workers, remote

    workers: Workers
    shared = held.scratch if held else None
    if study.cluster:
        from prognos.workers.cluster import Cluster, exposed

        workers = cluster = Cluster(study.cluster, isolated)
        notes += [EXPOSED] * exposed(cluster.address)
    else:
        workers = Crew(study.jobs or cores())
    patience = min(PATIENCE, max(PATIENCE_SHARE * (study.budget or math.inf), LEAST_PATIENCE))
    return stack.enter_context(
        remote(workers, study.jobs, shared, study.patience or patience)
    ), notes


@contextmanager
def _interruptible(deadline: Deadline) -> Iterator[None]:
    """The first Ctrl-C ends the search, and the second the run. A caller's own handler stays."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        deadline.interrupt()

    main = threading.current_thread() is threading.main_thread()
    if ours := main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except BaseException:
        deadline.expire()  # This stops the fits that are still running.
        raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
