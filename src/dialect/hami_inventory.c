/*
 * The inventory has three encodings:
 *
 *   up to v2.4   GPU-a1,10,15360,100,NVIDIA-Tesla T4,0,true:
 *   up to v2.7   the same, with the index and the mode as fields 8 and 9
 *   since        [{"id":"GPU-a1","count":10,...}], which leaves out zeros and false
 */
#include "dialect/hami_inventory.h"

#include <string.h>

#include "base/document.h"
#include "base/number.h"

#define CORDON_ANNOTATION "hami.io/device-cordon"
#define DEFAULT_MODE "hami-core"
#define PARTITIONED_MODE "mig"

/* In the order of the text encodings. */
enum field {
    FIELD_ID,
    FIELD_SLOTS,
    FIELD_MEMORY,
    FIELD_CORES,
    FIELD_TYPE,
    FIELD_NUMA,
    FIELD_HEALTH,
    FIELD_INDEX,
    FIELD_MODE,
    FIELD_COUNT,
};

#define OLDEST_FIELD_COUNT FIELD_INDEX

static const char *const field_names[FIELD_COUNT] = {
    "id", "count", "devmem", "devcore", "type", "numa", "health", "index", "mode",
};

struct reading {
    struct arena *arena; /* The node's. */
    struct arena scratch;
    struct card cards[NODE_CARDS_MAX];
    size_t count;
    struct err err;
};

static bool bad_field(struct reading *reading, const char *const *fields, enum field field,
                      const char *problem)
{
    return err_set(&reading->err, "in card %zu, %s %s %s", reading->count + 1, field_names[field],
                   text_excerpt(text_or(fields[field], "")).text, problem);
}

static bool read_number(struct reading *reading, const char *const *fields, enum field field,
                        int64_t *out)
{
    int64_t least = field == FIELD_NUMA ? -1 : 0; /* Linux's word for "unknown". */
    if (!fields[field] ||
        (text_to_int(fields[field], out) && *out >= least && *out <= CARD_AMOUNT_MAX))
        return true;
    return bad_field(reading, fields, field, "is not a whole number from 0 to 2147483647");
}

static bool check_id(struct reading *reading, const char *const *fields)
{
    const char *id = fields[FIELD_ID];
    /* A record could not name such a card. */
    if (text_empty(id) || strpbrk(id, ",:;[ \t\r\n\v\f"))
        return bad_field(reading, fields, FIELD_ID, "is empty or has one of , : ; [ or a space");
    for (size_t i = 0; i < reading->count; i++) {
        if (text_equal(reading->cards[i].id, id))
            return bad_field(reading, fields, FIELD_ID, "is listed twice");
    }
    return true;
}

/* A NULL field is one that was left out. */
static bool add_card(struct reading *reading, const char *const *fields)
{
    if (reading->count == NODE_CARDS_MAX)
        return err_set(&reading->err, "there are more than %d cards", NODE_CARDS_MAX);
    struct card card = {0};
    if (!check_id(reading, fields) ||
        !read_number(reading, fields, FIELD_SLOTS, &card.capacity.slots) ||
        !read_number(reading, fields, FIELD_MEMORY, &card.capacity.memory_mib) ||
        !read_number(reading, fields, FIELD_CORES, &card.capacity.cores) ||
        !read_number(reading, fields, FIELD_NUMA, &card.numa) ||
        !read_number(reading, fields, FIELD_INDEX, &card.index))
        return false;
    if (fields[FIELD_HEALTH] && !text_to_bool(fields[FIELD_HEALTH], &card.healthy))
        return bad_field(reading, fields, FIELD_HEALTH, "is not true or false");
    card.id = arena_strdup(reading->arena, fields[FIELD_ID]);
    card.type = arena_strdup(reading->arena, text_or(fields[FIELD_TYPE], ""));
    const char *mode = text_or(fields[FIELD_MODE], DEFAULT_MODE);
    card.mode = text_equal(mode, DEFAULT_MODE) ? DEFAULT_MODE : arena_strdup(reading->arena, mode);
    card.partitioned = text_equal(mode, PARTITIONED_MODE);
    reading->cards[reading->count++] = card;
    return true;
}

static bool read_text_form(struct reading *reading, const char *text)
{
    struct strings cards = text_split(&reading->scratch, text, ':');
    if (*cards.items[0] && cards.count == 1)
        return err_set(&reading->err, "no card ends in a colon");
    for (size_t i = 0; i < cards.count; i++) {
        if (!*cards.items[i])
            continue;
        struct strings given = text_split(&reading->scratch, cards.items[i], ',');
        if (given.count != OLDEST_FIELD_COUNT && given.count != FIELD_COUNT)
            return err_set(&reading->err, "card %zu has %zu fields, not 7 or 9", reading->count + 1,
                           given.count);
        const char *fields[FIELD_COUNT] = {0};
        memcpy(fields, given.items, given.count * sizeof *fields);
        if (!add_card(reading, fields))
            return false;
    }
    return true;
}

