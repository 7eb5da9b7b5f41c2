/* The checks that read the scheduler's books: nodes, cards, records and waiting pods. */
#include <inttypes.h>
#include <string.h>

#include "base/duration.h"
#include "cli/examination.h"
#include "dialect/kinds.h"
#include "dialect/nfd.h"
#include "model/trouble.h"

#define TAINT "allot.dev/only=true:NoSchedule"

static const struct ailment stopped = {CHECK_SCHEDULER, "SchedulerDown",
                                       "no replica of the scheduler is running",
                                       "See what keeps its pod from starting."};
static const struct ailment silent = {CHECK_SCHEDULER, "PodsUnanswered",
                                      "pods wait, and no scheduler has said why",
                                      "Start `allot scheduler` with their scheduler's name. If it "
                                      "runs, its log says what it cannot do."};
static const struct ailment shared = {
    CHECK_SHARING, "SharedNodes", "another scheduler also fills GPU nodes",
    "It cannot see the room that allot holds, so gangs may be cut short. Taint the nodes, and give "
    "the toleration only to allot's pods; or give the other pods allot's schedulerName."};
static const struct ailment agentless = {
    CHECK_AGENTS, "NoAgent", "GPU nodes have no agent",
    "Run `allot agent` there: check its DaemonSet's node selector, its tolerations and its log. "
    "If you keep another device plugin on purpose, pass --ignore NoAgent."};
static const struct ailment idle_agent = {
    CHECK_AGENTS, "AgentDown", "nodes list cards that their kubelets do not offer",
    "The agent has stopped, or cannot register with the kubelet. See its pod and its log."};
static const struct ailment bad_inventory = {
    CHECK_RECORDS, "UnreadableInventory",
    "nodes take no GPU pods, for their inventories are unreadable",
    "Restart the node's agent or device plugin, which writes the annotation anew."};
static const struct ailment bad_record = {
    CHECK_RECORDS, "UnreadableRecord", "nodes take no GPU pods, for a pod's cards are unknown",
    "Mend the pod's annotation, wait until it ends, or delete it, which ends its work."};
static const struct ailment bad_object = {
    CHECK_RECORDS, "MalformedObject", "objects are malformed, and stop the work that needs them",
    "Correct the field that is named."};
static const struct ailment over_booked = {
    CHECK_BOOKINGS, "OverBooked", "pods hold more than there is",
    "allot adds no more there. If a card was made smaller, restore the agent's settings; else look "
    "for a rival scheduler. Or wait for one of the pods to end, or delete one."};
static const struct ailment unhealthy = {
    CHECK_HEALTH, "UnhealthyCards", "cards are unhealthy, and take no new pods",
    "Run `allot cards` on the node for the fault. Drain the node, then reset or replace the card."};

/* The names in it are ones that the API server has accepted, and need no quotes. */
static const char *pods_on(const struct examination *examination, const struct node *node)
{
    return arena_printf(examination->arena, "kubectl get pods -A --field-selector spec.nodeName=%s",
                        node->name);
}

/* Without a word on the names, one is allot's once allot has granted cards under it. */
static bool is_allots(const struct examination *examination, const struct map *proven,
                      const struct pod *pod)
{
    return strings_contain(examination->own_names, pod->scheduler_name) ||
           (pod->ours && map_get(proven, pod->scheduler_name));
}

static struct map proven_names(const struct report *report)
{
    struct map names = {0};
    for (size_t i = 0; i < report->pod_count; i++) {
        const struct pod *pod = report->pods[i].pod;
        if (pod->granted_by_us)
            map_put(&names, pod->scheduler_name, &report->pods[i]);
    }
    return names;
}

