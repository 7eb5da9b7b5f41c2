#include "model/queue_tree.h"

#include <string.h>

#define DEPTH_MAX 32

static const struct queue_spec usual_spec = {.weight = 1};

static struct queue *add_queue(struct queue_tree *tree, const char *name)
{
    struct queue *queue = mem_alloc(1, sizeof *queue);
    *queue = (struct queue){mem_strdup(name), &usual_spec, .parent = tree->root};
    map_put(&tree->by_name, queue->name, queue);
    tree->is_stale = true;
    return queue;
}

static struct queue *open_queue(struct queue_tree *tree, const char *name)
{
    if (!tree->root)
        tree->root = add_queue(tree, ROOT_QUEUE);
    struct queue *queue = map_get(&tree->by_name, name);
    return queue ? queue : add_queue(tree, name);
}

static void clear_books(struct queue *queue)
{
    for (enum book book = 0; book < BOOK_COUNT; book++)
        tally_free(&queue->books[book]);
}

static void destroy(struct queue *queue)
{
    clear_books(queue);
    tally_free(&queue->deserved);
    tally_free(&queue->doomed);
    free(queue->fault);
    free(queue->name);
    free(queue);
}

static bool is_default(const struct queue_tree *tree, const char *name)
{
    return text_equal(name, DEFAULT_QUEUE) || text_equal(name, tree->default_name);
}

static bool is_unused(const struct queue_tree *tree, const struct queue *queue)
{
    return !queue->exists && !queue->gangs && queue != tree->root && !is_default(tree, queue->name);
}

struct queue *queue_tree_hold(struct queue_tree *tree, const char *name)
{
    struct queue *queue =
        open_queue(tree, text_or(name, text_or(tree->default_name, DEFAULT_QUEUE)));
    queue->gangs++;
    return queue;
}

void queue_tree_release(struct queue_tree *tree, struct queue *queue)
{
    queue->gangs--;
    tree->is_stale |= is_unused(tree, queue);
}

void queue_tree_set_spec(struct queue_tree *tree, const char *name, const struct queue_spec *spec)
{
    struct queue *queue = open_queue(tree, name);
    tree->is_stale |= !spec || !queue->exists || spec->rules_digest != queue->spec->rules_digest;
    queue->spec = spec ? spec : &usual_spec;
    queue->exists = spec != NULL;
    queue->sent_status = 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct queue *const *)a)->name, (*(struct queue *const *)b)->name);
}

struct queue **queue_tree_list(const struct queue_tree *tree, struct arena *arena)
{
    struct queue **queues = arena_alloc(arena, tree->by_name.count + 1, sizeof *queues);
    size_t count = 0;
    MAP_FOR_EACH (entry, &tree->by_name)
        queues[count++] = entry->value;
    sort(queues, count, sizeof *queues, compare_names);
    return queues;
}

/* NULL if it names one that does not exist. */
static struct queue *named_parent(const struct queue_tree *tree, const struct queue *queue)
{
    const char *name = queue->spec->parent;
    struct queue *parent = name ? map_get(&tree->by_name, name) : tree->root;
    return parent && (parent->exists || parent == tree->root) ? parent : NULL;
}

/* Returns why its place cannot be the one that it names, or NULL. */
static char *misplacement(const struct queue_tree *tree, const struct queue *queue)
{
    const struct queue *above = named_parent(tree, queue);
    if (!above)
        return text_printf("has the parent %s, which does not exist", queue->spec->parent);
    for (size_t depth = 1; above && above != tree->root; depth++) {
        if (above == queue)
            return mem_strdup("is its own ancestor, by spec.parent");
        if (depth > tree->by_name.count)
            return NULL; /* It hangs from others that form a ring. */
        above = named_parent(tree, above);
    }
    return NULL;
}

static void place(struct queue_tree *tree, struct queue *queue)
{
    char *misplaced = misplacement(tree, queue);
    queue->parent = misplaced ? tree->root : named_parent(tree, queue);
    list_append(&queue->parent->children, &queue->among_siblings);
    if (misplaced)
        queue->fault = misplaced;
    else if (queue->spec->object.fault)
        queue->fault = text_printf("is malformed: %s", queue->spec->object.fault);
    else if (!queue->exists && !is_default(tree, queue->name))
        queue->fault = mem_strdup("does not exist");
}

/* What lies too deep is moved to the root, which bounds every walk of the tree. */
static void descend(struct queue_tree *tree, struct queue *queue, bool bounded, const char *closed)
{
    queue->depth = queue->parent ? queue->parent->depth + 1 : 0;
    queue->is_bounded = bounded || queue->spec->capability.count;
    closed = queue->spec->closed ? queue->name : closed;
    if (!queue->fault && closed)
        queue->fault = closed == queue->name ? mem_strdup("is closed")
                                             : text_printf("is under %s, which is closed", closed);
    if (!queue->fault && (queue->children.count || !queue->parent))
        queue->fault = mem_strdup("has child queues, and only those without take work");
    while (queue->depth == DEPTH_MAX && queue->children.count) {
        struct queue *child = sibling_queue(queue->children.first);
        mem_replace(&child->fault, "is nested too deeply");
        child->parent = tree->root;
        list_append(&tree->root->children, &child->among_siblings);
    }
    LIST_FOR_EACH (link, &queue->children)
        descend(tree, sibling_queue(link), queue->is_bounded, closed);
}

void queue_tree_arrange(struct queue_tree *tree)
{
    struct arena arena = {0};
    struct queue **all = queue_tree_list(tree, &arena);
    bool any_guarantee = false;
    for (struct queue **queue = all; *queue; queue++) {
        list_remove(&(*queue)->among_siblings);
        mem_replace(&(*queue)->fault, NULL);
        clear_books(*queue);
        any_guarantee |= (*queue)->spec->guarantee.count > 0;
    }
    for (struct queue **queue = all; *queue; queue++) {
        if (is_unused(tree, *queue))
            destroy(map_remove(&tree->by_name, (*queue)->name));
        else if (*queue != tree->root)
            place(tree, *queue);
    }
    if (tree->root)
        descend(tree, tree->root, any_guarantee, NULL);
    tree->is_stale = false;
    arena_free(&arena);
}

void queue_tree_free(struct queue_tree *tree)
{
    MAP_FOR_EACH (entry, &tree->by_name)
        destroy(entry->value);
    map_free(&tree->by_name);
}
