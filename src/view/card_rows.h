/* A node's cards on the screen, one a row: bars for memory and compute, and the tenants. */
#pragma once

#include "view/screen.h"
#include "view/survey.h"

/* The columns, which are the same for all nodes of a page. */
struct card_layout {
    size_t indent, bar_width;
    int memory_digits;
    const char *ns; /* Whose pods go by their names alone; or NULL. */
    bool is_wide;   /* With each card's id, and what each tenant holds. */
};

/* As wide as the screen allows, for these nodes. */
struct card_layout card_layout_for(const struct screen *screen, size_t indent,
                                   const struct node_survey *nodes, size_t count);

void card_rows_heading(struct screen *screen, const struct card_layout *layout);
void card_rows(struct screen *screen, const struct card_layout *layout,
               const struct node_survey *node);

/* "name" in the namespace `usual`, which may be NULL, and else "namespace/name". Free it. */
char *short_name(const char *usual, const char *ns, const char *name);
