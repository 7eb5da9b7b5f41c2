#include "dialect/decoder.h"

#include <string.h>

#include "base/err.h"
#include "base/timestamp.h"
#include "dialect/kinds.h"

/* Each walks the object for its path, and one list can give cause for a million. */
#define COMPLAINTS_MAX 200
#define NODE_RESOURCES_MAX 1024 /* Some device plugins offer one for each file in /dev. */

#define USUAL_FINGERPRINT_BYTES 900
#define NOTE_MARK '\xFF' /* It occurs in no UTF-8, and is doubled where invalid text has it. */

/* A pod makes over a hundred notes, so each is one copy. */
static void add_note(struct decoder *decoder, const char *text, size_t length, char ending)
{
    struct buf *notes = &decoder->fingerprint;
    const char tail[] = {NOTE_MARK, ending, '\0'};
    if (notes->capacity - notes->length < length + sizeof tail)
        buf_reserve(notes, length + USUAL_FINGERPRINT_BYTES);
    memcpy(mempcpy(notes->bytes + notes->length, text, length), tail, sizeof tail);
    notes->length += length + sizeof tail - 1;
}

void decoder_note(struct decoder *decoder, const char *text)
{
    if (!text) {
        add_note(decoder, "", 0, '-');
        return;
    }
    const char *stop;
    for (; *(stop = strchrnul(text, NOTE_MARK)); text = stop + 1)
        add_note(decoder, text, (size_t)(stop - text), NOTE_MARK);
    add_note(decoder, text, (size_t)(stop - text), ';');
}

void decoder_note_number(struct decoder *decoder, int64_t number)
{
    char digits[2 * sizeof number];
    size_t count = 0;
    for (uint64_t rest = (uint64_t)number; rest; rest /= 16)
        digits[count++] = "0123456789abcdef"[rest % 16];
    add_note(decoder, digits, count, '#');
}

uint64_t decoder_digest(const struct decoder *decoder)
{
    return bytes_hash(buf_text(&decoder->fingerprint), decoder->fingerprint.length);
}

const char *decoder_complaint(struct decoder *decoder, const struct value *value,
                              const char *format, ...)
{
    if (++decoder->complaints > COMPLAINTS_MAX)
        return "it has too many faults to name";
    struct buf text = {0};
    value_path(decoder->root, value, &text);
    buf_separate(&text, ": ");
    if (value->text && !decoder->holds_secrets)
        buf_printf(&text, "%s ", text_excerpt(value->text).text);
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);

    struct err printable;
    err_set(&printable, "%s", buf_text(&text));
    buf_free(&text);
    decoder_note(decoder, printable.text);
    return arena_strdup(&decoder->arena, printable.text);
}

void decoder_fault(struct decoder *decoder, const char *complaint)
{
    if (!decoder->fault)
        decoder->fault = complaint;
}

const struct value *decoder_cap(struct decoder *decoder, const struct value *container, size_t most)
{
    if (value_count(container) <= most)
        return container;
    DECODER_REFUSE(decoder, container, "has %zu entries, and the limit is %zu",
                   value_count(container), most);
    return NULL;
}

static void expected(struct decoder *decoder, const struct value *value, const char *what)
{
    decoder_fault(decoder, decoder_complaint(decoder, value, "is not %s", what));
}

static const struct value *field(struct decoder *decoder, const struct value *parent,
                                 const char *key)
{
    if (parent && parent->type != VALUE_OBJECT && !decoder->fault)
        expected(decoder, parent, "a mapping");
    return value_get(parent, key);
}

static const struct value *read_container(struct decoder *decoder, const struct value *value,
                                          enum value_type type)
{
    if (value && value->type != type) {
        expected(decoder, value, type == VALUE_OBJECT ? "a mapping" : "a list");
        value = NULL;
    }
    decoder_note(decoder, value ? "" : NULL);
    return value;
}

const struct value *read_object(struct decoder *decoder, const struct value *parent,
                                const char *key)
{
    return read_container(decoder, field(decoder, parent, key), VALUE_OBJECT);
}

const struct value *read_array(struct decoder *decoder, const struct value *parent, const char *key)
{
    const struct value *array = read_container(decoder, field(decoder, parent, key), VALUE_ARRAY);
    if (array)
        decoder_note_number(decoder, array->count);
    return array;
}

const char *peek_text(struct decoder *decoder, const struct value *value)
{
    if (value && !value->text && value->type != VALUE_NULL)
        expected(decoder, value, "text");
    const char *text = value ? value->text : NULL;
    decoder_note(decoder, text);
    return text;
}

const char *read_text(struct decoder *decoder, const struct value *parent, const char *key,
                      const char *fallback)
{
    const char *text = peek_text(decoder, field(decoder, parent, key));
    return text_empty(text) ? fallback : arena_strdup(&decoder->arena, text);
}

const char *decoder_share(struct decoder *decoder, const char *text)
{
    const char *shared = glossary_get(decoder->glossary, text);
    return shared ? shared : arena_strdup(&decoder->arena, text);
}

const char *read_shared_text(struct decoder *decoder, const struct value *parent, const char *key,
                             const char *fallback)
{
    const char *text = peek_text(decoder, field(decoder, parent, key));
    return text_empty(text) ? fallback : decoder_share(decoder, text);
}

