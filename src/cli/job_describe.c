#include <stdio.h>

#include "cli/nouns.h"
#include "view/age.h"
#include "view/outline.h"

static const char *headings[] = {"Type", "Reason", "Age", "From", "Message"};

static void add_age(struct session *session, const struct value *event)
{
    int64_t now_ms = loop_unix_ms();
    const char *created = value_get_text(value_get(event, "metadata"), "creationTimestamp");
    struct age first = age_of(text_or(value_get_text(event, "firstTimestamp"), created), now_ms);
    struct age last = age_of(text_or(value_get_text(event, "lastTimestamp"), created), now_ms);
    const char *count = text_or(value_get_text(event, "count"), "1");
    if (text_equal(count, "1"))
        table_add(&session->table, first.text);
    else
        table_add(&session->table,
                  arena_printf(session->arena, "%s (x%s over %s)", last.text, count, first.text));
}

static void add_event(void *context, const struct value *event)
{
    struct session *session = context;
    struct table *table = &session->table;
    const char *source = value_get_text(value_get(event, "source"), "component");
    table_add(table, value_get_text(event, "type"));
    table_add(table, value_get_text(event, "reason"));
    add_age(session, event);
    table_add(table, text_or(source, value_get_text(event, "reportingComponent")));
    table_add(table, value_get_text(event, "message"));
    table_end_row(table);
}

/* By UID, since a pod or an earlier Job may have had the same name. */
static bool show_events(struct session *session, const char *uid)
{
    const struct list_query query = {
        .target = {"v1", "events", .ns = session_target(session, session->name).ns},
        .field_selector = arena_printf(session->arena, "involvedObject.uid=%s", uid),
    };
    table_add_all(&session->table, STRINGS_OF(headings));
    table_end_row(&session->table);
    if (!client_list(&session->client, &query, add_event, session, &session->err))
        return false;
    bool has_events = session->table.row_count > 1;
    buf_append_text(&session->out, has_events ? "Events:\n" : "Events: <none>\n");
    if (has_events)
        table_write(&session->table, "  ", &session->out);
    return true;
}

bool job_describe(struct session *session)
{
    const struct value *job = session_get(session);
    if (!job)
        return false;
    outline_object(job, &session->out);
    if (!show_events(session, text_or(value_get_text(value_get(job, "metadata"), "uid"), "")))
        fprintf(stderr, "warning: the Events are left out: %s\n", session->err.text);
    return true;
}