void examine_scheduler(struct examination *examination, const struct report *report)
{
    struct checkup *checkup = &examination->checkup;
    const struct installation *installation = &examination->lookout.installation;
    struct map proven = proven_names(report);
    if (installation->pod && !installation->running)
        checkup_add(checkup, &stopped,
                    arena_printf(examination->arena, "kubectl describe pod %s -n %s",
                                 installation->name, installation->ns),
                    "pod %s/%s", installation->ns, installation->name);
    for (size_t i = 0; !examination->is_extender && i < report->pod_count; i++) {
        const struct pod *pod = report->pods[i].pod;
        int64_t waited_ms = max64(0, loop_unix_ms() - pod->created_ms);
        if (is_allots(examination, &proven, pod) && pod_awaits_node(pod) && !pod->shown_reason &&
            waited_ms >= examination->patience_ms)
            checkup_add(checkup, &silent, NULL, "%s/%s, for scheduler %s, has waited %s",
                        pod->object.ns, pod->object.name, pod->scheduler_name,
                        duration_format(waited_ms).text);
    }
    map_free(&proven);
    if (installation->pod)
        checkup->passed[CHECK_SCHEDULER] =
            arena_printf(examination->arena, "%zu running in %s, and no pod is unanswered",
                         installation->running, installation->ns);
    else
        checkup->skipped[CHECK_SCHEDULER] =
            "no pod of the chart's runs it, but no pod is unanswered";
}

/* A pod that the node's taints would now keep out is the last of its kind. */
static bool is_intruder(const struct examination *examination, const struct map *proven,
                        const struct pod *pod)
{
    return !is_allots(examination, proven, pod) && !pod->granted_by_us && !pod->permanent &&
           !pod->terminating &&
           !taints_find_barrier(pod->node->spec->taints, pod->shape->tolerations);
}

static void examine_sharing(struct examination *examination, const struct map *proven,
                            const struct node *node)
{
    const struct pod *first = NULL;
    size_t count = 0;
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        if (!is_intruder(examination, proven, pod))
            continue;
        first = !first || pod_compare_names(pod, first) < 0 ? pod : first;
        count++;
    }
    if (first)
        checkup_add(&examination->checkup, &shared,
                    arena_printf(examination->arena, "kubectl taint node %s " TAINT, node->name),
                    "%s has %s/%s of %s%s", node->name, first->object.ns, first->object.name,
                    first->scheduler_name,
                    count > 1 ? arena_printf(examination->arena, ", and %zu more", count - 1) : "");
}

/* By the labels of either operator, and of Node Feature Discovery. */
static bool is_labelled_for_cards(const struct node_spec *spec)
{
    static const char *const keys[] = {
        "nvidia.com/gpu.present",
        NFD_GPU_LABEL,
        NFD_3D_GPU_LABEL,
        NFD_VGA_GPU_LABEL,
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (text_equal(labels_get(spec->labels, keys[i]), "true"))
            return true;
    }
    return false;
}

/* Returns whether it has an agent at work. */
static bool examine_agent(struct examination *examination, const struct node *node)
{
    const struct node_spec *spec = node->spec;
    const struct stock *served = NULL;
    bool is_offered = false;
    for (const struct stock *stock = spec->stocks; stock < spec->stocks + spec->stock_count;
         stock++) {
        served = vendor_of(stock->listed_as)->served_by_agent ? stock : served;
        is_offered |= resources_get(spec->allocatable, stock->listed_as->resource) > 0;
    }
    bool has_healthy_card = false;
    for (size_t i = 0; i < spec->card_count; i++)
        has_healthy_card |= spec->cards[i].healthy;
    bool has_agent = map_get(&examination->agents, node->name) != NULL;
    if (!has_agent && served)
        checkup_add(&examination->checkup, &agentless, NULL, "%s has another plugin%s", node->name,
                    served->inventory == INVENTORY_NONE ? ", which gives only whole cards" : "");
    else if (!has_agent && is_labelled_for_cards(spec))
        checkup_add(&examination->checkup, &agentless, NULL,
                    "%s is labelled as having cards, and offers none", node->name);
    else if (has_agent && has_healthy_card && !is_offered)
        checkup_add(&examination->checkup, &idle_agent, pods_on(examination, node), "%s",
                    node->name);
    return has_agent;
}

static void examine_records(struct examination *examination, const struct node *node)
{
    struct checkup *checkup = &examination->checkup;
    const char *fault = node_inventory_fault(node->spec);
    const struct pod *pod = node_unrecorded_pod(node);
    if (fault)
        checkup_add(checkup, &bad_inventory, pods_on(examination, node), "%s: %s", node->name,
                    fault);
    if (pod)
        checkup_add(checkup, &bad_record,
                    arena_printf(examination->arena, "kubectl delete pod %s -n %s",
                                 pod->object.name, pod->object.ns),
                    "%s/%s on %s: %s", pod->object.ns, pod->object.name, node->name,
                    text_or(pod->record_fault, "it has no record"));
}

