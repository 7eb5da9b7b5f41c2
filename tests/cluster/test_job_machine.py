"""Every row of a Job's state machine. Each is a Job of its own, and all share one controller."""

from concurrent.futures import ThreadPoolExecutor
from operator import methodcaller

import pytest

from testbed.jobs import policy, task

from .jobs import job_scenario
from .lives import LINGERING, lives_in

ROWS_AT_ONCE = 12
SOON = "1s"
NEVER = "1h"


class Steps:
    """`do.fail("a-0")` is a call of `Life.fail` that is made later."""

    def __getattr__(self, name):
        return lambda *arguments, **keywords: methodcaller(name, *arguments, **keywords)


do = Steps()
ROWS = {}


def row(name, *steps, tasks=(), **spec):
    assert name not in ROWS
    ROWS[name] = (tasks, spec, steps)


def started(name, *steps, **options):
    row(name, do.start(), *steps, **options)


# Each phase, with each action that a Command can carry

ACTIONS = ("AbortJob", "RestartJob", "TerminateJob", "CompleteJob", "ResumeJob")
MEANINGLESS = ("RestartTask", "RestartPartition", "RestartPod", "SyncJob", "Dance")
WHILE_ACTIVE = {
    "AbortJob": "Aborting",
    "RestartJob": "Restarting",
    "TerminateJob": "Terminating",
    "CompleteJob": "Completing",
}
WHILE_SUSPENDED = {"ResumeJob": "Restarting"}
PHASES = {
    "Pending": ([do.expect_all_made()], WHILE_ACTIVE),
    "Running": ([do.start()], WHILE_ACTIVE),
    "Restarting": ([do.start(), do.command("RestartJob")], WHILE_ACTIVE),
    "Aborting": ([do.start(), do.command("AbortJob")], WHILE_SUSPENDED),
    "Terminating": ([do.start(), do.command("TerminateJob")], {}),
    "Completing": ([do.start(), do.command("CompleteJob")], {}),
    "Aborted": ([do.start(), do.command("AbortJob"), do.let_go("a-0")], WHILE_SUSPENDED),
    "Terminated": ([do.start(), do.command("TerminateJob"), do.let_go("a-0")], {}),
    "Completed": ([do.start(), do.succeed("a-0")], {}),
    "Failed": ([do.start(), do.fail("a-0")], {}),
}
AT_REST = {
    "Aborting": "Aborted",
    "Restarting": "Pending",
    "Terminating": "Terminated",
    "Completing": "Completed",
}


def command_rows(phase, way_there, moves):
    reach = (*way_there, do.expect(phase), do.mark())
    tasks = [task("a", pod_spec=LINGERING)]
    ignored = [action for action in (*ACTIONS, *MEANINGLESS) if action not in moves]
    row(
        f"{phase} ignores the rest",
        *reach,
        do.command(*ignored),
        do.expect_phases(phase),
        tasks=tasks,
    )
    for action, target in moves.items():
        way = (phase, target, AT_REST[target])[phase == target :]
        retries = (phase == "Restarting") + (action == "RestartJob")
        row(
            f"{phase} obeys {action}",
            *reach,
            do.command(action),
            *([] if phase == "Aborted" else [do.expect(target, terminating=1), do.let_go("a-0")]),
            do.expect(AT_REST[target], retryCount=retries, terminating=0),
            do.expect_phases(" ".join(way)),
            do.expect_pods(new="a-0" if target == "Restarting" else ""),
            *([] if target == "Restarting" else [do.expect_no_group()]),
            tasks=tasks,
        )


for each, (steps, moves) in PHASES.items():
    command_rows(each, steps, moves)

# Each action of a policy, in both phases that have pods

