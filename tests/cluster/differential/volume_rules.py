"""Random volumes and claims. No controller runs, so each is made in the state it is wanted in."""

from testbed import storage
from testbed.manifests import ZONE_LABEL

from .node_rules import node_term
from .world import NODE_COUNT, NODE_LABELS, OFTEN, RARELY, REGION_LABEL, SOMETIMES, USUALLY, Family

SIZES_GIB = (1, 2, 4)
ACCESS_MODES = ("ReadWriteOnce", "ReadOnlyMany")
OLD_ZONE_LABEL = "failure-domain.beta.kubernetes.io/zone"
LIMITED_DRIVERS = ("a.example.com", "b.example.com")
METERED_DRIVER = "metered.example.com"


def _name(manifest):
    return manifest["metadata"]["name"]


def _mount(trial, *claim_names):
    trial.pod["metadata"]["namespace"] = "default"
    trial.add("volumes", *storage.uses(*claim_names))


def _add_bound_volume(world, name, labels=None, **spec):
    volume = storage.volume(name, claimRef=storage.claim_reference(name), **spec)
    volume["metadata"]["labels"] = labels or {}
    world.add(volume | {"status": {"phase": "Bound"}})


def _bound_claim(name, **spec):
    """It is bound to the volume of the same name."""
    claim = storage.claim(name, volumeName=name, **spec)
    claim["metadata"]["annotations"] = {storage.BIND_COMPLETED: "yes"}
    return claim | {"status": {"phase": "Bound"}}


def _claim_names(world, prefix):
    return [_name(claim) for claim in world.all_of("PersistentVolumeClaim", prefix)]


def _reach(world):
    return storage.reachable_from(*(node_term(world) for _ in range(world.randint(1, 2))))


# Bound volumes


def _zone_labels(world):
    zones = "__".join(world.some(NODE_LABELS[ZONE_LABEL]))
    region = world.choice(NODE_LABELS[REGION_LABEL])
    return {world.either(ZONE_LABEL, OLD_ZONE_LABEL): zones} | world.maybe(
        SOMETIMES, **{REGION_LABEL: region}
    )


def _furnish_zones(world):
    if world.chance(OFTEN):  # A node without any of these labels is in every zone.
        for key in (ZONE_LABEL, REGION_LABEL):
            world.nodes[0]["metadata"]["labels"].pop(key, None)


def _use_bound_volumes(world, trial):
    for _ in range(world.either(1, 1, 2)):
        name = world.new_name("bound")
        limits = world.either({"labels": _zone_labels(world)}, {"nodeAffinity": _reach(world)})
        _add_bound_volume(world, name, **limits)
        world.add(_bound_claim(name))
        _mount(trial, name)


# Claims that cannot be used


def _furnish_claim_states(world):
    world.add(storage.storage_class("at-once", volumeBindingMode="Immediate"))
    for name in ("sound", "deleted", "half-bound", "lost"):
        _add_bound_volume(world, name)
    world.deleted.append(_bound_claim("deleted"))
    world.add(
        _bound_claim("sound"),
        _bound_claim("deleted"),
        _bound_claim("lost") | {"status": {"phase": "Lost"}},
        _bound_claim("without-volume"),
        storage.claim("half-bound", volumeName="half-bound"),
        storage.claim("immediate", "at-once"),
        storage.claim("classless"),
        storage.claim("of-unknown-class", "unknown"),
    )
    for name in ("exclusive-free", "exclusive-taken"):
        _add_bound_volume(world, name, accessModes=["ReadWriteOncePod"])
        world.add(_bound_claim(name, accessModes=["ReadWriteOncePod"]))
    world.add_resident(volumes=storage.uses("sound", "exclusive-taken"))


def _use_claim_in_any_state(world, trial):
    unusable = ["missing", "deleted", "lost", "without-volume", "half-bound", "immediate"]
    unusable += ["classless", "of-unknown-class", "exclusive-taken", "exclusive-taken"]
    _mount(trial, *world.some(["sound", "exclusive-free"]))
    if world.chance(OFTEN):
        _mount(trial, world.choice(unusable))


# Claims that wait for their first consumer


def _free_volume(world, **spec):
    spec |= {"accessModes": ACCESS_MODES if world.chance(OFTEN) else world.some(ACCESS_MODES)}
    spec |= world.maybe(RARELY, volumeMode="Block")
    name, host = world.new_name("free"), world.choice(world.node_names)
    volume = storage.volume(name, "local", world.choice(SIZES_GIB), node=host, **spec)
    volume["metadata"]["labels"] = {"speed": world.either("fast", "slow")}
    return volume | {"status": {"phase": "Available" if world.chance(USUALLY) else "Released"}}


def _furnish_free_volumes(world):
    world.add(storage.storage_class("local", storage.NO_PROVISIONER))
    for _ in range(2 * NODE_COUNT):
        volume = _free_volume(world, **world.maybe(RARELY, nodeAffinity=_reach(world)))
        world.add(volume)
        if world.chance(RARELY):
            world.deleted.append(volume)


def _match_free_volumes(world, trial):
    for _ in range(world.either(1, 1, 1, 2)):
        name = world.new_name("seeker")
        spec = world.maybe(SOMETIMES, selector={"matchLabels": {"speed": "fast"}})
        spec |= world.maybe(RARELY, volumeMode="Block", accessModes=ACCESS_MODES)
        world.add(storage.claim(name, "local", world.either(1, *SIZES_GIB), **spec))
        if world.chance(RARELY):
            world.add(_free_volume(world, claimRef=storage.claim_reference(name)))
        _mount(trial, name)