static void examine_cards(struct examination *examination, const struct node *node)
{
    struct buf shortfalls = {0};
    trouble_describe_shortfalls(node, &shortfalls);
    if (shortfalls.length)
        checkup_add(&examination->checkup, &over_booked,
                    arena_printf(examination->arena,
                                 "allot top cards -A -o wide -l kubernetes.io/hostname=%s",
                                 text_or(labels_get(node->spec->labels, "kubernetes.io/hostname"),
                                         node->name)),
                    "%s: %s", node->name, shortfalls.bytes);
    buf_free(&shortfalls);
    for (size_t i = 0; i < node->spec->card_count; i++) {
        const struct card *card = &node->spec->cards[i];
        if (!node_card_is_healthy(node, i))
            checkup_add(&examination->checkup, &unhealthy, NULL, "%s, card %" PRId64 " (%s)%s",
                        node->name, card->index, card->id,
                        card->healthy ? ", by a ConfigMap in kube-system" : "");
    }
}

static const char *count_of(const struct examination *examination, size_t count, const char *noun)
{
    return arena_printf(examination->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

void examine_nodes(struct examination *examination, const struct report *report)
{
    struct checkup *checkup = &examination->checkup;
    struct arena *arena = examination->arena;
    struct map proven = proven_names(report);
    size_t agents = 0;
    size_t cards = 0;
    for (struct node **node = nodes_by_name(report->ledger, arena); *node; node++) {
        if ((*node)->spec->set_aside)
            continue;
        agents += examine_agent(examination, *node);
        if (!(*node)->spec->stock_count)
            continue;
        if (!examination->is_extender)
            examine_sharing(examination, &proven, *node);
        examine_records(examination, *node);
        examine_cards(examination, *node);
        cards += (*node)->spec->card_count;
    }
    map_free(&proven);
    if (examination->is_extender)
        checkup->skipped[CHECK_SHARING] = "kube-scheduler places all pods";
    checkup->passed[CHECK_SHARING] = "allot alone fills the GPU nodes";
    checkup->passed[CHECK_AGENTS] =
        arena_printf(arena, "on %s", count_of(examination, agents, "node"));
    checkup->passed[CHECK_RECORDS] = "all inventories, records and queues can be read";
    checkup->passed[CHECK_BOOKINGS] = "no card or GPU node is over-booked";
    checkup->passed[CHECK_HEALTH] =
        arena_printf(arena, "%s, none unhealthy", count_of(examination, cards, "card"));
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(const struct object *const *)a)->key, (*(const struct object *const *)b)->key);
}

static void examine_kind(struct examination *examination, const struct ledger *ledger,
                         enum kind kind)
{
    VEC(const struct object *) malformed = {0};
    MAP_FOR_EACH (entry, &ledger->objects[kind]) {
        if (((const struct object *)entry->value)->fault)
            VEC_PUSH(&malformed, entry->value);
    }
    VEC_SORT(&malformed, by_key);
    for (size_t i = 0; i < malformed.count; i++)
        checkup_add(&examination->checkup, &bad_object, NULL, "%s %s: %s", kinds[kind].name,
                    malformed.items[i]->key, malformed.items[i]->fault);
    VEC_FREE(&malformed);
}

/* A tenant's own malformed objects harm only that tenant, who is told. */
void examine_objects(struct examination *examination)
{
    static const enum kind shared_kinds[] = {KIND_NODE, KIND_QUEUE, KIND_HYPERNODE, KIND_CARD_BAN};
    const struct ledger *ledger = &examination->lookout.observer.sched.ledger;
    for (size_t i = 0; i < COUNT_OF(shared_kinds); i++)
        examine_kind(examination, ledger, shared_kinds[i]);
    for (struct queue **each = queue_tree_list(&ledger->gangs.queues, examination->arena); *each;
         each++) {
        const struct queue *queue = *each;
        const char *parent = queue->spec->parent;
        bool is_astray = queue->parent && parent && !text_equal(parent, queue->parent->name);
        if (is_astray && queue->fault)
            checkup_add(&examination->checkup, &bad_object, NULL, "Queue %s %s", queue->name,
                        queue->fault);
    }
}