PARTITIONED = task("a", 4, partitionPolicy={"totalPartitions": 2, "partitionSize": 2})
OUTCOMES = {
    "AbortJob": ("Aborting Aborted", 0, 1, "a-2", ""),
    "TerminateJob": ("Terminating Terminated", 0, 1, "a-2", ""),
    "CompleteJob": ("Completing Completed", 0, 1, "a-2", ""),
    "RestartJob": ("Restarting Pending", 1, 1, "", "a-0 a-1 a-2 a-3 b-0"),
    "RestartTask": ("Restarting Pending", 1, 0, "b-0", "a-0 a-1 a-2 a-3"),
    "RestartPartition": ("Restarting Pending", 1, 0, "a-0 a-1 b-0", "a-2 a-3"),
    "RestartPod": ("Restarting Pending", 1, 0, "a-0 a-1 a-3 b-0", "a-2"),
}
for each in ("Pending", "Running"):
    for action, (phases, retries, version, kept, new) in OUTCOMES.items():
        row(
            f"{each} has the policy {action}",
            *PHASES[each][0],
            do.fail("a-2"),
            do.expect_phases(f"{each} {phases}"),
            do.expect_pods(kept, new),
            do.expect(phases.split()[-1], retryCount=retries, version=version),
            tasks=[PARTITIONED, task("b")],
            policies=[policy(action, "PodFailed")],
        )

# Each event, against its own policy, against *, and against a policy for all the others

EVENTS = {
    "PodFailed": ([do.fail("a-0")], [do.expect("Running", failed=1)]),
    "PodEvicted": ([do.delete("a-0")], [do.expect("Pending", pending=1)]),
    "TaskCompleted": ([do.succeed("b-0")], [do.expect("Running", succeeded=1)]),
    "TaskFailed": (
        [do.run("a-0", restarts=2), do.run("a-1", restarts=1)],
        [do.succeed("a-0"), do.expect("Running", succeeded=1)],
    ),
    "Unknown": ([do.set_group_phase("Unknown")], [do.command("SyncJob"), do.expect("Running")]),
}
for event, (cause, no_action) in EVENTS.items():
    others = [name for name in (*EVENTS, "PodPending", "JobUpdated") if name != event]
    for name in (event, "*"):
        started(
            f"{event} meets {name}",
            *cause,
            do.expect("Aborted", event),
            policies=[policy("AbortJob", name)],
        )
    started(f"{event} meets no other", *cause, *no_action, policies=[policy("AbortJob", *others)])

ABORT_ON_ANY = [policy("AbortJob", "*")]
started(
    "one success of two completes no task",
    do.succeed("a-0"),
    do.expect("Running", succeeded=1),
    do.succeed("a-1"),
    do.expect("Aborted", "TaskCompleted", succeeded=2),
    policies=ABORT_ON_ANY,
)
started(
    "a task has its own maxRetry",
    do.run("a-0", restarts=4),
    do.succeed("a-1"),
    do.expect("Running", succeeded=1),
    do.run("a-0", restarts=5),
    do.expect("Aborted", "TaskFailed"),
    tasks=[task("a", 2, maxRetry=5)],
    policies=ABORT_ON_ANY,
)
started(
    "a pod that fails as it is deleted was evicted",
    do.delete("a-0", 3600),
    do.fail("a-0", 143),
    do.expect("Running", terminating=1, running=0, failed=0),
    do.let_go("a-0"),
    do.expect("Aborted", "PodEvicted"),
    tasks=[task("a", pod_spec=LINGERING)],
    policies=ABORT_ON_ANY,
)
started(
    "Unknown counts after a restart too",
    do.command("RestartJob"),
    do.expect_pods(new="a-0 a-1 b-0"),
    do.start(),
    do.set_group_phase("Unknown"),
    do.expect("Aborted", "Unknown", retryCount=1),
    policies=ABORT_ON_ANY,
)
started(
    "ResumeJob as a policy does nothing",
    do.fail("a-0"),
    do.expect("Running", failed=1),
    policies=[policy("ResumeJob", "PodFailed")],
)

# Which policy

