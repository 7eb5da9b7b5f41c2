"""HAMi's routes, called as kube-scheduler and autoscalers call them."""

import signal
from http import HTTPStatus

import pytest

from testbed import hami
from testbed.allot import SCHEDULER
from testbed.api import ApiError, pod_path
from testbed.extender_client import ExtenderClient, bind_order
from testbed.faults import DropReply, Expire, Fail, Hold, Stall, match
from testbed.manifests import GPU, GPU_MEMORY, cards, gpu, node, pod, quota, shared_node

from .guests import (
    LASTING_RESERVATIONS,
    MOST_OF_A_CARD,
    RETRY_ANNOTATION,
    annotations_of,
    guest,
    in_background,
    running,
    start_extender,
    submit,
)
from .scenario import card_ids, node_of
from .traffic import BINDS, POD_LISTS, POD_WATCHES, WRITE_METHODS, WRITES, binds_of

NO_ROOM = "CardInsufficientMemory: node has no card with 10000 MiB free"


def passed_objects(result):
    return [each["metadata"]["name"] for each in (result["Nodes"] or {}).get("items", [])]


def fits(client, manifest, node_name="n"):
    """Asks without keeping any room."""
    (score,) = client.call("prioritize", Pod=manifest, NodeNames=[node_name])
    return score["Score"] > 0


def wait_for_nudge(cluster, name):
    cluster.until(lambda: RETRY_ANNOTATION in annotations_of(cluster.pod(name)), f"{name}'s nudge")


@pytest.fixture
def client(cluster, proxy):
    """Of an extender whose one node, n, has one card."""
    cluster.create(shared_node("n"))
    return start_extender(cluster, *LASTING_RESERVATIONS, via=proxy)[1]


# Filter


def test_filter_passes_only_the_best_node_and_writes_nothing(cluster, proxy):
    cluster.create(shared_node("empty"), shared_node("used"), running("old", "used", 4000))
    _, client = start_extender(cluster, via=proxy)
    waiting = submit(cluster, "p", MOST_OF_A_CARD)

    assert client.filter(waiting, "empty", "used") == {
        "Nodes": None,
        "NodeNames": ["used"],
        "FailedNodes": None,
        "FailedAndUnresolvableNodes": None,
        "Error": "",
    }
    assert client.filter(waiting, "empty")["NodeNames"] == ["empty"]
    assert proxy.seen(match(WRITE_METHODS, f"{pod_path('p')}.*")) == []


def test_filter_gives_a_reason_for_each_node_when_none_fits(cluster):
    cluster.create(
        shared_node("full"),
        running("old", "full", 8000),
        shared_node("sick", cards("sick", healthy=False)),
        node("plain"),
    )
    _, client = start_extender(cluster)

    result = client.filter(submit(cluster, "p", MOST_OF_A_CARD), "full", "sick", "plain", "unknown")

    assert (result["NodeNames"], result["Error"]) == (None, "")
    reasons = result["FailedNodes"]
    assert reasons.pop("sick").startswith("CardNotHealth: ")
    assert reasons == {"full": NO_ROOM} | dict.fromkeys(["plain", "unknown"], "node unregistered")


def test_pod_without_cards_passes_every_node_and_can_be_bound(cluster, client):
    plain = submit(cluster, "p", {"cpu": 1})

    assert client.filter(plain, "n", "unknown")["NodeNames"] == ["n", "unknown"]
    assert passed_objects(client.filter_objects(plain, node("a"), node("b"))) == ["a", "b"]
    assert client.bind(plain, "n") == ""
    assert annotations_of(cluster.pod("p")) == {}


def test_whole_cards_of_the_stock_plugin_are_counted(cluster):
    cluster.create(node("n", {GPU: 1}))
    _, client = start_extender(cluster, *LASTING_RESERVATIONS)
    first, second = (submit(cluster, name, gpu()) for name in ("first", "second"))

    assert client.filter(first, "n")["NodeNames"] == ["n"]
    assert client.filter(second, "n")["FailedNodes"]["n"].startswith("NodeInsufficientDevice: ")
    assert client.bind(first, "n") == ""
    assert "cannot be bound" in client.bind(second, "n")