static bool read_json_card(struct reading *reading, const struct value *card)
{
    const char *fields[FIELD_COUNT];
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        const struct value *value = value_get(card, field_names[field]);
        fields[field] = value ? value->text : NULL;
        if (value && !value->text)
            return err_set(&reading->err, "in card %zu, %s is a list or a mapping",
                           reading->count + 1, field_names[field]);
    }
    return add_card(reading, fields);
}

static bool read_json_form(struct reading *reading, const char *text)
{
    struct document document = {0};
    const struct value *root = document_parse(&document, text, strlen(text), &reading->err);
    bool ok = root != NULL;
    VALUE_FOR_EACH (card, root)
        ok = ok && read_json_card(reading, card);
    document_free(&document);
    return ok;
}

static int compare_indexes(const void *a, const void *b)
{
    return compare64(((const struct card *)a)->index, ((const struct card *)b)->index);
}

/* The oldest encoding has no indexes, and then the order of the list stands in for them. */
static void order_by_index(struct card *cards, size_t count)
{
    bool distinct = true;
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            distinct &= cards[earlier].index != cards[i].index;
    }
    for (size_t i = 0; i < count && !distinct; i++)
        cards[i].index = (int64_t)i;
    sort(cards, count, sizeof *cards, compare_indexes);
}

static bool read_links_of_card(const struct node_spec *spec, const struct value *entry,
                               int32_t *links, struct err *err)
{
    const char *id = value_get_text(entry, "uuid");
    const struct value *scores = value_get(entry, "score");
    if (!id || (scores && scores->type != VALUE_OBJECT))
        return err_set(err, "each entry needs a uuid and a mapping named score");
    size_t from = node_find_card(spec, id);
    VALUE_FOR_EACH (score, scores) {
        size_t to = node_find_card(spec, score->key);
        int64_t number;
        if (!text_to_int(score->text, &number) || number < 0 || number > CARD_AMOUNT_MAX)
            return err_set(err, "the score %s is not a whole number",
                           text_excerpt(text_or(score->text, "")).text);
        if (from < spec->card_count && to < spec->card_count) {
            links[from * spec->card_count + to] = (int32_t)number;
            links[to * spec->card_count + from] = (int32_t)number;
        }
    }
    return true;
}

/* [{"uuid": "GPU-a1", "score": {"GPU-b2": 220}}, ...] */
static void read_links(struct decoder *decoder, const struct value *annotation,
                       struct node_spec *spec)
{
    const char *text = peek_text(decoder, annotation);
    if (text_empty(text))
        return;
    int32_t *links =
        arena_alloc(&decoder->arena, spec->card_count * spec->card_count, sizeof *links);
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, text, strlen(text), &err);
    bool ok = root && (root->type == VALUE_ARRAY || root->type == VALUE_NULL ||
                       err_set(&err, "it is not a list"));
    VALUE_FOR_EACH (entry, root)
        ok = ok && read_links_of_card(spec, entry, links, &err);
    if (ok)
        spec->links = links;
    else
        spec->warning = decoder_complaint(decoder, annotation, "is malformed: %s", err.text);
    document_free(&document);
}

void hami_read_inventory(struct decoder *decoder, const struct vendor *vendor,
                         const struct value *annotations, struct node_spec *spec)
{
    const struct value *annotation = value_get(annotations, vendor->inventory);
    const char *text = peek_text(decoder, annotation);
    if (!text)
        return;
    struct reading reading = {.arena = &decoder->arena};
    text += strspn(text, " \t\r\n");
    bool is_json = *text == '[' || text_equal(text, "null");
    if (is_json ? read_json_form(&reading, text) : read_text_form(&reading, text)) {
        const char *cordon = peek_text(decoder, value_get(annotations, CORDON_ANNOTATION));
        struct strings cordoned = text_split_list(&reading.scratch, cordon);
        order_by_index(reading.cards, reading.count);
        spec->inventory = INVENTORY_LISTED;
        spec->card_count = reading.count;
        spec->cards = arena_alloc(&decoder->arena, reading.count, sizeof *spec->cards);
        for (size_t i = 0; i < reading.count; i++) {
            spec->cards[i] = reading.cards[i];
            spec->cards[i].cordoned = strings_contain(cordoned, reading.cards[i].id);
        }
        read_links(decoder, value_get(annotations, vendor->links), spec);
    } else {
        spec->inventory = INVENTORY_UNREADABLE;
        spec->inventory_fault =
            decoder_complaint(decoder, annotation, "is malformed: %s", reading.err.text);
    }
    arena_free(&reading.scratch);
}
