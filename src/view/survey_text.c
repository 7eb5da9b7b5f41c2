#include "view/survey_text.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "sched/shares.h"
#include "view/card_rows.h"
#include "view/report_queues.h"

#define GUTTER ((size_t)2)
#define LABEL_WIDTH strlen("Compute  ")
#define PERCENT_WIDTH strlen(" 100%")
#define COUNTS_WIDTH strlen("CARDS")
#define TREE_INDENT ((size_t)2)
#define NAME_SHARE 3 /* A column of names takes at most this part of the screen. */
#define WAITS_SHOWN_MAX 10

struct page {
    const struct survey *survey;
    struct screen *screen;
    struct card_layout layout;
    struct arena arena;
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void begin_section(struct page *page)
{
    if (page->screen->out.length)
        screen_end_line(page->screen);
}

static size_t fit_names(const struct page *page, size_t widest)
{
    return (size_t)min64((int64_t)widest, (int64_t)page->screen->width / NAME_SHARE);
}

static size_t wider(size_t width, size_t other)
{
    return other > width ? other : width;
}

static void put_heading(struct page *page, size_t width, const char *text)
{
    screen_cell(page->screen, TONE_FAINT, width + GUTTER, text);
}

static double percent_of(int64_t part, int64_t whole)
{
    return (double)part * WHOLE_PERCENT / (double)whole;
}

static void put_gauge(struct page *page, struct load load)
{
    screen_bar(page->screen, page->layout.bar_width, load.used, load.capacity);
    if (load.capacity)
        screen_put(page->screen, TONE_PLAIN, " %3.0f%%", percent_of(load.used, load.capacity));
    else
        screen_put(page->screen, TONE_FAINT, "    -");
    screen_skip(page->screen, GUTTER);
}

static size_t gauge_width(const struct page *page)
{
    return page->layout.bar_width + PERCENT_WIDTH;
}

static const char *in_units(struct page *page, int64_t amount, int64_t unit)
{
    char *text = arena_printf(&page->arena, "%.1f", (double)amount / (double)unit);
    if (text_ends_with(text, ".0"))
        text[strlen(text) - strlen(".0")] = '\0';
    return text;
}

static void put_total(struct page *page, const char *label, struct load load, int64_t unit,
                      const char *unit_name)
{
    struct screen *screen = page->screen;
    screen_cell(screen, TONE_STRONG, LABEL_WIDTH, label);
    put_gauge(page, load);
    size_t indent = screen->column;
    screen_put(screen, TONE_PLAIN, "%s of %s %s", in_units(page, load.used, unit),
               in_units(page, load.capacity, unit), unit_name);
    if (load.stranded)
        screen_item(screen, indent, ", ", TONE_WARNING,
                    arena_printf(&page->arena, "%s stranded", in_units(page, load.stranded, unit)));
    screen_end_line(screen);
}

static void put_totals(struct page *page)
{
    const struct survey *survey = page->survey;
    const struct card_totals *totals = &survey->totals;
    struct screen *screen = page->screen;
    screen_cell(screen, TONE_STRONG, LABEL_WIDTH, "Cards");
    screen_put(screen, TONE_PLAIN, "%zu on %zu node%s, %zu in use", totals->count,
               survey->node_count, plural(survey->node_count), totals->in_use);
    if (totals->unhealthy)
        screen_item(screen, LABEL_WIDTH, ", ", TONE_BAD,
                    arena_printf(&page->arena, "%zu unhealthy", totals->unhealthy));
    screen_end_line(screen);
    if (totals->memory.capacity)
        put_total(page, "Memory", totals->memory, GIB_IN_MIB, "GiB");
    if (totals->compute.capacity)
        put_total(page, "Compute", totals->compute, WHOLE_PERCENT, "cards");
}

static const char *type_of(const struct card_survey *card)
{
    return card->card ? card->card->type : "whole cards";
}

static void put_types(struct page *page, const struct node_survey *node, size_t indent)
{
    for (size_t first = 0, end = 0; first < node->totals.count; first = end) {
        const char *type = type_of(&node->cards[first]);
        while (end < node->totals.count && text_equal(type_of(&node->cards[end]), type))
            end++;
        screen_item(page->screen, indent, first ? ", " : "  ", TONE_PLAIN,
                    arena_printf(&page->arena, "%zu x %s", end - first, type));
    }
}

static void put_host(struct page *page, const struct node *node, size_t indent)
{
    static const struct {
        const char *resource, *name;
        int64_t unit;
    } shown[] = {{RESOURCE_CPU, "CPUs", MILLI}, {RESOURCE_MEMORY, "GiB RAM", GIB_IN_MIB * MIB}};
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        int64_t all = resources_get(node->spec->allocatable, shown[i].resource);
        int64_t used = add64(all, -node_free(node, shown[i].resource));
        screen_item(page->screen, indent, "  ", TONE_FAINT,
                    arena_printf(&page->arena, "%s/%s %s", in_units(page, used, shown[i].unit),
                                 in_units(page, all, shown[i].unit), shown[i].name));
    }
}