def test_invalid_request_is_the_reason_on_every_node(cluster, client):
    invalid = submit(cluster, "p", gpu("16Gi"))

    assert "16Gi" in client.filter(invalid, "n")["FailedNodes"]["n"]
    assert "16Gi" in client.bind(invalid, "n")


def test_kept_room_counts_against_the_quota(cluster):
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 6000}))
    _, client = start_extender(cluster, *LASTING_RESERVATIONS)
    first, second = (submit(cluster, name, gpu(4000)) for name in ("first", "second"))
    client.filter(first, "n")

    assert client.filter(second, "n")["FailedNodes"]["n"].startswith("ResourceQuotaNotFit: ")
    assert client.filter(first, "n")["NodeNames"] == ["n"]
    assert fits(client, first)
    assert client.bind(first, "n") == ""


@pytest.mark.parametrize("spell", [str.lower, str.upper])
def test_keys_match_in_any_case(cluster, client, spell):
    def call(verb, **arguments):
        return client.call(verb, **{spell(key): value for key, value in arguments.items()})

    waiting = submit(cluster, "p", MOST_OF_A_CARD)

    assert call("filter", Pod=waiting, NodeNames=["n"])["NodeNames"] == ["n"]
    assert passed_objects(call("filter", Pod=waiting, Nodes={"items": [shared_node("a")]})) == ["a"]
    assert call("bind", **bind_order(waiting, "n")) == {"Error": ""}


def test_malformed_calls_name_what_is_wrong(client):
    asking = {"Pod": guest("p", MOST_OF_A_CARD)}
    for verb, arguments, status, complaint in [
        ("filter", {"NodeNames": ["n"]}, HTTPStatus.OK, "Pod is missing"),
        ("filter", asking | {"NodeNames": "n"}, HTTPStatus.OK, "NodeNames is not a list"),
        ("filter", asking | {"NodeNames": ["n", {}]}, HTTPStatus.OK, "NodeNames[1]"),
        ("filter", asking | {"Nodes": {"items": [{}]}}, HTTPStatus.OK, "Nodes.items[0]"),
        ("filter", asking | {"Nodes": [shared_node("n")]}, HTTPStatus.OK, "Nodes is not a"),
        ("bind", {"Node": "n"}, HTTPStatus.OK, "PodName is missing"),
        ("bind", {"PodName": "p"}, HTTPStatus.OK, "Node is missing"),
        ("prioritize", {}, HTTPStatus.BAD_REQUEST, "Pod is missing"),
        ("preempt", asking | {"NodeNameToVictims": [1]}, HTTPStatus.BAD_REQUEST, "not a mapping"),
        ("filter", [], HTTPStatus.BAD_REQUEST, "not a JSON object"),
    ]:
        reply = client.post(verb, arguments)
        assert (reply.status, complaint in reply.text) == (status, True), (complaint, reply)
    for garbage in (b"", b"{", b'{"Pod": \xff}', b'{"\xff\xfe": 1 \xc3'):
        reply = client.request("/filter", garbage)
        assert (reply.status, bool(reply.json()["Error"])) == (HTTPStatus.BAD_REQUEST, True)


def test_pods_and_nodes_of_any_shape_are_survived(client):
    """The closing checks find what this leaks or books."""
    asking = guest("p", MOST_OF_A_CARD)
    named = {"metadata": {"name": "odd"}}
    pods = [{}, {"metadata": 1, "spec": []}, {"spec": {"containers": [1, None]}}, asking]
    pods.append({"spec": asking["spec"]})
    nodes = [named, named | {"status": []}, named | {"status": {"allocatable": {GPU: "x"}}}]
    victims = {"n": None, "unknown": {"Pods": [1, {}, {"UID": "none"}]}, "odd": {"Pods": 1}}
    for prefix in ("", "gpushare-scheduler/"):
        for each in pods:
            for verb in ("filter", "prioritize"):
                client.call(prefix + verb, Pod=each, Nodes={"items": [*nodes, shared_node("n")]})
                client.call(prefix + verb, Pod=each, NodeNames=["unknown", "unknown", ""])
                client.call(prefix + verb, Pod=each)
            client.call(f"{prefix}preempt", Pod=each, NodeNameToMetaVictims=victims)


