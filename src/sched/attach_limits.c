#include "sched/attach_limits.h"

/* The distinct volumes of one driver on one node. */
struct handles {
    const struct ledger *ledger;
    const struct csi_node *node;
    const char *driver;
    struct map set;
};

static void add(struct handles *handles, struct attachable volume)
{
    if (text_equal(volume.driver, handles->driver) &&
        (!volume.plugin || strings_contain(handles->node->migrated_plugins, volume.plugin)))
        map_put(&handles->set, volume.handle, handles);
}

/* A claim that has no volume yet stands for the one that its class will make. */
static struct attachable attachable_of(const struct ledger *ledger, const struct claim *claim)
{
    const struct volume *volume = ledger_get(ledger, KIND_VOLUME, claim->volume_name);
    if (volume)
        return volume->attachable;
    const struct storage_class *class =
        ledger_get(ledger, KIND_STORAGE_CLASS, claim->terms.class_name);
    struct attachable future = class ? class->attachable : (struct attachable){0};
    future.handle = claim->object.key;
    return future;
}

static void add_pod(struct handles *handles, const struct pod *pod)
{
    for (size_t i = 0; i < pod->claim_count; i++) {
        const struct claim *claim = ledger_get(handles->ledger, KIND_CLAIM, pod->claims[i].key);
        if (claim)
            add(handles, attachable_of(handles->ledger, claim));
    }
    for (size_t i = 0; i < pod->shape->disk_count; i++)
        add(handles, pod->shape->disks[i].attachable);
}

/* A volume can stay attached for a while after its pod has gone. */
static size_t count_leftovers(const struct handles *in_use, const struct handles *leaving)
{
    struct handles leftovers = {in_use->ledger, in_use->node, .driver = in_use->driver};
    LIST_FOR_EACH (link, ledger_group(in_use->ledger, KIND_ATTACHMENT, in_use->node->object.name)) {
        const struct attachment *attachment = grouped_object(link);
        const struct volume *volume =
            ledger_get(in_use->ledger, KIND_VOLUME, attachment->volume_name);
        const char *handle = volume && volume->attachable.driver ? volume->attachable.handle : NULL;
        if (handle && !volume->attachable.plugin && !map_get(&in_use->set, handle) &&
            !map_get(&leaving->set, handle))
            add(&leftovers, (struct attachable){attachment->driver, .handle = handle});
    }
    size_t count = leftovers.set.count;
    map_free(&leftovers.set);
    return count;
}

static bool has_room(const struct handles *wanted, const struct node *node, int64_t limit)
{
    struct handles in_use = {wanted->ledger, wanted->node, .driver = wanted->driver};
    struct handles leaving = in_use;
    LIST_FOR_EACH (link, &node->pods)
        add_pod(pod_on_node(link)->lifted ? &leaving : &in_use, pod_on_node(link));
    size_t added = 0;
    MAP_FOR_EACH (entry, &wanted->set)
        added += !map_get(&in_use.set, entry->key);
    size_t total = in_use.set.count + count_leftovers(&in_use, &leaving) + added;
    map_free(&in_use.set);
    map_free(&leaving.set);
    return !added || (int64_t)total <= limit;
}

bool attach_limits_allow(const struct attempt *attempt, const struct node *node, struct miss *miss)
{
    if (!attempt->pod->claim_count && !attempt->pod->shape->disk_count)
        return true;
    const struct csi_node *csi_node = ledger_get(attempt->ledger, KIND_CSI_NODE, node->name);
    for (size_t i = 0; csi_node && i < csi_node->limit_count; i++) {
        const struct attach_limit *limit = &csi_node->limits[i];
        struct handles wanted = {attempt->ledger, csi_node, .driver = limit->driver};
        add_pod(&wanted, attempt->pod);
        bool ok = !wanted.set.count || has_room(&wanted, node, limit->volumes);
        map_free(&wanted.set);
        if (!ok)
            return missed(miss, (struct miss){CAUSE_ATTACH_LIMIT, .subject = limit->driver});
    }
    return true;
}
