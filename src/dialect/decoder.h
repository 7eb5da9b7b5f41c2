/*
 * Typed reading of one object's fields into its arena.
 *
 * Reading never fails. A malformed field gives a harmless default, and the first one is
 * remembered with its path and value, so a decoder is straight-line code and the object that it
 * makes can say what is wrong with it.
 *
 * Everything read is also appended to a fingerprint. Two objects with equal fingerprints
 * therefore decode alike, and no list of "fields that matter" can fall out of date.
 */
#pragma once

#include "base/buf.h"
#include "base/glossary.h"
#include "base/text.h"
#include "base/value.h"
#include "dialect/dialect.h"
#include "model/object.h"
#include "model/resources.h"

#define RESOURCE_NAMES_MAX 256 /* In one list. They are looked up one by one. */

struct decoder {
    const struct value *root;      /* Paths in messages start here. */
    const struct dialect *dialect; /* Needed by all that has to do with cards. */
    struct arena arena;
    struct buf fingerprint;
    const char *fault;         /* In the arena. */
    struct glossary *glossary; /* Or NULL. */
    bool holds_secrets;        /* So complaints name no value. */
    size_t complaints;
};

/* Each of these takes NULL for `parent`, and an absent field gives NULL or the fallback. */
const struct value *read_object(struct decoder *decoder, const struct value *parent,
                                const char *key);
const struct value *read_array(struct decoder *decoder, const struct value *parent,
                               const char *key);
const char *read_text(struct decoder *decoder, const struct value *parent, const char *key,
                      const char *fallback);
int64_t read_int(struct decoder *decoder, const struct value *parent, const char *key,
                 int64_t fallback);
int64_t read_int_between(struct decoder *decoder, const struct value *parent, const char *key,
                         int64_t least,
                         int64_t most); /* An absent field is 0, if that is allowed. */
int64_t read_count_or(struct decoder *decoder, const struct value *parent, const char *key,
                      int64_t fallback); /* Of 32 bits, and not negative. */
bool read_bool(struct decoder *decoder, const struct value *parent, const char *key);
int64_t read_time(struct decoder *decoder, const struct value *parent, const char *key,
                  int64_t fallback); /* In Unix milliseconds. */
struct strings read_strings(struct decoder *decoder, const struct value *parent, const char *key);

/* For text that an object's kin are likely to have too: it is the glossary's, if that has it. */
const char *read_shared_text(struct decoder *decoder, const struct value *parent, const char *key,
                             const char *fallback);
const char *decoder_share(struct decoder *decoder, const char *text);

/* The index in `names` of the field's text. An absent field is the empty text. */
int read_choice(struct decoder *decoder, const struct value *parent, const char *key,
                const char *const *names, size_t count);

/* The text of a scalar, borrowed from the document; NULL if `value` is absent or malformed. */
const char *peek_text(struct decoder *decoder, const struct value *value);

/* A quantity that is not negative; 0 if `value` is absent or malformed. */
struct quantity read_quantity(struct decoder *decoder, const struct value *value,
                              enum quantity_unit unit);

/* A map from resource names to quantities. */
struct resources read_resources(struct decoder *decoder, const struct value *parent,
                                const char *key);

/* Returns the list or mapping, or NULL with a fault if it has more than `most` entries. */
const struct value *decoder_cap(struct decoder *decoder, const struct value *container,
                                size_t most);

/* Adds to the fingerprint something that was learnt without the functions above. */
void decoder_note(struct decoder *decoder, const char *text);
void decoder_note_number(struct decoder *decoder, int64_t number);

/* Of all that has been read so far. It is for comparing, not for storing. */
uint64_t decoder_digest(const struct decoder *decoder);

/* Words a complaint about `value`, in the arena: spec.priority: "high" is not a whole number */
const char *decoder_complaint(struct decoder *decoder, const struct value *value,
                              const char *format, ...) PRINTF_LIKE(3);

/* Records a malformed field, unless an earlier one was. */
void decoder_fault(struct decoder *decoder, const char *complaint);

#define DECODER_REFUSE(decoder, value, ...)                                                        \
    decoder_fault(decoder, decoder_complaint(decoder, value, __VA_ARGS__))

/* Allocates an object of `size` bytes and reads its identity from `metadata`. */
void *decoder_begin(struct decoder *decoder, enum kind kind, size_t size,
                    const struct value *metadata);

/* For a decoder that makes no object. */
void decoder_free(struct decoder *decoder);

/* Hands the arena over to the object. */
struct object *decoder_finish(struct decoder *decoder, struct object *object);
