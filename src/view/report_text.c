#include "view/report_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "model/trouble.h"
#include "view/report_queues.h"

#define BAR_WIDTH 20
#define TYPE_WIDTH_MAX 32
#define COUNTED_TYPE "whole card"

/* Users' text goes into a line as it is, and the whole line is made printable. */
struct page {
    struct buf *out;
    struct buf line;
    int type_width;
};

static void end_line(struct page *page)
{
    while (text_ends_with(buf_text(&page->line), " "))
        buf_truncate(&page->line, page->line.length - 1);
    buf_append_printable(page->out, buf_text(&page->line));
    buf_append_text(page->out, "\n");
    buf_truncate(&page->line, 0);
}

static void add_pod_name(struct buf *line, const char *ns, const char *name)
{
    buf_printf(line, "%s/%s", ns, name);
}

/* Neither empty nor full unless the card is. */
static void add_bar(struct buf *line, int64_t used, int64_t capacity)
{
    int64_t filled = used >= capacity ? BAR_WIDTH : max64(used > 0, used * BAR_WIDTH / capacity);
    buf_append_text(line, "[");
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        buf_append_text(line, i < filled ? "#" : ".");
    buf_append_text(line, "]");
}

static struct buf list_tenants(const struct node *node, size_t card)
{
    struct buf tenants = {0};
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        struct share share;
        if (!shown_card_is_held(pod, card, &share))
            continue;
        buf_separate(&tenants, ", ");
        add_pod_name(&tenants, pod->object.ns, pod->object.name);
        buf_append_text(&tenants, pod->tentative ? " waiting" : "");
        if (share.slots)
            buf_printf(&tenants, " (%" PRId64 ")", share.memory_mib);
    }
    return tenants;
}

static void write_card(struct page *page, const struct node *node, size_t index)
{
    const struct card *card = index < node->spec->card_count ? &node->spec->cards[index] : NULL;
    struct buf tenants = list_tenants(node, index);
    struct buf *line = &page->line;
    buf_printf(line, "  %2" PRId64 " %-*.*s ", shown_card_index(node, index), page->type_width,
               page->type_width, card ? card->type : COUNTED_TYPE);
    if (card) {
        struct share left = node_card_free(node, index);
        add_bar(line, node->booked[index].memory_mib, card->capacity.memory_mib);
        buf_printf(line, " %6" PRId64 " MiB, %3" PRId64 "%% free  %s%s",
                   card_mib(card, left.memory_mib), left.cores,
                   node_card_is_healthy(node, index) ? "" : "UNHEALTHY  ",
                   card->cordoned ? "CORDONED  " : "");
    } else {
        add_bar(line, tenants.length > 0, 1);
        buf_printf(line, " %21s  ", tenants.length ? "taken" : "free");
    }
    buf_append_text(line, buf_text(&tenants));
    buf_free(&tenants);
    end_line(page);
}

static void add_resource(struct buf *line, const struct node *node, const char *name)
{
    int64_t allocatable = resources_get(node->spec->allocatable, name);
    buf_printf(line, "  %s ", name);
    resource_format(line, name, allocatable - node_free(node, name));
    buf_append_text(line, "/");
    resource_format(line, name, allocatable);
}

static void write_other_pods(struct page *page, const struct node *node)
{
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        if (pod->shape->cards.count)
            continue;
        buf_append_text(&page->line, page->line.length ? ", " : "     without a card: ");
        add_pod_name(&page->line, pod->object.ns, pod->object.name);
    }
    if (page->line.length)
        end_line(page);
}

static void write_node(struct page *page, const struct node *node)
{
    buf_append_text(&page->line, node->name);
    add_resource(&page->line, node, RESOURCE_CPU);
    add_resource(&page->line, node, RESOURCE_MEMORY);
    end_line(page);

    struct buf trouble = {0};
    trouble_describe(node, &trouble);
    if (trouble.length) {
        buf_printf(&page->line, "   ! %s", trouble.bytes);
        end_line(page);
    }
    buf_free(&trouble);
    for (size_t card = 0; card < shown_card_count(node); card++)
        write_card(page, node, card);
    write_other_pods(page, node);
    end_line(page);
}

static void write_reasons(struct page *page, const struct report *report, enum pod_state state,
                          const char *heading)
{
    if (!report_count(report, state))
        return;
    buf_append_text(&page->line, heading);
    end_line(page);
    for (size_t i = 0; i < report->pod_count; i++) {
        const struct pod_report *pod = &report->pods[i];
        if (pod->state != state)
            continue;
        buf_append_text(&page->line, "  ");
        add_pod_name(&page->line, pod->ns, pod->name);
        buf_printf(&page->line, ": %s", pod->reason);
        end_line(page);
    }
    end_line(page);
}

static int type_width(struct node *const *nodes)
{
    int64_t width = (int64_t)strlen(COUNTED_TYPE);
    for (; *nodes; nodes++) {
        for (size_t i = 0; i < (*nodes)->spec->card_count; i++)
            width = max64(width, (int64_t)strlen((*nodes)->spec->cards[i].type));
    }
    return (int)min64(width, TYPE_WIDTH_MAX);
}

void report_text(const struct report *report, struct buf *out)
{
    struct arena arena = {0};
    struct node **nodes = nodes_by_name(report->ledger, &arena);
    struct page page = {out, .type_width = type_width(nodes)};
    for (; *nodes; nodes++)
        write_node(&page, *nodes);
    report_queues_text(&report->ledger->gangs, out);
    write_reasons(&page, report, POD_PREEMPTED, "Preempted");
    write_reasons(&page, report, POD_WAITING, "Waiting");
    buf_printf(out, "Pods: %zu placed, %zu waiting, %zu already running.\n",
               report_count(report, POD_PLACED), report_count(report, POD_WAITING),
               report_count(report, POD_RUNNING));
    buf_free(&page.line);
    arena_free(&arena);
}