ON_3 = policy("TerminateJob", exit_code=3)
ON_FAILURE = policy("AbortJob", "PodFailed")
for name, of_task, of_job, codes, phase in [
    ("its exit code", [], [ON_3], [3], "Terminated"),
    ("another exit code", [], [ON_3], [4], "Running"),
    ("a later container's exit code", [], [ON_3], [0, 3], "Terminated"),
    ("only the first exit code", [], [ON_3], [4, 3], "Running"),
    ("a code before an event", [], [ON_3, ON_FAILURE], [3], "Terminated"),
    ("an event before a code", [], [ON_FAILURE, ON_3], [3], "Aborted"),
    ("the task's before the Job's", [ON_FAILURE], [ON_3], [3], "Aborted"),
    ("the Job's if the task's miss", [ON_3], [ON_FAILURE], [4], "Aborted"),
]:
    started(
        f"policy by {name}",
        do.fail("a-0", *codes),
        do.expect(phase, failed=1),
        tasks=[task("a", 2, {}, {}, policies=of_task)],
        policies=of_job,
    )
started(
    "a task's policy is not another's",
    do.fail("b-0"),
    do.expect("Running", failed=1),
    tasks=[task("a", policies=[ON_FAILURE]), task("b")],
)

# Timeouts

row(
    "a pod is pending for too long",
    do.expect("Aborted", "PodPending"),
    policies=[policy("AbortJob", "PodPending", timeout=SOON)],
)
started("PodPending needs a timeout", policies=[policy("AbortJob", "PodPending")])
started("a pod starts in time", policies=[policy("AbortJob", "PodPending", timeout=NEVER)])
started(
    "a timeout runs out",
    do.fail("a-0"),
    do.expect("Aborted", "PodFailed"),
    tasks=[task("a")],
    policies=[policy("AbortJob", "PodFailed", timeout=SOON)],
)
started(
    "a timeout defers the end",
    do.fail("a-0"),
    do.expect("Running", failed=1),
    do.command("SyncJob"),
    do.expect_phases("Running"),
    tasks=[task("a")],
    policies=[policy("AbortJob", "PodFailed", timeout=NEVER)],
)
started(
    "a pod that runs again cancels its timeout",
    do.delete("a-0"),
    do.expect_pods(new="a-0"),
    do.start(),
    do.fail("a-0"),
    do.expect("Failed"),
    tasks=[task("a")],
    policies=[policy("AbortJob", "PodEvicted", timeout=NEVER)],
)
started(
    "a restart cancels the timeouts in its scope",
    do.fail("a-0"),
    do.fail("a-1", 3),
    do.expect_pods(new="a-0 a-1"),
    do.fail("a-0 a-1", 4),
    do.expect("Failed", "TooFewSucceeded"),
    tasks=[task("a", 2)],
    policies=[policy("AbortJob", exit_code=1, timeout=NEVER), policy("RestartTask", exit_code=3)],
)

# Retries

RESTART = [policy("RestartJob", "PodFailed")]
ONE_MORE_RUN = (do.fail("a-0"), do.expect_pods(new="a-0 a-1 b-0"), do.start())
for max_retry, runs in ((None, 3), (1, 1), (2, 2)):
    started(
        f"maxRetry {max_retry} allows {runs} runs and keeps the last logs",
        *ONE_MORE_RUN * (runs - 1),
        do.succeed("b-0"),
        do.fail("a-0"),
        do.expect("Failed", "MaxRetryReached", retryCount=runs, failed=1, succeeded=1),
        do.expect_pods("a-0 b-0"),
        do.expect_phases("Running Restarting Failed"),
        do.expect_no_group(),
        policies=RESTART,
        maxRetry=max_retry,
    )
