#include "cli/commands.h"
#include "cli/nouns.h"

#define JOB_LABEL "volcano.sh/job-name"
#define QUEUE_LABEL "volcano.sh/queue-name"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"

/* The API server works these out for kubectl, as the first cells of each row. */
static const char *headings[] = {"Name", "Ready", "Status", "Restart", "Age"};

struct listing {
    struct session *session;
    const char *job, *queue; /* NULL lets all pass. */
};

/* A Job's pods have the label. Other workloads name their queue in the annotation. */
static bool is_in_queue(const struct value *metadata, const char *queue)
{
    return text_equal(value_get_text(value_get(metadata, "labels"), QUEUE_LABEL), queue) ||
           text_equal(value_get_text(value_get(metadata, "annotations"), QUEUE_ANNOTATION), queue);
}

static void add_pod(void *context, const struct value *row)
{
    const struct listing *listing = context;
    struct table *table = &listing->session->table;
    const struct value *metadata = value_get(value_get(row, "object"), "metadata");
    if (listing->queue && !is_in_queue(metadata, listing->queue))
        return;
    if (listing->session->all_namespaces)
        table_add(table, value_get_text(metadata, "namespace"));
    const struct value *cell = value_first(value_get(row, "cells"));
    for (size_t i = 0; cell && i < COUNT_OF(headings); i++, cell = value_next(cell))
        table_add(table, cell->text);
    table_end_row(table);
}

static const char *label_selector(const struct listing *listing)
{
    if (listing->job)
        return arena_printf(listing->session->arena, JOB_LABEL "=%s", listing->job);
    return listing->queue ? NULL : JOB_LABEL;
}

static bool pod_list(struct session *session)
{
    struct listing listing = {.session = session};
    const struct flag flags[] = {
        {"job", "NAME", "Only the pods of this Job.", 'j', .text = &listing.job,
         .may_be_empty = true},
        {"queue", "NAME", "Only the pods of this queue, be they a Job's\nor not.", 'q',
         .text = &listing.queue, .may_be_empty = true},
    };
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)) || !session_connect(session))
        return false;
    if (session->all_namespaces)
        table_add(&session->table, "Namespace");
    table_add_all(&session->table, STRINGS_OF(headings));
    table_end_row(&session->table);
    const struct list_query query = {session_target(session, NULL), label_selector(&listing),
                                     .as_table = true};
    if (!client_list(&session->client, &query, add_pod, &listing, &session->err))
        return false;
    session_show_table(session);
    return true;
}

static const struct verb verbs[] = {
    {"list", "List the pods of all Jobs, of one, or of a queue.",
     "  allot pod list --job train\n"
     "  allot pod list --all-namespaces --queue research\n",
     ON_ALL, pod_list},
    {0},
};

const struct noun pod_noun = {"pod", "Pod", "v1", "pods", true, verbs};

enum exit_status pod_command(struct strings arguments, struct arena *arena)
{
    return noun_run(&pod_noun, AS_ALLOT, arguments, arena);
}