def test_routes_insist_on_their_methods(client):
    assert client.request("/filter").status == HTTPStatus.METHOD_NOT_ALLOWED
    assert client.post("gpushare-scheduler/inspect", {}).status == HTTPStatus.METHOD_NOT_ALLOWED
    assert client.post("filters", {}).status == HTTPStatus.NOT_FOUND
    assert client.request("/version") == (HTTPStatus.OK, "0.1.0")


# The dry run


def test_dry_run_returns_the_best_object_and_keeps_nothing(cluster, proxy, client):
    real = cluster.api.get("/api/v1/nodes/n")
    small = shared_node("small", cards("small", memory_mib=8000))

    for name in ("first", "second"):
        result = client.filter_objects(submit(cluster, name, MOST_OF_A_CARD), small, real)
        assert (result["Nodes"]["items"], result["NodeNames"]) == ([real], None)

    assert fits(client, guest("third", gpu()))
    assert proxy.seen(WRITES) == []


def test_dry_run_takes_only_nodes_that_are_not_real_as_empty(cluster):
    real = cluster.api.create(shared_node("n"))
    cluster.create(running("old", "n", 8000))
    _, client = start_extender(cluster)
    waiting = guest("p", MOST_OF_A_CARD)
    template = shared_node("template")
    del template["status"]["allocatable"][GPU]  # Its plugin has yet to start.

    assert client.filter_objects(waiting, real)["FailedNodes"] == {"n": NO_ROOM}
    assert passed_objects(client.filter_objects(waiting, shared_node("n"))) == ["n"]
    assert passed_objects(client.filter_objects(waiting, real, template)) == ["template"]


def test_dry_run_leaves_the_room_that_a_pod_has(cluster, client):
    holder = submit(cluster, "holder", MOST_OF_A_CARD)
    client.filter(holder, "n")

    assert passed_objects(client.filter_objects(holder, cluster.api.get("/api/v1/nodes/n")))

    assert not fits(client, guest("rival", MOST_OF_A_CARD))


# Kept room


@pytest.mark.parametrize("ending", ["asked again", "deleted", "bound elsewhere"])
def test_room_is_kept_for_a_filtered_pod_until_it_moves_on(cluster, ending):
    cluster.create(shared_node("n"), shared_node("other"))
    _, client = start_extender(cluster, *LASTING_RESERVATIONS)
    holder, rival = (submit(cluster, name, MOST_OF_A_CARD) for name in ("holder", "rival"))
    client.filter(holder, "n")
    assert client.filter(rival, "n")["FailedNodes"] == {"n": NO_ROOM}
    assert "no card with 10000 MiB free" in client.bind(rival, "n")

    if ending == "asked again":
        client.filter(holder, "unknown")
    elif ending == "deleted":
        cluster.delete_pod("holder")
    else:
        assert client.bind(holder, "other") == ""

    cluster.until(lambda: fits(client, rival), "the room to come back")


def test_kept_room_is_not_reported_as_booked(cluster):
    cluster.create(shared_node("n"), quota("memory", {GPU_MEMORY: 16000}))
    allot, client = start_extender(cluster, *LASTING_RESERVATIONS)

    assert client.filter(submit(cluster, "p", MOST_OF_A_CARD), "n")["NodeNames"] == ["n"]

    cluster.check_books(allot)


def test_abandoned_room_expires_and_the_pod_that_it_kept_out_is_nudged(cluster):
    cluster.create(shared_node("n"))
    _, client = start_extender(cluster, "--reservation-timeout", "1s")
    abandoned, rival = (submit(cluster, name, MOST_OF_A_CARD) for name in ("abandoned", "rival"))

    def keep_out():
        return (
            client.filter(abandoned, "n")["NodeNames"] and client.filter(rival, "n")["FailedNodes"]
        )

    cluster.until(keep_out, "the rival to be refused")

    wait_for_nudge(cluster, "rival")
    assert client.bind(rival, "n") == ""


