#include "view/card_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"

#define GUTTER ((size_t)2)
#define INDEX_WIDTH 2
#define PERCENT_WIDTH strlen(" 100%")
#define DIGITS_MIN 5
#define BAR_MIN 4
#define BAR_MAX 20
#define BAR_IN_A_PIPE 10
#define COLUMNS_FOR_FIGURES 30
#define BAR_SHARE 5 /* Each of the two bars takes this part of the other columns. */
#define TENANTS_MIN 14

char *short_name(const char *usual, const char *ns, const char *name)
{
    return text_equal(usual, ns) ? text_printf("%s", name) : text_printf("%s/%s", ns, name);
}

struct card_layout card_layout_for(const struct screen *screen, size_t indent,
                                   const struct node_survey *nodes, size_t count)
{
    int64_t most_mib = 0;
    for (const struct node_survey *node = nodes; node < nodes + count; node++) {
        for (size_t i = 0; i < node->totals.count; i++)
            most_mib =
                max64(most_mib, max64(node->cards[i].memory.capacity, node->cards[i].memory.used));
    }
    int64_t bar = ((int64_t)(screen->width - indent) - COLUMNS_FOR_FIGURES) / BAR_SHARE;
    if (screen->width == SCREEN_UNBOUNDED)
        bar = BAR_IN_A_PIPE;
    return (struct card_layout){
        indent, (size_t)max64(BAR_MIN, min64(bar, BAR_MAX)),
        .memory_digits = (int)max64(DIGITS_MIN, snprintf(NULL, 0, "%" PRId64, most_mib))};
}

static size_t memory_column(const struct card_layout *layout)
{
    return layout->indent + GUTTER + INDEX_WIDTH + GUTTER;
}

static size_t compute_column(const struct card_layout *layout)
{
    size_t figures = strlen(" /") + 2 * (size_t)layout->memory_digits;
    return memory_column(layout) + layout->bar_width + figures + GUTTER;
}

static size_t tenant_column(const struct card_layout *layout)
{
    return compute_column(layout) + layout->bar_width + PERCENT_WIDTH + GUTTER;
}

static bool has_room_for_tenants(const struct screen *screen, const struct card_layout *layout)
{
    return tenant_column(layout) + TENANTS_MIN <= screen->width;
}

void card_rows_heading(struct screen *screen, const struct card_layout *layout)
{
    screen_move_to(screen, layout->indent);
    screen_put(screen, TONE_FAINT, "CARD");
    screen_move_to(screen, memory_column(layout));
    screen_put(screen, TONE_FAINT, "MEMORY (MiB)");
    screen_move_to(screen, compute_column(layout));
    screen_put(screen, TONE_FAINT, "COMPUTE");
    screen_move_to(screen, tenant_column(layout));
    if (has_room_for_tenants(screen, layout))
        screen_put(screen, TONE_FAINT, "TENANTS");
    screen_end_line(screen);
}

static enum tone tone_of(struct load load)
{
    return load.used > load.capacity ? TONE_BAD : TONE_PLAIN;
}

static void put_bars(struct screen *screen, const struct card_layout *layout,
                     const struct card_survey *card)
{
    struct load memory = card->card ? card->memory : card->slots;
    screen_move_to(screen, memory_column(layout));
    screen_bar(screen, layout->bar_width, memory.used, memory.capacity);
    screen_skip(screen, 1);
    if (card->card) {
        screen_put(screen, tone_of(memory), "%*" PRId64, layout->memory_digits, memory.used);
        screen_put(screen, TONE_FAINT, "/%" PRId64, memory.capacity);
    } else {
        screen_put(screen, TONE_PLAIN, "%*s", layout->memory_digits,
                   memory.used ? "whole" : "free");
    }
    screen_move_to(screen, compute_column(layout));
    screen_bar(screen, layout->bar_width, card->compute.used, card->compute.capacity);
    screen_put(screen, tone_of(card->compute), " %3" PRId64 "%%", card->compute.used);
}

static char *describe_tenant(const struct card_layout *layout, const struct card_survey *card,
                             const struct tenant *tenant)
{
    struct buf text = {0};
    char *name = short_name(layout->ns, tenant->ns, tenant->name);
    buf_printf(&text, "%s%s", tenant->is_held ? "held for " : "", name);
    if (layout->is_wide && card->card)
        buf_printf(&text, " (%" PRId64 " MiB, %" PRId64 "%%)", tenant->memory_mib, tenant->percent);
    free(name);
    return buf_take(&text);
}

static void put_owned(struct screen *screen, size_t indent, enum tone tone, char *text)
{
    screen_item(screen, indent, ", ", tone, text);
    free(text);
}

static bool is_over_booked(const struct card_survey *card)
{
    bool sizes_are_exact = !card->card || !card->card->partitioned;
    return card->slots.used > card->slots.capacity ||
           (sizes_are_exact && (card->memory.used > card->memory.capacity ||
                                card->compute.used > card->compute.capacity));
}

static void put_remarks(struct screen *screen, size_t indent, const struct card_survey *card)
{
    if (is_over_booked(card))
        screen_item(screen, indent, " ", TONE_BAD, "[over-booked]");
    if (!card->is_healthy) {
        screen_item(screen, indent, " ", TONE_BAD, "[unhealthy]");
    } else if (card->stranded_by) {
        char *remark = text_printf("[%s]", card->stranded_by);
        screen_item(screen, indent, " ", TONE_WARNING, remark);
        free(remark);
    }
}

static void put_tenants(struct screen *screen, const struct card_layout *layout,
                        const struct card_survey *card)
{
    size_t indent = tenant_column(layout);
    if (!card->slots.used && card->is_healthy && !card->stranded_by)
        return;
    if (!has_room_for_tenants(screen, layout)) {
        screen_end_line(screen);
        indent = memory_column(layout);
    }
    for (size_t i = 0; i < card->tenant_count; i++)
        put_owned(screen, indent, TONE_PLAIN, describe_tenant(layout, card, &card->tenants[i]));
    if (card->unnamed_count)
        put_owned(
            screen, indent, TONE_FAINT,
            text_printf("%zu other%s", card->unnamed_count, card->unnamed_count == 1 ? "" : "s"));
    put_remarks(screen, indent, card);
}

static void put_identity(struct screen *screen, const struct card_layout *layout,
                         const struct card_survey *card)
{
    screen_move_to(screen, memory_column(layout));
    screen_wrap(screen, TONE_FAINT, "%s, %s, %s, %" PRId64 " of %" PRId64 " slots", card->card->id,
                card->card->type, card->card->mode, card->slots.used, card->slots.capacity);
    screen_end_line(screen);
}

void card_rows(struct screen *screen, const struct card_layout *layout,
               const struct node_survey *node)
{
    for (const struct card_survey *card = node->cards; card < node->cards + node->totals.count;
         card++) {
        screen_move_to(screen, layout->indent + GUTTER);
        screen_put(screen, TONE_PLAIN, "%*" PRId64, INDEX_WIDTH, card->index);
        put_bars(screen, layout, card);
        put_tenants(screen, layout, card);
        screen_end_line(screen);
        if (layout->is_wide && card->card)
            put_identity(screen, layout, card);
    }
}
