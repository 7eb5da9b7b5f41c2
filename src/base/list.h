/* Intrusive doubly linked lists. All zero is an empty list, or a link that is in none. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct link {
    struct link *previous, *next;
    struct list *list; /* The list that this link is in, or NULL. */
};

struct list {
    struct link *first, *last;
    size_t count;
};

/* The body must not remove `each`. */
#define LIST_FOR_EACH(each, list)                                                                  \
    for (struct link * (each) = (list)->first; (each); (each) = (each)->next)

/* Puts `link` last in `list`, taking it out of any list that it was in. */
void list_append(struct list *list, struct link *link);

/* Does nothing for a link that is in no list. */
void list_remove(struct link *link);

/* Removes and returns the first link, or returns NULL. */
struct link *list_pop(struct list *list);