static void put_trouble(struct page *page, const struct node_survey *node)
{
    if (!*node->trouble)
        return;
    screen_put(page->screen, TONE_BAD, "   !  ");
    screen_wrap(page->screen, TONE_BAD, "%s", node->trouble);
    screen_end_line(page->screen);
}

static void put_cards(struct page *page)
{
    const struct survey *survey = page->survey;
    begin_section(page);
    card_rows_heading(page->screen, &page->layout);
    for (size_t i = 0; i < survey->node_count; i++) {
        const struct node_survey *node = &survey->nodes[i];
        screen_put(page->screen, TONE_STRONG, "%s", node->node->name);
        put_types(page, node, GUTTER);
        put_host(page, node->node, GUTTER);
        screen_end_line(page->screen);
        put_trouble(page, node);
        card_rows(page->screen, &page->layout, node);
    }
}

static void put_node(struct page *page, const struct node_survey *node, size_t name_width)
{
    struct screen *screen = page->screen;
    const struct card_totals *totals = &node->totals;
    screen_cell(screen, TONE_PLAIN, name_width, node->node->name);
    screen_skip(screen, GUTTER);
    screen_cell(screen, TONE_PLAIN, COUNTS_WIDTH + GUTTER,
                arena_printf(&page->arena, "%zu/%zu", totals->in_use, totals->count));
    put_gauge(page, totals->memory);
    put_gauge(page, totals->compute);
    size_t indent = screen->column;
    if (totals->memory.stranded)
        screen_item(screen, indent, "", TONE_WARNING,
                    arena_printf(&page->arena, "%s GiB",
                                 in_units(page, totals->memory.stranded, GIB_IN_MIB)));
    if (totals->compute.stranded)
        screen_item(screen, indent, ", ", TONE_WARNING,
                    arena_printf(&page->arena, "%.0f%% of compute",
                                 percent_of(totals->compute.stranded, totals->compute.capacity)));
    screen_end_line(screen);
    if (page->layout.is_wide) {
        put_types(page, node, name_width + GUTTER);
        put_host(page, node->node, name_width + GUTTER);
        screen_end_line(screen);
    }
    put_trouble(page, node);
}

static void put_nodes(struct page *page)
{
    const struct survey *survey = page->survey;
    size_t width = strlen("NODE");
    for (size_t i = 0; i < survey->node_count; i++)
        width = wider(width, text_columns(survey->nodes[i].node->name));
    width = fit_names(page, width);
    begin_section(page);
    put_heading(page, width, "NODE");
    put_heading(page, COUNTS_WIDTH, "CARDS");
    put_heading(page, gauge_width(page), "MEMORY");
    put_heading(page, gauge_width(page), "COMPUTE");
    screen_put(page->screen, TONE_FAINT, "STRANDED");
    screen_end_line(page->screen);
    for (size_t i = 0; i < survey->node_count; i++)
        put_node(page, &survey->nodes[i], width);
}

static size_t tree_indent(const struct queue *queue)
{
    return queue->depth ? (queue->depth - 1) * TREE_INDENT : 0;
}