def _allowed_topology(world):
    expressions = [
        {"key": key, "values": world.some(NODE_LABELS[key])}
        for key in world.some([ZONE_LABEL, "rack"])
    ]
    return {"matchLabelExpressions": expressions}


def _capacity(world, node_name):
    fields = world.maybe(SOMETIMES, maximumVolumeSize=f"{world.choice(SIZES_GIB)}Gi")
    fields |= world.maybe(RARELY, nodeTopology=world.either(None, {"matchLabels": {"rack": "r1"}}))
    return storage.capacity("made-metered", node_name, world.choice(SIZES_GIB), **fields)


def _furnish_provisioners(world):
    in_region = {"matchLabelExpressions": [{"key": REGION_LABEL, "values": ["east"]}]}
    topologies = [_allowed_topology(world), in_region][: world.randint(1, 2)]
    world.add(
        storage.storage_class("made-anywhere"),
        storage.storage_class("made-in-zones", allowedTopologies=topologies),
        storage.storage_class("made-metered", METERED_DRIVER),
        storage.csi_driver(METERED_DRIVER, publishes_capacity=world.chance(USUALLY)),
        *(_capacity(world, name) for name in world.node_names if world.chance(USUALLY)),
    )


def _provision(world, trial):
    for class_name in world.some(["made-anywhere", "made-in-zones", *["made-metered"] * 2]):
        claim = storage.claim(world.new_name("order"), class_name, world.choice(SIZES_GIB))
        if world.chance(RARELY):
            selected = world.choice(world.node_names)
            claim["metadata"]["annotations"] = {storage.SELECTED_NODE: selected}
        world.add(claim)
        _mount(trial, _name(claim))


# Generic ephemeral volumes


def _furnish_ephemeral_class(world):
    zones = [{"matchLabelExpressions": [{"key": ZONE_LABEL, "values": ["a", "b"]}]}]
    world.add(storage.storage_class("scratch", allowedTopologies=zones))


def _use_ephemeral_volume(world, trial):
    claim = storage.claim(world.new_name("scratch"), "scratch")
    if world.chance(USUALLY):
        _add_bound_volume(world, _name(claim), nodeAffinity=_reach(world))
        claim = _bound_claim(_name(claim))
    _mount(trial)
    trial.add("volumes", storage.ephemeral(claim))
    trial.ephemeral_claim = None if world.chance(RARELY) else claim
    trial.owns_claim = world.chance(USUALLY)


# Attach limits


def _furnish_attachments(world):
    for driver in LIMITED_DRIVERS:
        world.add(storage.storage_class(driver, driver))
        for _ in range(NODE_COUNT):
            name = world.new_name("disk")
            _add_bound_volume(world, name, csi={"driver": driver, "volumeHandle": name})
            world.add(_bound_claim(name))
            if world.chance(OFTEN):
                world.add(storage.attachment(name, world.choice(world.node_names), driver))
    for node_name in world.node_names:
        world.add_resident(volumes=storage.uses(*world.some(_claim_names(world, "disk"), most=3)))
        if world.chance(USUALLY):
            limits = {driver: world.either(None, 0, 1, 2, 2, 3) for driver in LIMITED_DRIVERS}
            world.add(storage.csi_node(node_name, limits))


def _attach(world, trial):
    _mount(trial, *world.some(_claim_names(world, "disk")))
    if world.chance(SOMETIMES):
        claim = storage.claim(world.new_name("new-disk"), world.choice(LIMITED_DRIVERS))
        world.add(claim)
        _mount(trial, _name(claim))


# Disks named in the pod itself


def _inline_disk(world):
    disk, portal = world.either("one", "two"), world.either("127.0.0.1", "127.0.0.2")
    sources = {
        "gcePersistentDisk": {"pdName": disk},
        "awsElasticBlockStore": {"volumeID": disk},
        "iscsi": {"iqn": f"iqn.2001-04.com.example:{disk}", "targetPortal": portal, "lun": 0},
        "rbd": {"image": disk, "monitors": [portal], **world.maybe(SOMETIMES, pool="other")},
    }
    kind = world.choice(list(sources))
    return {
        "name": world.new_name("inline"),
        kind: sources[kind] | {"readOnly": world.chance(OFTEN)},
    }


def _furnish_inline_disks(world):
    for _ in range(2 * NODE_COUNT):
        world.add_resident(volumes=[_inline_disk(world) for _ in range(3)])


def _use_inline_disks(world, trial):
    trial.add("volumes", *(_inline_disk(world) for _ in range(world.randint(1, 2))))


FAMILIES = {
    "bound-volumes": Family(_furnish_zones, _use_bound_volumes),
    "claim-states": Family(_furnish_claim_states, _use_claim_in_any_state),
    "free-volumes": Family(_furnish_free_volumes, _match_free_volumes),
    "provisioning": Family(_furnish_provisioners, _provision),
    "ephemeral-volumes": Family(_furnish_ephemeral_class, _use_ephemeral_volume),
    "attach-limits": Family(_furnish_attachments, _attach),
    "inline-disks": Family(_furnish_inline_disks, _use_inline_disks),
}