int64_t read_int(struct decoder *decoder, const struct value *parent, const char *key,
                 int64_t fallback)
{
    const struct value *value = field(decoder, parent, key);
    const char *text = peek_text(decoder, value);
    if (text && !text_to_int(text, &fallback))
        expected(decoder, value, "a whole number");
    return fallback;
}

int64_t read_int_between(struct decoder *decoder, const struct value *parent, const char *key,
                         int64_t least, int64_t most)
{
    const struct value *value = value_get(parent, key);
    int64_t number = read_int(decoder, parent, key, 0);
    if (number >= least && number <= most)
        return number;
    if (value)
        decoder_fault(decoder, decoder_complaint(decoder, value, "is not from %jd to %jd",
                                                 (intmax_t)least, (intmax_t)most));
    else if (parent)
        decoder_fault(decoder, decoder_complaint(decoder, parent, "lacks %s", key));
    return least;
}

int64_t read_count_or(struct decoder *decoder, const struct value *parent, const char *key,
                      int64_t fallback)
{
    int64_t count = read_int_between(decoder, parent, key, 0, INT32_MAX);
    return value_get(parent, key) ? count : fallback;
}

bool read_bool(struct decoder *decoder, const struct value *parent, const char *key)
{
    const struct value *value = field(decoder, parent, key);
    bool result = false;
    if (peek_text(decoder, value) && !value_to_bool(value, &result))
        expected(decoder, value, "true or false");
    return result;
}

int64_t read_time(struct decoder *decoder, const struct value *parent, const char *key,
                  int64_t fallback)
{
    const struct value *value = field(decoder, parent, key);
    const char *text = peek_text(decoder, value);
    if (text && !timestamp_parse(text, &fallback))
        expected(decoder, value, "an RFC 3339 time");
    return fallback;
}

struct strings read_strings(struct decoder *decoder, const struct value *parent, const char *key)
{
    const struct value *array = read_array(decoder, parent, key);
    struct strings strings = {0};
    strings.items = arena_alloc(&decoder->arena, value_count(array), sizeof *strings.items);
    VALUE_FOR_EACH (item, array)
        strings.items[strings.count++] =
            arena_strdup(&decoder->arena, text_or(peek_text(decoder, item), ""));
    return strings;
}

int read_choice(struct decoder *decoder, const struct value *parent, const char *key,
                const char *const *names, size_t count)
{
    const struct value *value = field(decoder, parent, key);
    const char *text = text_or(peek_text(decoder, value), "");
    for (size_t i = 0; i < count; i++) {
        if (text_equal(text, names[i]))
            return (int)i;
    }
    struct buf choices = {0};
    for (size_t i = 0; i < count; i++) {
        if (*names[i]) {
            buf_separate(&choices, ", ");
            buf_append_text(&choices, names[i]);
        }
    }
    if (value)
        decoder_fault(decoder, decoder_complaint(decoder, value, "is none of %s", choices.bytes));
    else if (parent)
        decoder_fault(decoder, decoder_complaint(decoder, parent, "lacks %s", key));
    buf_free(&choices);
    return 0;
}

struct quantity read_quantity(struct decoder *decoder, const struct value *value,
                              enum quantity_unit unit)
{
    struct quantity quantity = {0};
    const char *text = peek_text(decoder, value);
    if (text && !quantity_parse(text, unit, &quantity))
        expected(decoder, value, "a quantity such as 2, 500m or 16Gi");
    if (text && quantity.amount < 0) {
        decoder_fault(decoder, decoder_complaint(decoder, value, "is negative"));
        quantity.amount = 0;
    }
    return quantity;
}

struct resources read_resources(struct decoder *decoder, const struct value *parent,
                                const char *key)
{
    const struct value *map =
        decoder_cap(decoder, read_object(decoder, parent, key), NODE_RESOURCES_MAX);
    struct resources resources = {0};
    resources.items = arena_alloc(&decoder->arena, value_count(map), sizeof *resources.items);
    VALUE_FOR_EACH (member, map) {
        decoder_note(decoder, member->key);
        resources.items[resources.count++] = (struct resource){
            .name = arena_strdup(&decoder->arena, member->key),
            .amount = read_quantity(decoder, member, resource_unit(member->key)).amount,
        };
    }
    decoder_note(decoder, NULL);
    return resources;
}

void *decoder_begin(struct decoder *decoder, enum kind kind, size_t size,
                    const struct value *metadata)
{
    struct object *object = arena_alloc(&decoder->arena, 1, size);
    object->kind = kind;
    object->name = read_text(decoder, metadata, "name", "");
    object->ns =
        kinds[kind].namespaced ? read_shared_text(decoder, metadata, "namespace", "default") : "";
    object->uid = read_text(decoder, metadata, "uid", "");
    /* Kept out of the fingerprint, as it changes with fields that nobody here reads. */
    object->version =
        arena_strdup(&decoder->arena, text_or(value_get_text(metadata, "resourceVersion"), ""));
    return object;
}

void decoder_free(struct decoder *decoder)
{
    arena_free(&decoder->arena);
    buf_free(&decoder->fingerprint);
}

struct object *decoder_finish(struct decoder *decoder, struct object *object)
{
    object->key = kind_key(object->kind, object->ns, object->name, object->uid, &decoder->arena);
    object->fault = decoder->fault;
    object->digest = decoder_digest(decoder);
    object->arena = decoder->arena;
    buf_free(&decoder->fingerprint);
    *decoder = (struct decoder){0};
    return object;
}