static void put_queue_use(struct page *page, const struct queue *queue)
{
    size_t indent = page->screen->column;
    struct buf list = {0};
    report_queue_use(queue, &list);
    struct strings uses = text_split_list(&page->arena, buf_text(&list));
    for (size_t i = 0; i < uses.count; i++)
        screen_item(page->screen, indent, ", ", TONE_PLAIN, uses.items[i]);
    if (!uses.count)
        screen_put(page->screen, TONE_FAINT, "idle");
    if (queue->fault && !queue->children.count) {
        screen_end_line(page->screen);
        screen_move_to(page->screen, indent);
        screen_wrap(page->screen, TONE_BAD, "it %s", queue->fault);
    }
    buf_free(&list);
}

static void put_branches(struct page *page, const struct queue *parent, size_t width)
{
    LIST_FOR_EACH (link, &parent->children) {
        const struct queue *queue = sibling_queue(link);
        const char *name =
            arena_printf(&page->arena, "%*s%s", (int)tree_indent(queue), "", queue->name);
        double percent = queue_share(queue) * WHOLE_PERCENT;
        screen_cell(page->screen, TONE_PLAIN, width, name);
        screen_skip(page->screen, GUTTER);
        screen_bar(page->screen, page->layout.bar_width,
                   percent < WHOLE_PERCENT ? (int64_t)percent : WHOLE_PERCENT, WHOLE_PERCENT);
        screen_put(page->screen, percent > WHOLE_PERCENT ? TONE_WARNING : TONE_PLAIN, " %3.0f%%",
                   percent);
        screen_skip(page->screen, GUTTER);
        put_queue_use(page, queue);
        screen_end_line(page->screen);
        put_branches(page, queue, width);
    }
}

/* Returns false if there is nothing to show. */
static bool put_queues(struct page *page)
{
    const struct queue_tree *tree = &page->survey->report->ledger->gangs.queues;
    struct queue **queues = queue_tree_list(tree, &page->arena);
    if (!report_queues_matter(queues))
        return false;
    size_t width = strlen("QUEUE");
    for (; *queues; queues++)
        width = wider(width, tree_indent(*queues) + text_columns((*queues)->name));
    width = fit_names(page, width);
    begin_section(page);
    put_heading(page, width, "QUEUE");
    put_heading(page, gauge_width(page), "SHARE USED");
    screen_put(page->screen, TONE_FAINT, "RESOURCES");
    screen_end_line(page->screen);
    put_branches(page, tree->root, width);
    return true;
}

static const char *name_of(struct page *page, const char *ns, const char *name)
{
    char *owned = short_name(page->layout.ns, ns, name);
    const char *kept = arena_strdup(&page->arena, owned);
    free(owned);
    return kept;
}

struct tenancy {
    const char *name;
    const struct node *node;
    const struct card_survey *card;
    const struct tenant *tenant;
};

typedef VEC(struct tenancy) tenancy_vec;

static int by_pod_then_card(const void *left, const void *right)
{
    const struct tenancy *a = left;
    const struct tenancy *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->node->name, b->node->name);
    return order ? order : compare64(a->card - b->card, 0);
}

static void list_tenancies(struct page *page, const struct node_survey *node, tenancy_vec *all)
{
    for (const struct card_survey *card = node->cards; card < node->cards + node->totals.count;
         card++) {
        for (size_t i = 0; i < card->tenant_count; i++) {
            const struct tenant *tenant = &card->tenants[i];
            VEC_PUSH(all, (struct tenancy){name_of(page, tenant->ns, tenant->name), node->node,
                                           card, tenant});
        }
    }
}

static void put_tenancy(struct page *page, const struct tenancy *row, size_t name_width,
                        size_t node_width)
{
    struct screen *screen = page->screen;
    screen_cell(screen, TONE_PLAIN, name_width, row->name);
    screen_skip(screen, GUTTER);
    screen_cell(screen, TONE_PLAIN, node_width, row->node->name);
    screen_skip(screen, GUTTER);
    screen_put(screen, TONE_PLAIN, "%4" PRId64 "  %6s  %6" PRId64 "%%", row->card->index,
               row->card->card ? arena_printf(&page->arena, "%" PRId64, row->tenant->memory_mib)
                               : "whole",
               row->tenant->percent);
    screen_skip(screen, GUTTER);
    if (page->layout.is_wide)
        screen_put(screen, TONE_PLAIN, "%s", text_or(row->tenant->queue, "-"));
    screen_end_line(screen);
}

