#include "base/map.h"
#include "cli/commands.h"
#include "cli/nouns.h"

#define API_VERSION "scheduling.volcano.sh/v1beta1"
#define WEIGHT_MAX 65535

static const char *headings[] = {"Name", "Weight", "State"};
static const char *phases[] = {"Inqueue", "Pending", "Running", "Unknown", "Completed"};

struct group_counts {
    int64_t by_phase[COUNT_OF(phases)];
};

struct listing {
    struct session *session;
    struct map counts; /* By the name of the queue. Both live in the arena. */
};

static struct group_counts *counts_of(struct listing *listing, const char *queue)
{
    struct arena *arena = listing->session->arena;
    struct group_counts *counts = map_get(&listing->counts, queue);
    if (!counts) {
        counts = arena_alloc(arena, 1, sizeof *counts);
        map_put(&listing->counts, arena_strdup(arena, queue), counts);
    }
    return counts;
}

static void count_group(void *listing, const struct value *group)
{
    const char *queue = text_or(value_get_text(value_get(group, "spec"), "queue"), "default");
    const char *phase = value_get_text(value_get(group, "status"), "phase");
    struct group_counts *counts = counts_of(listing, queue);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        counts->by_phase[i] += text_equal(phase, phases[i]);
}

/* vqueues has no such column, and scripts count them. */
static bool shows_parent(const struct session *session)
{
    return session->persona != AS_SHORT_FORM;
}

static void add_queue(void *context, const struct value *queue)
{
    struct listing *listing = context;
    struct table *table = &listing->session->table;
    const char *name = text_or(value_get_text(value_get(queue, "metadata"), "name"), "");
    const struct value *spec = value_get(queue, "spec");
    table_add(table, name);
    table_add(table, text_or(value_get_text(spec, "weight"), "1"));
    table_add(table, text_or(value_get_text(value_get(queue, "status"), "state"), "Open"));
    if (shows_parent(listing->session))
        table_add(table, value_get_text(spec, "parent"));
    const struct group_counts *counts = counts_of(listing, name);
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        table_add_number(table, counts->by_phase[i]);
    table_end_row(table);
}

/* The counts in a Queue's status are not kept by Volcano, so the PodGroups are counted here. */
bool queue_show(struct session *session)
{
    if (!session_start(session))
        return false;
    table_add_all(&session->table, STRINGS_OF(headings));
    if (shows_parent(session))
        table_add(&session->table, "Parent");
    table_add_all(&session->table, STRINGS_OF(phases));
    table_end_row(&session->table);

    const struct list_query groups = {.target = {API_VERSION, .resource = "podgroups"}};
    struct listing listing = {.session = session};
    bool ok = client_list(&session->client, &groups, count_group, &listing, &session->err) &&
              session_visit(session, add_queue, &listing);
    if (ok)
        session_show_table(session);
    map_free(&listing.counts);
    return ok;
}

static struct flag weight_flag(int64_t *weight, const char *help)
{
    return (struct flag){"weight", "N", help, 'w', .number = weight, 1, WEIGHT_MAX};
}

static json_t *make_queue(const char *name, int64_t weight)
{
    return json_pack("{s:s, s:s, s:{s:o}, s:{s:I}}", "apiVersion", API_VERSION, "kind", "Queue",
                     "metadata", "name", json_printable(name), "spec", "weight",
                     (json_int_t)weight);
}

static bool queue_create(struct session *session)
{
    int64_t weight = 1;
    const char *state = "Open";
    const struct flag flags[] = {
        weight_flag(&weight, "Its size beside its siblings. Default: 1."),
        {"state", "STATE", "Open (default) or Closed.", 'S', .text = &state},
    };
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)))
        return false;
    bool closes = text_equal(state, "Closed");
    if (!closes && !text_equal(state, "Open"))
        return session_misused(session, "--state: %s is neither Open nor Closed",
                               text_excerpt(state).text);
    if (!session_connect(session))
        return false;
    json_t *queue = make_queue(session->name, weight);
    if (!client_create(&session->client, session_target(session, NULL), queue, true, &session->err))
        return session_blame(session, NULL, session->name);

    /* The API server drops a status that comes with a new object. */
    return !closes || session_send_command(session, "CloseQueue") ||
           err_prefix(&session->err, "it was created, but is open");
}

static bool set_weight(struct session *session, int64_t weight)
{
    struct api_target target = session_target(session, session->name);
    json_t *patch = json_pack("{s:{s:I}}", "spec", "weight", (json_int_t)weight);
    return client_merge(&session->client, target, patch, &session->err) ||
           session_blame(session, NULL, session->name);
}

static bool queue_operate(struct session *session)
{
    static const char *actions[] = {"open", "close", "update"};
    const char *action = "";
    int64_t weight = 0;
    const struct flag flags[] = {
        {"action", "ACTION", "open, close or update.", 'a', .text = &action},
        weight_flag(&weight, "The new weight, for update."),
    };
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)))
        return false;
    if (!strings_contain(STRINGS_OF(actions), action))
        return session_misused(session, "--action: %s is not open, close or update",
                               text_excerpt(action).text);
    bool updates = text_equal(action, "update");
    if (updates != (weight > 0))
        return session_misused(session, "--weight and --action update need each other");
    if (!session_connect(session))
        return false;
    if (updates)
        return set_weight(session, weight);
    return session_send_command(session, text_equal(action, "open") ? "OpenQueue" : "CloseQueue");
}

static bool queue_delete(struct session *session)
{
    return session_start(session) && session_delete(session);
}

static const struct verb verbs[] = {
    {"create", "Create a Queue.", "  allot queue create research --weight 3\n", ON_ONE,
     queue_create},
    {"get", "Show a Queue, with its PodGroups counted by phase.", "  allot queue get research\n",
     ON_ONE, queue_show},
    {"list", "Show all Queues in the same way.", "  allot queue list\n", ON_ALL, queue_show},
    {"operate", "Ask the controller to open or close a Queue, or change its weight.",
     "  allot queue operate research --action close\n"
     "  allot queue operate research --action update --weight 5\n",
     ON_ONE, queue_operate},
    {"delete", "Delete a Queue.", "  allot queue delete research\n", ON_ONE, queue_delete},
    {0},
};

const struct noun queue_noun = {"queue", "Queue", API_VERSION, "queues", false, verbs};

enum exit_status queue_command(struct strings arguments, struct arena *arena)
{
    return noun_run(&queue_noun, AS_ALLOT, arguments, arena);
}