started(
    "restarts of one pod count too",
    do.fail("a-0"),
    do.expect("Failed", "MaxRetryReached"),
    do.expect_pods("a-0"),
    policies=[policy("RestartPod", "PodFailed")],
    maxRetry=1,
)
started(
    "a restart runs finished pods again, and evicts nothing",
    do.succeed("b-0"),
    do.fail("a-0"),
    do.expect("Pending", pending=3, retryCount=1),
    do.expect_pods(new="a-0 a-1 b-0"),
    policies=[*RESTART, policy("AbortJob", "PodEvicted")],
)
started(
    "resuming costs no retry, and replaces all but what succeeded",
    do.succeed("b-0"),
    do.fail("a-0"),
    do.expect("Running", succeeded=1, failed=1),
    do.command("AbortJob", "ResumeJob", "AbortJob", "ResumeJob"),
    do.expect("Pending", pending=2, succeeded=1, failed=0, retryCount=0),
    do.expect_pods("b-0", "a-0 a-1"),
    maxRetry=1,
)

# How a Job ends by itself

for name, least_of_a, spec, failing, phase in [
    ("all succeed", None, {}, "", "Completed"),
    ("one fails", None, {}, "a-0", "Failed"),
    ("minAvailable succeed", None, {"minAvailable": 2}, "b-0", "Completed"),
    ("fewer than minAvailable succeed", None, {"minAvailable": 2}, "a-0 b-0", "Failed"),
    ("each task has its minimum", 1, {}, "a-0", "Completed"),
    ("a task misses its minimum", 1, {}, "b-0", "Failed"),
    ("minSuccess is missed", None, {"minAvailable": 1, "minSuccess": 3}, "a-0", "Failed"),
]:
    others = [pod for pod in ("a-0", "a-1", "b-0") if pod not in failing]
    started(
        f"{name}: {phase}",
        do.fail(failing),
        do.succeed(" ".join(others)),
        do.expect(phase, succeeded=len(others), failed=len(failing.split()), running=0),
        do.expect_no_group(),
        do.expect_pods("a-0 a-1 b-0"),
        tasks=[task("a", 2, minAvailable=least_of_a), task("b")],
        **spec,
    )
started(
    "minSuccess ends the rest",
    do.succeed("a-0"),
    do.expect("Running", succeeded=1),
    do.succeed("b-0"),
    do.expect("Completed", succeeded=2, running=0, terminating=0),
    do.expect_pods("a-0 b-0"),
    minSuccess=2,
)
row(
    "it runs from minAvailable pods on",
    do.expect_all_made(),
    do.run("a-0"),
    do.expect("Pending", running=1),
    do.fail("a-1"),
    do.expect("Running", running=1, failed=1, pending=1),
    do.delete("a-0"),
    do.expect("Pending", pending=2),
    minAvailable=2,
)
started(
    "finished pods that are deleted stay finished",
    do.succeed("a-0"),
    do.fail("a-1"),
    do.delete("a-0 a-1"),
    do.succeed("b-0"),
    do.expect("Failed", succeeded=2, failed=1),
    do.expect_pods("b-0"),
    policies=[policy("AbortJob", "PodEvicted")],
)
for phase, ending in (
    ("Completed", do.succeed("a-0")),
    ("Failed", do.fail("a-0")),
    ("Terminated", do.command("TerminateJob")),
):
    started(
        f"{phase} is deleted after its TTL",
        ending,
        do.expect(phase),
        do.expect_deletion(),
        tasks=[task("a")],
        ttlSecondsAfterFinished=1,
    )
started(
    "Aborted has no TTL",
    do.command("AbortJob"),
    do.expect("Aborted"),
    do.command("SyncJob", "ResumeJob"),
    do.expect("Pending", pending=3),
    ttlSecondsAfterFinished=0,
)

# Dependencies


def after(iteration):
    last = task("c", dependsOn={"name": ["a", "b"], "iteration": iteration})
    return [task("a", 2, minAvailable=1), task("b"), last]