def test_only_refused_pods_that_would_now_fit_are_nudged(cluster):
    real = cluster.api.create(shared_node("n"))
    cluster.create(running("old", "n", 8000))
    _, client = start_extender(cluster)
    client.filter(submit(cluster, "oversized", gpu(20000)), "n")
    client.filter_objects(submit(cluster, "dry-run", MOST_OF_A_CARD), real, node("template"))
    client.filter(submit(cluster, "by-name", MOST_OF_A_CARD), "n")
    client.filter_objects(submit(cluster, "by-object", MOST_OF_A_CARD), real)

    cluster.delete_pod("old")

    wait_for_nudge(cluster, "by-name")
    wait_for_nudge(cluster, "by-object")
    assert [annotations_of(cluster.pod(name)) for name in ("oversized", "dry-run")] == [{}, {}]


def test_pod_that_was_refused_before_allot_saw_it_is_nudged(cluster, proxy, client):
    seen = submit(cluster, "seen", gpu(20000))
    assert "no card with" in client.bind(seen, "n")
    blindness = proxy.inject(Stall(POD_WATCHES))
    client.filter(submit(cluster, "unseen", gpu(40000)), "n")
    client.filter(seen, "n")
    cluster.create(shared_node("medium", cards("medium", memory_mib=20000)))
    wait_for_nudge(cluster, "seen")  # By now allot has looked for the other too.

    blindness.lift()
    cluster.create(shared_node("large", cards("large", memory_mib=40000)))

    wait_for_nudge(cluster, "unseen")


def test_kept_room_survives_a_fresh_list_of_pods(cluster, proxy, client):
    client.filter(submit(cluster, "holder", MOST_OF_A_CARD), "n")
    lists = len(proxy.seen(POD_LISTS))

    expiry = proxy.inject(Expire(POD_WATCHES, times=1))
    proxy.cut_watches(POD_WATCHES)
    cluster.wait_for_hits(expiry)
    cluster.until(lambda: len(proxy.seen(POD_LISTS)) > lists, "a fresh list")
    assert client.bind(submit(cluster, "later"), "n") == ""

    assert not fits(client, guest("rival", MOST_OF_A_CARD))


def test_guests_and_own_pods_share_one_ledger(cluster):
    cluster.create(shared_node("n"))
    allot = cluster.start(*LASTING_RESERVATIONS)
    client = ExtenderClient(allot.port)
    visitor = submit(cluster, "visitor", MOST_OF_A_CARD)

    client.filter(visitor, "n")
    cluster.refuse(pod("own", MOST_OF_A_CARD), "no card with 10000 MiB free")
    assert "schedules it by itself" in client.bind(cluster.pod("own"), "n")

    client.filter(visitor, "unknown")
    cluster.wait_until_bound("own")
    assert client.filter(visitor, "n")["FailedNodes"] == {"n": NO_ROOM}


def test_extender_only_leaves_every_pod_to_kube_scheduler(cluster, client):
    cluster.create(pod("named-for-allot", MOST_OF_A_CARD))

    assert client.bind(submit(cluster, "later"), "n") == ""

    assert len(cluster.versions_of("named-for-allot")) == 1


# Bind


def test_bind_gives_node_and_cards_in_one_write_and_may_be_repeated(cluster, proxy, client):
    waiting = submit(cluster, "p", MOST_OF_A_CARD)
    client.filter(waiting, "n")

    assert client.bind(waiting, "n") == ""
    assert client.bind(waiting, "n") == ""

    first_change = cluster.versions_of("p")[1]
    assert node_of(first_change) == "n"
    assert hami.grants_of(first_change) == [[hami.Grant("GPU-n-0", 10000)]]
    assert len(proxy.seen(BINDS)) == 1
    cluster.until(lambda: "on node n already" in client.bind(waiting, "other"), "the refusal")


@pytest.mark.parametrize("card_count", [1, 2])
def test_bind_checks_the_fit_again(cluster, card_count):
    cluster.create(shared_node("n", cards("n", card_count)))
    allot, client = start_extender(cluster, *LASTING_RESERVATIONS)
    waiting = submit(cluster, "p", MOST_OF_A_CARD)
    client.filter(waiting, "n")
    cluster.create(running("intruder", "n", 8000))
    cluster.wait_for_metric(allot, 1, "allot_pods", state="bound")

    error = client.bind(waiting, "n")

    if card_count == 1:
        assert error == "pod default/p cannot be bound: node n has no card with 10000 MiB free"
        assert node_of(cluster.pod("p")) is None
    else:
        assert (error, card_ids(cluster.pod("p"))) == ("", ["GPU-n-1"])


