"""`allot job` and its kin against the real API server. No controller runs."""

import json
import re
import shlex
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import pytest

from testbed import LOOPBACK, faults, jobs, kubelet, volcano
from testbed.allot import binary
from testbed.api import object_path
from testbed.commands import PATIENCE_SECONDS, allot
from testbed.manifests import pod
from testbed.processes import reserve_port

PAGE = 500
JOB_COLUMNS = "Name Creation Phase JobType Replicas Min Pending Running Succeeded Failed Unknown"
GROUP_COLUMNS = ["Inqueue", "Pending", "Running", "Unknown", "Completed"]
JOB_YAML = """\
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: {name}
  annotations: {{note: "caf\u00e9 --- au lait"}}
spec:
  tasks:
    - name: main
      replicas: 2
      template:
        spec:
          containers: [{{name: main, image: busybox, resources: {{limits: {{cpu: 0.5}}}}}}]
"""


class Shell:
    """A user whose kubeconfig is in the usual place."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.env = {"HOME": str(cluster.folder), "TZ": "UTC"}
        self.config = cluster.folder / ".kube" / "config"
        self.config.parent.mkdir()
        self.configure()

    def configure(self, **options):
        self.cluster.kubeconfig(**options).replace(self.config)

    def run(self, line, **options):
        program, *arguments = shlex.split(line)
        return allot(*arguments, called=program, env=self.env, **options)

    def output(self, line, **options):
        output, errors = self.run(line, **options)
        assert errors == ""
        return output

    def failure(self, line, **options):
        output, errors = self.run(line, status=1, **options)
        assert output == ""
        return errors

    def rows(self, line):
        return [re.split(r" {2,}", row) for row in self.output(line).splitlines()]

    def names(self, line):
        return [row[0] for row in self.rows(line)[1:]]


@pytest.fixture
def shell(job_cluster):
    job_cluster.namespace("ml")
    return Shell(job_cluster)


@pytest.fixture
def api(job_cluster):
    return job_cluster.api


@pytest.fixture
def proxy(job_cluster, shell):
    started = job_cluster.start_proxy()
    shell.configure(via=started)
    return started


def create(api, manifest, **status):
    created = api.create(manifest)
    return api.patch(f"{object_path(manifest)}/status", {"status": status}) if status else created


def stored(api, collection=volcano.JOBS):
    everything = (each["metadata"] for each in api.items(collection))
    return [f"{each['namespace']}/{each['name']}" for each in everything]


def container_of(job):
    return job["spec"]["tasks"][0]["template"]["spec"]["containers"][0]


def ago(**delta):
    return (datetime.now(UTC) - timedelta(**delta)).strftime("%Y-%m-%dT%H:%M:%SZ")


# Running Jobs


def test_flags_shape_the_job(shell, api):
    command = shlex.quote(r"""sh -c 'echo "$HOME"' a\ b "c\"\d" '' """)
    line = f"allot job run -N a -n ml -i alpine -r 3 -m 2 -S other -c {command}"
    assert shell.output(line) == "run job a successfully\n"
    job = api.get(jobs.job_path("a", "ml"))
    (task,) = job["spec"]["tasks"]
    assert (job["spec"]["minAvailable"], job["spec"]["schedulerName"]) == (2, "other")
    assert (task["replicas"], task["template"]["spec"]["restartPolicy"]) == (3, "Never")
    assert task["template"]["metadata"]["labels"] == {"job.volcano.sh": "a"}
    usual = {"cpu": "1000m", "memory": "100Mi"}
    assert container_of(job) == {
        "name": "a",
        "image": "alpine",
        "imagePullPolicy": "IfNotPresent",
        "command": ["sh", "-c", 'echo "$HOME"', "a b", 'c"\\d', ""],
        "resources": {"requests": usual, "limits": usual},
    }


def test_default_amounts_give_way_to_given_ones(shell, api):
    def resources(name, flags):
        shell.output(f"allot job run {name} {flags}")
        return container_of(api.get(jobs.job_path(name)))["resources"]

    raised = resources("a", "-R cpu=2,memory=1Mi,nvidia.com/gpu=1")
    assert raised["limits"] == {"cpu": "2", "memory": "100Mi", "nvidia.com/gpu": "1"}
    assert resources("b", "-L cpu=500m")["requests"] == {"cpu": "500m", "memory": "100Mi"}
    assert resources("c", "-R '' -L ''") == {"requests": {}, "limits": {}}


def test_the_programs_name_decides_the_namespace_and_the_scheduler(shell, api):
    shell.configure(namespace="ml")
    shell.output("allot job run a")
    shell.output("vcctl job run -N b")
    assert "schedulerName" not in api.get(jobs.job_path("a", "ml"))["spec"]
    assert api.get(jobs.job_path("b"))["spec"]["schedulerName"] == "volcano"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_makes_each_of_its_jobs(shell, api, tmp_path, encoding):
    text = "---\n".join(JOB_YAML.format(name=name) for name in "ab")
    (tmp_path / "jobs.txt").write_text(text, encoding=encoding, newline="\r\n")
    output = shell.output(f"allot job run -f {tmp_path}/jobs.txt")
    assert output == "run job a successfully\nrun job b successfully\n"
    job = api.get(jobs.job_path("b"))
    assert job["metadata"]["annotations"] == {"note": "caf\u00e9 --- au lait"}
    assert container_of(job)["resources"] == {"limits": {"cpu": "0.5"}}


def test_a_refused_object_fails_the_command_but_not_the_rest(shell, api):
    listed = [jobs.job("a", minAvailble=1), jobs.job("b", namespace="ml")]
    text = json.dumps({"kind": "List", "items": listed})
    output, errors = shell.run("allot job run -f -", stdin=text, status=1)
    assert re.search(r"Job default/a: .*spec\.minAvailble", errors)
    assert (output, stored(api)) == ("run job b successfully\n", ["ml/b"])
    shell.output("allot job run -f - --validate=false", stdin=json.dumps(listed[0]))
    assert stored(api) == ["default/a", "ml/b"]


def test_scalars_get_the_types_that_kubectl_gives_them(shell, api, tmp_path):
    scalars = (
        "[1, -2, +3, 0644, 0o17, 0x1F, 0b11, 1_000, 08, 2.0, 1e3, yes, No, ON, y, n, tRUE, 1Gi, "
        "'1', \"true\", !!str 5, 0x, 1:30, 1.2.3, _1, 9223372036854775807, &a 7, *a]"
    )
    head = f"apiVersion: {volcano.FLOW}\nkind: JobTemplate\nspec: {{values: {scalars}}}\n"
    shell.output("allot jobtemplate create -f -", stdin=f"{head}metadata: {{name: ours}}")
    (tmp_path / "theirs.yaml").write_text(f"{head}metadata: {{name: theirs}}")
    shell.cluster.plane.kubectl("create", "-f", tmp_path / "theirs.yaml")
    ours, theirs = (json.dumps(each["spec"]) for each in api.items(volcano.JOB_TEMPLATES))
    assert ours == theirs


# Looking at Jobs


def test_job_list_has_vcctls_columns(shell, api):
    tasks = (jobs.task("ps", 2), jobs.task("worker", 19))
    counts = {"pending": 1, "running": 2, "succeeded": 3, "failed": 4, "unknown": 5}
    typed = jobs.job("a-long-name", *tasks, labels={"volcano.sh/job-type": "MPI"})
    first = create(api, typed, state={"phase": "Running"}, minAvailable=7, retryCount=6, **counts)
    second = create(api, jobs.job("b"))
    days = [each["metadata"]["creationTimestamp"].partition("T")[0] for each in (first, second)]
    assert shell.rows("vcctl job list") == [
        [*JOB_COLUMNS.split(), "RetryCount"],
        ["a-long-name", days[0], "Running", "MPI", "21", "7", *"123456"],
        ["b", days[1], "-", "Batch", "1", *"0000000"],
    ]
    lines = shell.output("vcctl job list").splitlines()
    starts = {tuple(word.start() for word in re.finditer(r"\S+", line)) for line in lines}
    assert len(starts) == 1


def test_job_list_filters(shell, api):
    create(api, jobs.job("train-1", queue="research"))
    create(api, jobs.job("train-2", schedulerName="other"))
    create(api, jobs.job("serve", namespace="ml", queue="research"))
    assert shell.names("allot job list -q research") == ["train-1"]
    assert shell.names("allot job list -S other") == ["train-2"]
    assert shell.names("allot job list --selector ain-2") == ["train-2"]
    assert [row[:2] for row in shell.rows("allot job list --all-namespaces -q research")] == [
        ["Namespace", "Name"],
        ["default", "train-1"],
        ["ml", "serve"],
    ]
    assert shell.output("allot job list -q none") == "No resources found\n"


def test_view_shows_the_job_and_only_its_own_events(shell, api):
    manifest = jobs.job("a", jobs.task("main", 2), annotations={"myNote": "\x1b[2J"})
    job = create(api, manifest, state={"phase": "Running"}, minAvailable=2)
    for name, uid in (("a.1", job["metadata"]["uid"]), ("a.2", "a-namesake")):
        event = {"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "Slow"}
        event |= {"metadata": {"name": name, "namespace": "default"}, "message": f"{name}\nsaid"}
        event |= {"involvedObject": {"namespace": "default", "name": "a", "uid": uid}, "count": 3}
        event |= {"firstTimestamp": ago(days=2, hours=4), "lastTimestamp": ago(hours=9)}
        api.create(event | {"source": {"component": "judge"}})
    output = shell.output("allot job view a")
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[:3] == ["Name: a", "Namespace: default", "Labels: <none>"]
    assert {"Phase: Running", "Min Available: 2", "- Name: main", "Replicas: 2"} <= set(lines)
    assert "myNote: \\x1b[2J" in lines
    assert "Managed Fields:" not in lines
    assert lines[-3:] == [
        "Events:",
        "Type Reason Age From Message",
        "Warning Slow 9h (x3 over 2d4h) judge a.1\\x0asaid",
    ]


def test_view_does_without_events_that_it_may_not_read(shell, api, proxy):
    create(api, jobs.job("a"))
    proxy.inject(faults.Fail(faults.match(path=".*/events"), HTTPStatus.FORBIDDEN))
    output, errors = shell.run("allot job view a")
    assert "Spec:" in output
    assert "the Events are left out: HTTP 403" in errors


# Steering Jobs


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ("allot job suspend a -n ml", "AbortJob"),
        ("vcctl job resume -N a -n ml", "ResumeJob"),
        ("vsuspend -n a -N ml", "AbortJob"),
        ("vresume -n a -N ml", "ResumeJob"),
    ],
)
def test_suspend_and_resume_leave_a_command_that_the_job_owns(shell, api, line, action):
    job = create(api, jobs.job("a", namespace="ml"))
    assert shell.output(line) == ""
    (command,) = api.items(volcano.COMMANDS)
    assert (command["action"], command["metadata"]["namespace"]) == (action, "ml")
    assert command["metadata"]["generateName"] == f"a-{action.lower()}-"
    assert jobs.command(action, job)["target"].items() <= command["target"].items()
    assert command["metadata"]["ownerReferences"] == [command["target"]]


def test_delete_takes_only_the_named_job(shell, api):
    shell.cluster.create(jobs.job("a"), jobs.job("b"), jobs.job("a", namespace="ml"))
    assert shell.output("allot job delete a") == "delete job a successfully\n"
    assert re.search("Job default/a: .*not found", shell.failure("allot job delete a"))
    for name in ("", ".", "..", "b/"):
        assert f'"{name}" cannot be a name' in shell.failure(f"allot job delete '{name}'")
    assert stored(api) == ["default/b", "ml/a"]


def test_the_short_forms_swap_their_letters(shell, api):
    shell.env |= {"VOLCANO_DEFAULT_IMAGE": "alpine", "VOLCANO_DEFAULT_JOB_NAMESPACE": "ml"}
    shell.output("vsub -n a")
    assert container_of(api.get(jobs.job_path("a", "ml")))["image"] == "alpine"
    assert shell.names("vjobs -N ml") == ["a"]
    assert shell.rows("vjobs -N ml -n a")[0] == ["Name:", "a"]
    assert shell.output("vcancel -N ml -n a") == "cancel job a successfully\n"
    assert stored(api) == []


# Queues and pods


def test_a_queue_is_created_changed_and_deleted(shell, api):
    assert shell.output("vcctl queue create -n a -w 3") == ""
    assert api.get(volcano.queue_path("a"))["spec"]["weight"] == 3
    assert re.search("Queue a: .*already exists", shell.failure("allot queue create a"))
    shell.output("allot queue operate a -a update -w 5")
    assert api.get(volcano.queue_path("a"))["spec"]["weight"] == 5
    shell.output("allot queue delete a")
    assert api.items(volcano.QUEUES) == []
    assert api.items(volcano.COMMANDS) == []


def test_queues_are_opened_and_closed_by_commands_in_the_default_namespace(shell, api):
    shell.configure(namespace="ml")
    shell.output("allot queue create a -S Closed")
    shell.output("allot queue create b")
    shell.output("allot queue operate a -a open")
    shell.output("allot queue operate b -a close")
    assert [
        (each["metadata"]["namespace"], each["target"]["name"], each["action"])
        for each in api.items(volcano.COMMANDS)
    ] == [
        ("default", "a", "CloseQueue"),
        ("default", "a", "OpenQueue"),
        ("default", "b", "CloseQueue"),
    ]


def test_queues_are_shown_with_their_groups_by_phase(shell, api):
    shell.cluster.create(volcano.queue("a", weight=2), volcano.queue("b", parent="a"))
    shell.cluster.set_queue_state("b", "Closing")
    for index, phase in enumerate(["Running", "Running", "Inqueue", "Completed"]):
        group = volcano.pod_group(f"g{index}", 1, queue="b", namespace=("ml", "default")[index % 2])
        api.create(group | {"status": {"phase": phase}})
    headings = ["Name", "Weight", "State", "Parent", *GROUP_COLUMNS]
    first, second = ["a", "2", "Open", "-", *"00000"], ["b", "1", "Closing", "a", *"10201"]
    assert shell.rows("allot queue list") == [headings, first, second]
    assert shell.rows("vcctl queue get -n b") == [headings, second]
    assert shell.rows("vqueues -n b")[1] == ["b", "1", "Closing", *"10201"]


def test_pod_list_picks_by_job_and_queue(shell, api):
    def of_job(name, job, queue, **options):
        labels = {jobs.JOB_NAME: job, "volcano.sh/queue-name": queue}
        return pod(name, labels=labels, **options)

    first = of_job("a-0", "a", "research")
    create(api, first, **kubelet.running_status(first, restarts=2))
    shell.cluster.create(
        of_job("b-0", "b", "default"),
        of_job("c-0", "c", "research", namespace="ml"),
        pod("lone", annotations={"scheduling.volcano.sh/queue-name": "research"}),
    )
    headings, row = shell.rows("allot pod list -j a")
    assert headings == ["Name", "Ready", "Status", "Restart", "Age"]
    assert re.fullmatch(r"a-0 1/1 Running 2 \d+s", " ".join(row))
    assert shell.names("allot pod list") == ["a-0", "b-0"]
    assert shell.names("allot pod list -q research") == ["a-0", "lone"]
    assert shell.names("allot pod list -A -q research") == ["default", "default", "ml"]


# Flows and templates


def test_flows_are_created_listed_and_deleted(shell, api):
    flows = [jobs.job_flow("a", jobs.flow("t")), jobs.job_flow("b", jobs.flow("t"), namespace="ml")]
    text = "\n".join(map(json.dumps, flows))
    created = shell.output("vcctl jobflow create -f -", stdin=text)
    assert created == "Created JobFlow: default/a\nCreated JobFlow: ml/b\n"
    api.patch(f"{jobs.job_flow_path('a')}/status", {"status": {"state": {"phase": "Running"}}})
    headings, row = shell.rows("allot jobflow get a")
    assert headings == ["Name", "Namespace", "Phase", "Age"]
    assert re.fullmatch(r"a default Running \d+s", " ".join(row))
    assert shell.names("allot jobflow list -A") == ["a", "b"]
    assert shell.output("allot jobflow delete a") == "Deleted JobFlow: default/a\n"
    output, errors = shell.run("allot jobflow delete -f -", stdin=text, status=1)
    assert "JobFlow default/a: HTTP 404" in errors
    assert (output, stored(api, volcano.JOB_FLOWS)) == ("Deleted JobFlow: ml/b\n", [])


def test_what_describe_prints_makes_the_same_objects_again(shell, api, tmp_path):
    awkward = ["no", "0644", "1.10", "~", "", "a: b", " x", "<<", "1\n2\n", "\x1b\u009b\U0001f600"]
    manifest = jobs.job_template("a", words=awkward, others=[1, True, {}, [], {"on": "y"}])
    spec = create(api, manifest)["spec"]
    create(api, jobs.job_template("b"))
    assert shell.rows("allot jobtemplate get b") == [["Name", "Namespace"], ["b", "default"]]
    assert json.loads(shell.output("allot jobtemplate describe a -o json"))["spec"] == spec
    text = shell.output("allot jobtemplate describe")
    assert re.search("managedFields|[\x1b\u009b]", text) is None
    file = tmp_path / "all.yaml"
    file.write_text(text)
    for create_again in (
        lambda: shell.output(f"allot jobtemplate create -f {file}"),
        lambda: shell.cluster.plane.kubectl("create", "-f", file),
    ):
        shell.output(f"allot jobtemplate delete -f {file}")
        create_again()
        assert stored(api, volcano.JOB_TEMPLATES) == ["default/a", "default/b"]
        assert api.get(jobs.job_template_path("a"))["spec"] == spec


# The client


def test_a_long_list_is_read_in_pages(shell, api, proxy):
    names = [f"p{index:03}" for index in range(PAGE + 1)]
    api.create_all(jobs.job_template(name) for name in names)
    try:
        assert shell.names("allot jobtemplate list") == names
        assert ["continue" in each.query for each in proxy.requests] == [False, True]
    finally:
        api.delete(jobs.job_template_path("").removesuffix("/"))  # Quicker than one by one.


def test_only_a_throttled_write_is_sent_again(shell, api, proxy):
    proxy.inject(faults.Fail(faults.match("POST"), HTTPStatus.TOO_MANY_REQUESTS, times=1))
    shell.output("allot job run a")
    proxy.inject(faults.Fail(faults.match("POST"), HTTPStatus.SERVICE_UNAVAILABLE, times=1))
    assert "Job default/b: HTTP 503" in shell.failure("allot job run b")
    assert stored(api) == ["default/a"]


def test_a_silent_server_ends_the_command_in_time(shell, proxy):
    proxy.inject(faults.HoldReply(faults.match("POST")))
    text = "\n".join(json.dumps(jobs.job(name)) for name in "ab")
    errors = shell.failure("allot job run -f - --request-timeout 1s", stdin=text)
    assert errors.endswith("in 1s; the change may have been made even so\n")
    assert "default/b" not in errors


def test_a_signal_ends_the_wait(shell, proxy):
    held = proxy.inject(faults.Hold(faults.match()))
    command = [binary(), "job", "list"]
    with subprocess.Popen(command, env=shell.env, stderr=subprocess.PIPE, text=True) as process:
        shell.cluster.until(lambda: held.hits, "the request")
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert (process.returncode, errors) == (1, "allot job list: interrupted\n")


def test_a_missing_kind_is_told_from_a_missing_object(shell, proxy):
    assert "not found" in shell.failure("allot job view a")
    proxy.inject(faults.Fail(faults.match(), HTTPStatus.NOT_FOUND))
    assert f"serves no jobs of {volcano.BATCH}" in shell.failure("allot job view a")


def test_master_replaces_the_servers_address(shell):
    nowhere = f"https://{LOOPBACK}:{reserve_port()}"
    shell.configure(server={"server": nowhere})
    assert f"no answer from {nowhere}" in shell.failure("allot job list")
    assert shell.names(f"allot job list -s https://{LOOPBACK}:{shell.cluster.plane.port}") == []
    shell.config.unlink()
    assert f"no answer from {nowhere}" in shell.failure(f"allot job list -s {nowhere}")


def test_in_a_pod_the_users_kubeconfig_comes_first(shell, api):
    create(api, jobs.job("a"))
    shell.env |= {"KUBERNETES_SERVICE_HOST": LOOPBACK}
    shell.env |= {"KUBERNETES_SERVICE_PORT": str(reserve_port())}
    assert shell.names("allot job list") == ["a"]


def test_a_credential_plugin_is_waited_for_once(shell):
    def use_plugin(script):
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh"}
        shell.configure(user={"exec": plugin | {"args": ["-c", script]}})

    credential = {"status": {"token": shell.cluster.plane.tokens["admin"]}}
    use_plugin(f"echo '{json.dumps(credential)}'")
    assert shell.names("allot job list") == []
    use_plugin("echo log in first >&2; exit 1")
    assert shell.failure("allot job list").count("log in first") == 1
