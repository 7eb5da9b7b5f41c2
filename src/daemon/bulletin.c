#include "daemon/bulletin.h"

#include "base/log.h"
#include "daemon/events.h"

struct topic {
    const char *trouble_reason, *relief_reason;
    const char *trouble_words, *relief_words; /* After the subject. With none, relief is silent. */
};

static const struct topic of_card = {"CardUnhealthy", "CardHealthy", "takes no new pods",
                                     "has passed its checks, and takes pods again"};
static const struct topic of_service = {"CannotServe", "Serving", "offers no cards",
                                        "offers its cards again"};
static const struct topic of_config = {"BadConfiguration", .trouble_words = "stays as it was"};
static const struct topic of_catalog = {"CardsNotAsConfigured", .trouble_words = "has gaps"};

struct statement {
    char *subject, *trouble;
};

struct update {
    struct bulletin *bulletin;
    const struct own_node *node;
};

static void destroy(struct statement *statement)
{
    if (statement) {
        free(statement->subject);
        free(statement->trouble);
    }
    free(statement);
}

/* Frees the message. */
static void announce(const struct update *update, bool warning, const char *reason, char *message)
{
    log_write(warning ? LEVEL_WARN : LEVEL_INFO, "%s", message);
    events_add(update->node->writer, &(struct event){own_node_reference(update->node), warning,
                                                     reason, message, AGENT_REPORTER});
    free(message);
}

static void note(const struct update *update, const struct topic *topic, const char *subject,
                 const char *trouble)
{
    struct map *standing = &update->bulletin->standing;
    struct statement *last = map_get(standing, subject);
    if (text_equal(last ? last->trouble : NULL, trouble))
        return;
    destroy(map_remove(standing, subject));
    if (trouble) {
        struct statement *statement = mem_alloc(1, sizeof *statement);
        *statement = (struct statement){mem_strdup(subject), mem_strdup(trouble)};
        map_put(standing, statement->subject, statement);
        announce(update, true, topic->trouble_reason,
                 text_printf("%s %s: %s", subject, topic->trouble_words, trouble));
    } else if (topic->relief_words) {
        announce(update, false, topic->relief_reason,
                 text_printf("%s %s", subject, topic->relief_words));
    }
}

static void note_device(const struct update *update, const char *kind, const char *uuid,
                        const char *trouble)
{
    char *subject = text_printf("%s %s", kind, uuid);
    note(update, &of_card, subject, trouble);
    free(subject);
}

void bulletin_update(struct bulletin *bulletin, const struct site *site,
                     const struct own_node *node)
{
    const struct update update = {bulletin, node};
    const struct machine *machine = site->catalog.machine;
    note(&update, &of_service, "the agent", site_trouble(site));
    note(&update, &of_config, "the configuration", site->config_trouble);
    note(&update, &of_catalog, "the inventory", site->catalog.remarks.bytes);
    for (size_t i = 0; machine && i < machine->gpu_count; i++) {
        const struct gpu *gpu = &machine->gpus[i];
        note_device(&update, "card", gpu->uuid, gpu->ailment == AILMENT_NONE ? NULL : gpu->symptom);
        for (size_t j = 0; j < gpu->instance_count; j++) {
            if (gpu->instances[j].uuid)
                note_device(&update, "MIG instance", gpu->instances[j].uuid,
                            gpu->instances[j].ailing ? "it had a critical XID" : NULL);
        }
    }
}

void bulletin_free(struct bulletin *bulletin)
{
    MAP_FOR_EACH (entry, &bulletin->standing)
        destroy(entry->value);
    map_free(&bulletin->standing);
}
