#include "view/volcano_metrics.h"

#include "base/number.h"
#include "dialect/vendor.h"
#include "sched/gangs.h"
#include "sched/shares.h"
#include "view/gang_list.h"
#include "view/report.h"

enum figure {
    FIGURE_ALLOCATED,
    FIGURE_REQUEST,
    FIGURE_DESERVED,
    FIGURE_CAPACITY,
    FIGURE_COUNT,
};

static const struct {
    const char *name, *help;
} figures[FIGURE_COUNT] = {
    [FIGURE_ALLOCATED] = {"allocated", "What the queue's bound pods take."},
    [FIGURE_REQUEST] = {"request", "That, and what its waiting pods ask for."},
    [FIGURE_DESERVED] = {"deserved", "Its share of the cluster."},
    [FIGURE_CAPACITY] = {"capacity", "Its capability."},
};

static struct amounts amounts_of(const struct queue *queue, enum figure figure)
{
    if (figure == FIGURE_CAPACITY)
        return queue->spec->capability;
    if (figure == FIGURE_DESERVED)
        return tally_amounts(&queue->deserved);
    return tally_amounts(&queue->books[figure == FIGURE_ALLOCATED ? BOOK_USED : BOOK_WANTED]);
}

/* Volcano counts all but memory and pods in thousandths. */
static double volcano_value(struct amount amount)
{
    bool is_whole =
        text_equal(amount.resource, RESOURCE_MEMORY) || text_equal(amount.resource, RESOURCE_PODS);
    return (double)amount.milli / (is_whole ? (double)MILLI : 1);
}

static void write_resource(struct queue **queues, enum figure figure, const char *resource,
                           const char *name, struct metrics *metrics)
{
    metrics_gauge(metrics, name, figures[figure].help);
    for (; *queues; queues++) {
        const struct amount amount = {resource,
                                      amounts_get(amounts_of(*queues, figure), resource, 0)};
        metrics_sample_real(metrics, LABELS("queue_name", (*queues)->name), volcano_value(amount));
    }
}

static void write_scalars(const struct queue *queue, struct amounts amounts,
                          struct metrics *metrics)
{
    for (const struct amount *amount = amounts.items; amount < amounts.items + amounts.count;
         amount++) {
        if (!text_equal(amount->resource, RESOURCE_CPU) &&
            !text_equal(amount->resource, RESOURCE_MEMORY))
            metrics_sample_real(metrics,
                                LABELS("queue_name", queue->name, "resource", amount->resource),
                                volcano_value(*amount));
    }
}

static void write_figure(struct queue **queues, enum figure figure, struct arena *arena,
                         struct metrics *metrics)
{
    const char *stem = arena_printf(arena, "volcano_queue_%s", figures[figure].name);
    write_resource(queues, figure, RESOURCE_CPU, arena_printf(arena, "%s_milli_cpu", stem),
                   metrics);
    write_resource(queues, figure, RESOURCE_MEMORY, arena_printf(arena, "%s_memory_bytes", stem),
                   metrics);
    metrics_gauge(metrics, arena_printf(arena, "%s_scalar_resources", stem), figures[figure].help);
    for (; *queues; queues++)
        write_scalars(*queues, amounts_of(*queues, figure), metrics);
}

static void write_standing(struct queue **queues, struct metrics *metrics)
{
    metrics_gauge(metrics, "volcano_queue_share",
                  "The most that it uses of any resource, over what it deserves.");
    for (struct queue **queue = queues; *queue; queue++)
        metrics_sample_real(metrics, LABELS("queue_name", (*queue)->name), queue_share(*queue));
    metrics_gauge(metrics, "volcano_queue_overused", "1 while it borrows.");
    for (struct queue **queue = queues; *queue; queue++)
        metrics_sample(metrics, LABELS("queue_name", (*queue)->name), queue_share(*queue) > 1);
    metrics_gauge(metrics, "volcano_queue_weight", "From its spec.");
    for (struct queue **queue = queues; *queue; queue++)
        metrics_sample(metrics, LABELS("queue_name", (*queue)->name), (*queue)->spec->weight);
}

