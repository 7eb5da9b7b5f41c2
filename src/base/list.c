#include "base/list.h"

void list_append(struct list *list, struct link *link)
{
    list_remove(link);
    *link = (struct link){.previous = list->last, .list = list};
    if (list->last)
        list->last->next = link;
    else
        list->first = link;
    list->last = link;
    list->count++;
}

void list_remove(struct link *link)
{
    struct list *list = link->list;
    if (!list)
        return;
    if (link->previous)
        link->previous->next = link->next;
    else
        list->first = link->next;
    if (link->next)
        link->next->previous = link->previous;
    else
        list->last = link->previous;
    list->count--;
    *link = (struct link){0};
}

struct link *list_pop(struct list *list)
{
    struct link *first = list->first;
    if (first)
        list_remove(first);
    return first;
}