def test_bind_refuses_pods_and_nodes_that_it_cannot_bind(cluster, proxy, client):
    waiting = submit(cluster, "p", MOST_OF_A_CARD)
    gated = submit(cluster, "gated", MOST_OF_A_CARD, schedulingGates=[{"name": "a.b/hold"}])
    order = bind_order(waiting, "n")
    wrong_orders = [order | {"PodUID": "of-a-namesake"}, order | {"PodName": "gated"}]
    replies = [in_background(client.post, "bind", each) for each in wrong_orders]

    assert "scheduling gates" in client.bind(gated, "n")
    assert "node unknown " in client.bind(waiting, "unknown")
    for reply in replies:
        assert "no such pod with that UID" in reply.result().json()["Error"]
    assert proxy.seen(WRITES) == []


def test_bind_by_hand_needs_no_uid(cluster, client):
    submit(cluster, "p", MOST_OF_A_CARD)

    assert client.call("bind", PodName="p", Node="n") == {"Error": ""}


def test_bind_waits_for_a_pod_that_kube_scheduler_saw_first(cluster, proxy, client):
    blindness = proxy.inject(Stall(POD_WATCHES))
    waiting = submit(cluster, "p", MOST_OF_A_CARD)
    assert client.filter(waiting, "n")["NodeNames"] == ["n"]

    with client.begin("bind", bind_order(waiting, "n")) as call:
        blindness.lift()

        assert call.reply().json() == {"Error": ""}


def test_overlapping_binds_of_one_pod_share_one_binding(cluster, proxy, client):
    waiting = submit(cluster, "p", gpu(1000))
    slow_bind = proxy.inject(Hold(BINDS))
    order = bind_order(waiting, "n")
    with client.begin("bind", order):  # Its caller gives up.
        cluster.wait_for_hits(slow_bind)

    with client.begin("bind", order) as second, client.begin("bind", order) as third:
        slow_bind.lift()

        assert second.reply().json() == third.reply().json() == {"Error": ""}
    assert len(proxy.seen(BINDS)) == 1


def test_pod_changed_under_its_bind_is_bound_within_the_same_call(cluster, proxy, client):
    slow_bind = proxy.inject(Hold(BINDS, times=1))
    error = in_background(client.bind, submit(cluster, "p", MOST_OF_A_CARD), "n")
    cluster.wait_for_hits(slow_bind)

    cluster.annotate_pod("p", {"changed": "yes"})
    slow_bind.lift()

    assert (error.result(), card_ids(cluster.pod("p"))) == ("", ["GPU-n-0"])


def test_pod_deleted_under_its_bind_ends_the_call_and_frees_its_room(cluster, proxy, client):
    slow_bind = proxy.inject(Hold(binds_of("doomed")))
    error = in_background(client.bind, submit(cluster, "doomed", MOST_OF_A_CARD), "n")
    cluster.wait_for_hits(slow_bind)

    cluster.delete_pod("doomed")

    assert "cannot be bound" in error.result()
    assert client.bind(submit(cluster, "next", MOST_OF_A_CARD), "n") == ""


@pytest.mark.parametrize("status", [HTTPStatus.FORBIDDEN, HTTPStatus.GATEWAY_TIMEOUT], ids=int)
def test_failed_binding_is_reported_and_voided_before_its_room_is_given_away(
    cluster, proxy, client, status
):
    failure = proxy.inject(Fail(binds_of("unlucky"), status))
    unlucky, rival = (submit(cluster, name, MOST_OF_A_CARD) for name in ("unlucky", "rival"))

    assert "injected by the fault proxy" in client.bind(unlucky, "n")

    cluster.until_equal(lambda: client.bind(rival, "n"), "")
    (failed,) = failure.hits
    with pytest.raises(ApiError, match=f"^{HTTPStatus.CONFLICT}"):
        cluster.api.post(failed.path, failed.json())  # As if it had only been slow.