static void write_group_counts(struct queue **queues, struct arena *arena, struct metrics *metrics)
{
    static const char *const names[PHASE_COUNT] = {
        [PHASE_PENDING] = "pending", [PHASE_INQUEUE] = "inqueue",     [PHASE_RUNNING] = "running",
        [PHASE_UNKNOWN] = "unknown", [PHASE_COMPLETED] = "completed",
    };
    for (enum phase phase = PHASE_PENDING; phase < PHASE_COUNT; phase++) {
        metrics_gauge(metrics,
                      arena_printf(arena, "volcano_queue_pod_group_%s_count", names[phase]),
                      "As the queue's status has it.");
        for (struct queue **queue = queues; *queue; queue++)
            metrics_sample(metrics, LABELS("queue_name", (*queue)->name),
                           (*queue)->spec->shown.groups[phase]);
    }
}

static int64_t missing_pods(const struct sched *sched, const struct gang *gang)
{
    struct head_count count = gang_head_count(sched, gang);
    return count.waiting && !gang_is_whole(gang, false)
               ? max64(1, gang->least - count.bound - count.reserved - count.succeeded)
               : 0;
}

/* A series must not come twice, though gangs of two kinds may have one name. */
static void write_gangs(const struct sched *sched, struct arena *arena, struct metrics *metrics)
{
    struct listed_gang *gangs = gang_list(&sched->ledger.gangs, arena);
    metrics_gauge(metrics, "volcano_job_share",
                  "The most that a gang has of any of the cluster's resources.");
    for (struct listed_gang *each = gangs; each->gang; each++) {
        if (each == gangs || !text_equal(each->gang->asked.spec_key, each[-1].gang->asked.spec_key))
            metrics_sample_real(metrics, LABELS("job_ns", each->ns, "job_id", each->name),
                                gang_share(&sched->ledger.gangs, each->gang));
    }
    int64_t blocked = 0;
    struct map named = {0};
    metrics_gauge(metrics, "volcano_unschedule_task_count", "How many pods a waiting gang lacks.");
    for (struct listed_gang *each = gangs; each->gang; each++) {
        int64_t missing = missing_pods(sched, each->gang);
        blocked += missing > 0;
        if (!missing || map_get(&named, each->name))
            continue;
        map_put(&named, each->name, each);
        metrics_sample(metrics, LABELS("job_id", each->name), missing);
    }
    map_free(&named);
    metrics_gauge(metrics, "volcano_unschedule_job_count", "How many gangs wait.");
    metrics_sample(metrics, NO_LABELS, blocked);
}

enum card_figure {
    CARD_SHARERS,
    CARD_MEMORY,
    CARD_CORES,
    CARD_LIMIT,
    CARD_FIGURE_COUNT,
};

static void write_cards_of(const struct node *node, enum card_figure figure,
                           struct metrics *metrics)
{
    for (size_t i = 0; i < node->spec->card_count; i++) {
        const struct card *card = &node->spec->cards[i];
        struct share booked = node->booked[i];
        const int64_t values[CARD_FIGURE_COUNT] = {booked.slots, booked.memory_mib, booked.cores,
                                                   card->capacity.memory_mib};
        if (vendor_of(node_stock(node->spec, card->family)->listed_as)->protocol ==
            PROTOCOL_VOLCANO_VGPU)
            metrics_sample(metrics, LABELS("devID", card->id, "NodeName", node->name),
                           values[figure]);
    }
}

static void write_cards(const struct ledger *ledger, struct arena *arena, struct metrics *metrics)
{
    static const char *const families[CARD_FIGURE_COUNT][2] = {
        [CARD_SHARERS] = {"volcano_vgpu_device_shared_number", "Containers on the card."},
        [CARD_MEMORY] = {"volcano_vgpu_device_allocated_memory", "In MiB."},
        [CARD_CORES] = {"volcano_vgpu_device_allocated_cores", "In percent."},
        [CARD_LIMIT] = {"volcano_vgpu_device_memory_limit", "The card's memory, in MiB."},
    };
    struct node **nodes = nodes_by_name(ledger, arena);
    for (enum card_figure figure = 0; figure < CARD_FIGURE_COUNT; figure++) {
        metrics_gauge(metrics, families[figure][0], families[figure][1]);
        for (struct node **node = nodes; *node; node++)
            write_cards_of(*node, figure, metrics);
    }
}

void volcano_metrics(const struct sched *sched, struct metrics *metrics)
{
    struct arena arena = {0};
    struct queue **queues = queue_tree_list(&sched->ledger.gangs.queues, &arena);
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        write_figure(queues, figure, &arena, metrics);
    write_standing(queues, metrics);
    write_group_counts(queues, &arena, metrics);
    write_gangs(sched, &arena, metrics);
    write_cards(&sched->ledger, &arena, metrics);
    arena_free(&arena);
}