row(
    "a task waits until all others are ready",
    do.succeed("a-0"),
    do.run("b-0", ready=False),
    do.expect("Pending", succeeded=1, running=1),
    do.command("SyncJob"),
    do.expect_pods(new="a-0 a-1 b-0"),
    do.run("b-0"),
    do.run("c-0"),
    do.expect("Running"),
    tasks=after("all"),
)
row(
    "a task waits until any other is ready",
    do.expect("Pending", pending=3),
    do.expect_pods(new="a-0 a-1 b-0"),
    do.run("b-0"),
    do.expect_pods(new="a-0 a-1 b-0 c-0"),
    tasks=after("any"),
)

# Scaling

started(
    "scaling up adds pods",
    do.scale(3),
    do.expect_pods("a-0 a-1 b-0", "a-2"),
    do.expect("Pending", minAvailable=4, pending=1),
)
started(
    "scaling down evicts nothing",
    do.scale(1),
    do.expect("Running", minAvailable=2, running=2, terminating=0),
    do.expect_pods("a-0 b-0"),
    policies=ABORT_ON_ANY,
)
started(
    "scaling down and up again evicts nothing",
    do.scale(1),
    do.expect("Running", terminating=1),
    do.expect_pods("a-0"),
    do.scale(2),
    do.expect(None, minAvailable=2),
    do.let_go("a-1"),
    do.expect("Pending", pending=1),
    tasks=[task("a", 2, pod_spec=LINGERING)],
    policies=ABORT_ON_ANY,
)
started(
    "scaled to nothing, it goes on",
    do.scale(0),
    do.expect("Running", running=0, terminating=0),
    do.scale(1),
    do.expect_pods(new="a-0"),
    tasks=[task("a")],
)

# Specs that cannot be run

TOO_MANY, ENOUGH = {"/spec/minAvailable": 9}, {"/spec/minAvailable": 3}
row(
    "an invalid Job fails, and revives when it is mended",
    do.expect("Failed", "InvalidSpec"),
    do.expect_pods(),
    do.edit(ENOUGH),
    do.start(),
    minAvailable=9,
)
started(
    "a started Job is frozen while it is invalid",
    do.edit(TOO_MANY),
    do.expect("Running", "InvalidSpec"),
    do.fail("a-0"),
    do.command("SyncJob"),
    do.expect_pods("a-0 a-1 b-0"),
    do.edit(ENOUGH),
    do.expect("Aborted", "PodFailed"),
    policies=ABORT_ON_ANY,
)
started(
    "a frozen Job forgets nothing",
    do.succeed("b-0"),
    do.expect("Running", succeeded=1),
    do.delete("b-0"),
    do.scale(60000),
    do.expect("Running", "InvalidSpec"),
    do.command("RestartJob"),
    do.scale(2),
    do.expect("Running", 0, succeeded=1, running=2),
    do.expect_pods("a-0 a-1"),
)
started(
    "a frozen Job can be ended",
    do.edit(TOO_MANY),
    do.expect("Running", "InvalidSpec"),
    do.command("TerminateJob"),
    do.expect("Terminated"),
    do.expect_pods(),
)


def live(lives, name, tasks, spec, steps):
    life = lives.create(name, *tasks, **spec)
    for step in steps:
        step(life)


@pytest.fixture(scope="module")
def outcomes(request, batch_plane, tmp_path_factory):
    """Rows mostly wait, so those that were selected run side by side."""
    items = [item for item in request.session.items if item.path == request.path]
    with (
        job_scenario(batch_plane, tmp_path_factory.mktemp("machine")) as cluster,
        lives_in(cluster) as lives,
    ):
        cluster.start_controller()
        pool = ThreadPoolExecutor(ROWS_AT_ONCE)
        names = [item.callspec.params["name"] for item in items]
        yield {
            name: pool.submit(live, lives, f"row{index}", *ROWS[name])
            for index, name in enumerate(names)
        }
        pool.shutdown(cancel_futures=True)


@pytest.mark.parametrize("name", ROWS)
def test_row(outcomes, name):
    outcomes[name].result()
