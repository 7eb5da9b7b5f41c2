/*
 * The inventory has three encodings:
 *
 *   up to v2.4   GPU-a1,10,15360,100,NVIDIA-Tesla T4,0,true:
 *   up to v2.7   the same, with the index and the mode as fields 8 and 9
 *   since        [{"id":"GPU-a1","count":10,...}], which leaves out zeros and false
 *
 * Volcano's is a fourth: GPU-a1,10,15360,NVIDIA-Tesla T4,true,hami-core:
 */
#include "dialect/hami_inventory.h"

#include <string.h>

#include "base/document.h"
#include "base/number.h"
#include "dialect/hami_mig.h"

#define CORDON_ANNOTATION "hami.io/device-cordon"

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
    const struct vendor *vendor;
    struct listed_card *cards; /* This vendor's part of the node's list. */
    size_t count, room;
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
        if (text_equal(reading->cards[i].card.id, id))
            return bad_field(reading, fields, FIELD_ID, "is listed twice");
    }
    return true;
}

/* A NULL field is one that was left out. */
static bool add_card(struct reading *reading, const char *const *fields)
{
    if (reading->count == reading->room)
        return err_set(&reading->err, "there are more than %d cards", NODE_CARDS_MAX);
    struct card card = {reading->vendor->cards, .unit_mib = 1};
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
    const char *mode = text_or(fields[FIELD_MODE], SOFT_MODE);
    card.mode = text_equal(mode, SOFT_MODE) ? SOFT_MODE : arena_strdup(reading->arena, mode);
    card.partitioned = text_equal(mode, PARTITIONED_MODE);
    if (card.partitioned)
        card.partitions = hami_mig_geometry(reading->vendor, card.type);
    if (reading->vendor->card_cores)
        card.capacity.cores = reading->vendor->card_cores;
    reading->cards[reading->count++] = (struct listed_card){.card = card};
    return true;
}

/* Leaves NULL the fields that the encoding lacks. */
static bool sort_fields(struct reading *reading, struct strings given, const char **fields)
{
    static const enum field volcano_order[] = {FIELD_ID,   FIELD_SLOTS,  FIELD_MEMORY,
                                               FIELD_TYPE, FIELD_HEALTH, FIELD_MODE};
    bool is_volcano = reading->vendor->protocol == PROTOCOL_VOLCANO_VGPU;
    size_t fewest = is_volcano ? COUNT_OF(volcano_order) - 1 : OLDEST_FIELD_COUNT;
    size_t most = is_volcano ? COUNT_OF(volcano_order) : FIELD_COUNT;
    if (given.count != fewest && given.count != most)
        return err_set(&reading->err, "card %zu has %zu fields, not %zu or %zu", reading->count + 1,
                       given.count, fewest, most);
    for (size_t i = 0; i < given.count; i++)
        fields[is_volcano ? volcano_order[i] : i] = given.items[i];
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
        const char *fields[FIELD_COUNT] = {0};
        if (!sort_fields(reading, given, fields) || !add_card(reading, fields))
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
    if (!add_card(reading, fields))
        return false;
    struct listed_card *added = &reading->cards[reading->count - 1];
    const char *group = value_get_text(value_get(card, "custominfo"), reading->vendor->linked_by);
    const struct value *profiles = value_get(card, "migProfiles");
    added->group = arena_strdup(reading->arena, group);
    return !added->card.partitioned || !value_count(profiles) ||
           hami_mig_read_profiles(profiles, reading->arena, &added->card.partitions, &reading->err);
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
    return compare64(((const struct listed_card *)a)->card.index,
                     ((const struct listed_card *)b)->card.index);
}

/* The oldest encoding has no indexes, and then the order of the list stands in for them. */
static void order_by_index(struct listed_card *cards, size_t count)
{
    bool distinct = true;
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++)
            distinct &= cards[earlier].card.index != cards[i].card.index;
    }
    for (size_t i = 0; i < count && !distinct; i++)
        cards[i].card.index = (int64_t)i;
    sort(cards, count, sizeof *cards, compare_indexes);
}

/* Applies what the node's other annotations say of the cards. */
static void mark_cards(struct decoder *decoder, const struct value *annotations,
                       struct reading *reading)
{
    const struct vendor *vendor = reading->vendor;
    const char *cordon = peek_text(decoder, value_get(annotations, CORDON_ANNOTATION));
    struct strings cordoned = text_split_list(&reading->scratch, cordon);
    const char *softness = peek_text(decoder, value_get(annotations, vendor->soft_nodes));
    bool soft = softness ? text_equal(softness, "true") : vendor->all_nodes_soft;
    for (size_t i = 0; i < reading->count; i++) {
        struct card *card = &reading->cards[i].card;
        card->cordoned = strings_contain(cordoned, card->id);
        if (vendor->soft_mode)
            card->mode = soft ? SOFT_MODE : TEMPLATE_MODE;
    }
}

void hami_read_inventory(struct decoder *decoder, const struct value *annotations,
                         struct card_list *list, struct stock *stock)
{
    const struct vendor *vendor = vendor_of(stock->listed_as);
    const struct value *annotation = value_get(annotations, vendor->inventory);
    const char *text = peek_text(decoder, annotation);
    if (!text)
        return;
    struct reading reading = {&decoder->arena, .vendor = vendor, .cards = list->items + list->count,
                              .room = NODE_CARDS_MAX - list->count};
    text += strspn(text, " \t\r\n");
    bool is_json = *text == '[' || text_equal(text, "null");
    if (is_json ? read_json_form(&reading, text) : read_text_form(&reading, text)) {
        order_by_index(reading.cards, reading.count);
        mark_cards(decoder, annotations, &reading);
        stock->inventory = INVENTORY_LISTED;
        list->count += reading.count;
    } else {
        stock->inventory = INVENTORY_UNREADABLE;
        stock->fault = decoder_complaint(decoder, annotation, "is malformed: %s", reading.err.text);
    }
    arena_free(&reading.scratch);
}
