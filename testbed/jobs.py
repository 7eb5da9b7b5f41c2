"""Volcano's Jobs, and the kinds that make or steer them."""

from collections.abc import Sequence
from typing import Any

from testbed import Json
from testbed.manifests import Resources, pod
from testbed.volcano import BATCH, BUS, FLOW, Strings, custom_object, given

JOB_NAME = "volcano.sh/job-name"
TASK_INDEX = "volcano.sh/task-index"
JOB_VERSION = "volcano.sh/job-version"


def job_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{BATCH}/namespaces/{namespace}/jobs/{name}"


def cron_job_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{BATCH}/namespaces/{namespace}/cronjobs/{name}"


def command_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{BUS}/namespaces/{namespace}/commands/{name}"


def job_template_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{FLOW}/namespaces/{namespace}/jobtemplates/{name}"


def job_flow_path(name: str, namespace: str = "default") -> str:
    return f"/apis/{FLOW}/namespaces/{namespace}/jobflows/{name}"


def policy(
    action: str | None, *events: str, exit_code: int | None = None, timeout: str | None = None
) -> Json:
    """One event goes in `event`, and several in `events`."""
    causes = {"event": events[0]} if len(events) == 1 else {"events": list(events) or None}
    return given({"action": action, **causes, "exitCode": exit_code, "timeout": timeout})


def task(
    name: str | None = "main",
    replicas: int | None = 1,
    *limits: Resources,
    labels: Strings | None = None,
    annotations: Strings | None = None,
    pod_spec: Json | None = None,
    **fields: object,
) -> Json:
    """Its pods have a container for each of `limits`, name no scheduler and never restart.

    Other keywords are fields of the task, as `minAvailable` and `policies` are.
    """
    containers = pod("any", *limits)["spec"]["containers"]
    spec = {"restartPolicy": "Never", "containers": containers, **(pod_spec or {})}
    metadata = given({"labels": labels, "annotations": annotations})
    template = given({"metadata": metadata or None, "spec": spec})
    return given({"name": name, "replicas": replicas, "template": template, **fields})


def job_spec(*tasks: Json, **spec: object) -> Json:
    """Unless told otherwise it has the task `main`, of one pod."""
    return given({"tasks": list(tasks) or [task()], **spec})


def job(
    name: str,
    *tasks: Json,
    namespace: str = "default",
    labels: Strings | None = None,
    annotations: Strings | None = None,
    **spec: object,
) -> Json:
    """Other keywords go in its spec, as `policies` and `plugins` do."""
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return custom_object(BATCH, "Job", job_spec(*tasks, **spec), **metadata)


def command(action: str, target: Json, *, name: str | None = None, **fields: object) -> Json:
    """For a Job or Queue as the API server returned it. By default the server picks the name."""
    metadata = target["metadata"]
    reference = {
        "apiVersion": target["apiVersion"],
        "kind": target["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
    }
    naming = {"name": name} if name else {"generateName": f"{metadata['name']}-{action.lower()}-"}
    return {
        "apiVersion": BUS,
        "kind": "Command",
        "metadata": naming | {"namespace": metadata.get("namespace", "default")},
        "action": action,
        "target": reference,
        **fields,
    }


def cron_job(
    name: str,
    schedule: str = "* * * * *",
    template: Json | None = None,
    *,
    namespace: str = "default",
    job_metadata: Json | None = None,
    **spec: object,
) -> Json:
    """`template` is a `job_spec`. Other keywords go in its own spec, as `timeZone` does."""
    jobs = given({"metadata": job_metadata, "spec": template or job_spec()})
    spec = {"schedule": schedule, "jobTemplate": jobs, **spec}
    return custom_object(BATCH, "CronJob", spec, name=name, namespace=namespace)


def job_template(name: str, *tasks: Json, **options: Any) -> Json:
    """Takes what `job` takes."""
    return job(name, *tasks, **options) | {"apiVersion": FLOW, "kind": "JobTemplate"}


def flow(template: str, after: Sequence[str] = (), *, patch: Json | None = None) -> Json:
    """A step of a JobFlow. `patch` is part of a Job's spec."""
    return given(
        {
            "name": template,
            "dependsOn": {"targets": list(after)} if after else None,
            "patch": None if patch is None else {"jobSpec": patch},
        }
    )


def job_flow(name: str, *flows: Json, namespace: str = "default", **spec: object) -> Json:
    spec = {"flows": list(flows), **spec}
    return custom_object(FLOW, "JobFlow", spec, name=name, namespace=namespace)
