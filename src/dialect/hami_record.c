#include "dialect/hami_record.h"

#include <inttypes.h>
#include <string.h>

#include "base/vec.h"
#include "dialect/hami_mig.h"

enum field {
    FIELD_ID,
    FIELD_VENDOR,
    FIELD_MEMORY,
    FIELD_CORES,
    FIELD_COUNT, /* More are allowed, and ignored. */
};

/* Until they are matched with requests, grants number the containers that have cards. */
struct reading {
    struct arena scratch;
    VEC(struct grant) grants;
    size_t containers;
    struct err *err;
};

static bool read_amount(const char *text, int64_t *out)
{
    return text_to_int(text, out) && *out >= 0 && *out <= CARD_AMOUNT_MAX;
}

static bool read_card(struct reading *reading, const char *text)
{
    struct strings fields = text_split(&reading->scratch, text, ',');
    /* Old schedulers wrote ",,0,0" for a container without a card. */
    if (!*text || (fields.count >= FIELD_COUNT && !*fields.items[FIELD_ID]))
        return true;
    struct grant grant = {.request = reading->containers};
    if (fields.count < FIELD_COUNT || !read_amount(fields.items[FIELD_MEMORY], &grant.memory_mib) ||
        !read_amount(fields.items[FIELD_CORES], &grant.cores))
        return err_set(reading->err, "%s is not id,vendor,MiB,cores", text_excerpt(text).text);
    if (reading->grants.count == POD_GRANTS_MAX)
        return err_set(reading->err, "it names more than %d cards", POD_GRANTS_MAX);

    /* A partition, "GPU-a1[0-3]", is charged to its card. */
    char *id = arena_strdup(&reading->scratch, fields.items[FIELD_ID]);
    char *suffix = id + strcspn(id, "[");
    grant.partition = hami_mig_read_slot(suffix, &reading->scratch);
    *suffix = '\0';
    grant.card_id = id;
    VEC_PUSH(&reading->grants, grant);
    return true;
}

static bool read_containers(struct reading *reading, const char *text)
{
    struct strings containers = text_split(&reading->scratch, text, ';');
    for (size_t i = 0; i < containers.count; i++) {
        size_t before = reading->grants.count;
        struct strings cards = text_split(&reading->scratch, containers.items[i], ':');
        for (size_t j = 0; j < cards.count; j++) {
            if (!read_card(reading, cards.items[j]))
                return false;
        }
        reading->containers += reading->grants.count > before;
    }
    return true;
}

/*
 * Some versions leave out containers without cards, so positions prove nothing and entries are
 * matched in order. Versions before v2.9 also leave out every init container.
 */
static bool match_requests(struct reading *reading, struct card_requests requests)
{
    size_t application_requests = 0;
    for (size_t i = 0; i < requests.count; i++)
        application_requests += !requests.items[i].listed_as_init;
    if (!reading->containers ||
        (reading->containers != requests.count && reading->containers != application_requests))
        return err_set(reading->err, "it has cards for %zu containers, and %zu ask for some",
                       reading->containers, requests.count);

    size_t skipped = requests.count - reading->containers;
    int64_t cards[POD_CARD_REQUESTS_MAX] = {0};
    for (size_t i = 0; i < reading->grants.count; i++) {
        reading->grants.items[i].request += skipped;
        cards[reading->grants.items[i].request]++;
    }
    for (size_t i = skipped; i < requests.count; i++) {
        if (cards[i] != requests.items[i].count)
            return err_set(reading->err,
                           "it has %" PRId64 " cards for container %s, which asks for %" PRId64,
                           cards[i], requests.items[i].container, requests.items[i].count);
    }
    return true;
}

bool hami_record_parse(const char *text, struct card_requests requests, struct arena *arena,
                       struct grants *grants, struct err *err)
{
    struct reading reading = {.err = err};
    bool ok = read_containers(&reading, text) && match_requests(&reading, requests);
    if (ok)
        *grants = grants_copy((struct grants){reading.grants.items, reading.grants.count}, arena);
    VEC_FREE(&reading.grants);
    arena_free(&reading.scratch);
    return ok;
}

static void format_grant(const struct pod *pod, const struct grant *grant, struct buf *out)
{
    const struct family *family = pod->shape->family;
    const struct card *card = vendor_of(family)->records_type ? node_card_of(pod, grant) : NULL;
    const char *word = card && !strpbrk(card->type, ",:;") ? card->type : family->name;
    const struct partition *partition = grant->partition;
    buf_append_text(out, grant->card_id);
    if (partition && partition->layout != PLACED_LAYOUT)
        buf_printf(out, "[%" PRId64 "-%" PRId64 "]", partition->layout - 1, partition->start);
    buf_printf(out, ",%s,%" PRId64 ",%" PRId64 ":", word, grant->memory_mib, grant->cores);
}

void hami_record_format(const struct pod *pod, struct buf *out)
{
    const struct shape *shape = pod->shape;
    const struct grant *grant = pod->holding.grants.items;
    const struct grant *end = grant + pod->holding.grants.count;
    for (size_t position = 0; position < shape->container_count; position++) {
        for (; grant < end && shape->cards.items[grant->request].position == position; grant++)
            format_grant(pod, grant, out);
        buf_append_text(out, ";");
    }
}