def test_room_stays_taken_after_a_lost_reply_to_a_binding(cluster, proxy, client):
    winner, rival = (submit(cluster, name, MOST_OF_A_CARD) for name in ("winner", "rival"))
    assert client.bind(submit(cluster, "later"), "n") == ""
    blindness = proxy.inject(Stall(POD_WATCHES))
    proxy.inject(DropReply(binds_of("winner"), times=1))
    first_call = in_background(client.bind, winner, "n")

    cluster.until(
        lambda: any(write.status for write in proxy.seen(match("PATCH", pod_path("winner")))),
        "the attempt to void the bind",
    )

    assert "no card with 10000 MiB free" in client.bind(rival, "n")
    blindness.lift()
    first_call.result()  # Either answer is right, as allot could not know the outcome.
    assert client.bind(winner, "n") == ""


def test_bind_on_its_way_is_answered_before_allot_stops(cluster, proxy):
    cluster.create(shared_node("n"))
    allot, client = start_extender(cluster, via=proxy)
    slow_bind = proxy.inject(Hold(BINDS))
    error = in_background(client.bind, submit(cluster, "p", MOST_OF_A_CARD), "n")
    cluster.wait_for_hits(slow_bind)

    allot.send(signal.SIGTERM)
    client.request("/healthz")
    slow_bind.lift()

    assert (error.result(), cluster.wait_for_exit(allot)) == ("", 0)


def test_call_that_waits_for_the_books_is_answered_when_allot_stops(cluster, proxy):
    slow_list = proxy.inject(Hold(POD_LISTS))
    allot = cluster.launch(
        "--kubeconfig", cluster.kubeconfig(via=proxy, role=SCHEDULER), "--extender-only"
    )
    client = ExtenderClient(allot.port)
    cluster.wait_for_hits(slow_list)

    with client.begin("bind", bind_order(submit(cluster, "p", MOST_OF_A_CARD), "n")) as call:
        cluster.stop(allot)

        assert call.reply().json() == {"Error": "allot is stopping"}


# Prioritize and preempt


def test_prioritize_scores_by_packing_and_gives_0_where_the_pod_does_not_fit(cluster):
    names = ["empty", "used", "full"]
    cluster.create(*map(shared_node, names), running("a", "used", 6000), running("b", "full", 9000))
    _, client = start_extender(cluster)

    def scores(policy):
        asking = guest("p", MOST_OF_A_CARD, annotations={"hami.io/node-scheduler-policy": policy})
        answer = client.call("prioritize", Pod=asking, NodeNames=[*names, "unknown"])
        assert [each["Host"] for each in answer] == [*names, "unknown"]
        return [each["Score"] for each in answer]

    empty, used, *unfit = scores("binpack")
    assert (1 <= empty < used <= 10, unfit) == (True, [0, 0])
    empty, used, *unfit = scores("spread")
    assert (1 <= used < empty <= 10, unfit) == (True, [0, 0])


@pytest.mark.parametrize("key", ["NodeNameToMetaVictims", "NodeNameToVictims"])
def test_preempt_keeps_the_nodes_where_victims_free_the_cards(cluster, key):
    low, high = cluster.priority_class(1), cluster.priority_class(20)
    cluster.create(*map(shared_node, ["enough", "more", "hopeless"]))
    tenants = {
        name: cluster.api.create(running(name, node_name, memory, priorityClassName=priority))
        for name, node_name, memory, priority in [
            ("large", "enough", 9000, low),
            ("small", "more", 1000, low),
            ("further", "more", 9000, low),
            ("useless", "hopeless", 1000, low),
            ("protected", "hopeless", 9000, high),
        ]
    }
    _, client = start_extender(cluster)
    urgent = submit(
        cluster,
        "urgent",
        MOST_OF_A_CARD,
        priorityClassName=cluster.priority_class(10, "PreemptLowerPriority"),
    )

    def victims(*names, whole=False):
        pods = [tenants[n] if whole else {"UID": tenants[n]["metadata"]["uid"]} for n in names]
        return {"Pods": pods, "NumPDBViolations": 1}

    proposed = {
        node_of(tenants[name]): victims(name, whole=key == "NodeNameToVictims")
        for name in ("large", "small", "useless")
    }
    assert client.call("preempt", Pod=urgent, **{key: proposed}) == {
        "NodeNameToMetaVictims": {"enough": victims("large"), "more": victims("small", "further")}
    }