static void put_pods(struct page *page)
{
    tenancy_vec rows = {0};
    size_t name_width = strlen("POD");
    size_t node_width = strlen("NODE");
    for (size_t i = 0; i < page->survey->node_count; i++)
        list_tenancies(page, &page->survey->nodes[i], &rows);
    VEC_SORT(&rows, by_pod_then_card);
    for (size_t i = 0; i < rows.count; i++) {
        name_width = wider(name_width, text_columns(rows.items[i].name));
        node_width = wider(node_width, text_columns(rows.items[i].node->name));
    }
    name_width = fit_names(page, name_width);
    node_width = fit_names(page, node_width);
    if (rows.count) {
        put_heading(page, name_width, "POD");
        put_heading(page, node_width, "NODE");
        screen_put(page->screen, TONE_FAINT, "CARD     MiB  COMPUTE%s",
                   page->layout.is_wide ? "  QUEUE" : "");
    } else {
        screen_put(page->screen, TONE_PLAIN, "No such pod holds a card.");
    }
    screen_end_line(page->screen);
    for (size_t i = 0; i < rows.count; i++)
        put_tenancy(page, &rows.items[i], name_width, node_width);
    VEC_FREE(&rows);
}

static void put_note(struct page *page, const char *note)
{
    screen_wrap(page->screen, TONE_FAINT, "%s", note);
    screen_end_line(page->screen);
}

static void put_waiting(struct page *page)
{
    const struct survey *survey = page->survey;
    struct screen *screen = page->screen;
    size_t shown = page->layout.is_wide
                       ? survey->wait_count
                       : (size_t)min64((int64_t)survey->wait_count, WAITS_SHOWN_MAX);
    if (!shown)
        return;
    begin_section(page);
    put_note(page, "WAITING");
    for (const struct wait_group *wait = survey->waits; wait < survey->waits + shown; wait++) {
        screen_put(screen, TONE_STRONG, "%s",
                   name_of(page, wait->first->object.ns, wait->first->object.name));
        if (wait->count > 1)
            screen_put(screen, TONE_PLAIN, " and %zu more", wait->count - 1);
        screen_end_line(screen);
        screen_skip(screen, GUTTER);
        screen_wrap(screen, TONE_PLAIN, "%s", wait->reason);
        screen_end_line(screen);
    }
    if (shown < survey->wait_count)
        put_note(page, arena_printf(&page->arena, "and %zu more; -o wide lists them all",
                                    survey->wait_count - shown));
}

static void put_footnote(struct page *page)
{
    if (!page->survey->omits_pods)
        return;
    begin_section(page);
    put_note(page, arena_printf(&page->arena, "-A also names the pods outside namespace %s.",
                                page->survey->filter.ns));
}

void survey_text(const struct survey *survey, enum survey_view view, bool is_wide,
                 struct screen *screen)
{
    struct page page = {survey, screen,
                        .layout = card_layout_for(screen, 0, survey->nodes, survey->node_count)};
    page.layout.ns = survey->filter.ns;
    page.layout.is_wide = is_wide;
    bool has_nodes = survey->node_count > 0;
    bool shows_cards = view == VIEW_ALL || view == VIEW_CARDS;
    if (!has_nodes && (shows_cards || view == VIEW_NODES))
        put_note(&page, survey->filter.nodes.count ? "No node with those labels has cards."
                                                   : "No node has cards. Try allot doctor.");
    if (has_nodes && view == VIEW_ALL)
        put_totals(&page);
    if (has_nodes && shows_cards)
        put_cards(&page);
    if (has_nodes && view == VIEW_NODES)
        put_nodes(&page);
    if (view == VIEW_PODS)
        put_pods(&page);
    if ((view == VIEW_ALL || view == VIEW_QUEUES) && !put_queues(&page) && view == VIEW_QUEUES)
        put_note(&page, "There are no queues.");
    if (view == VIEW_ALL || view == VIEW_PODS)
        put_waiting(&page);
    if (shows_cards || view == VIEW_PODS)
        put_footnote(&page);
    arena_free(&page.arena);
}
