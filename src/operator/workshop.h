/* All that templates can name while one object's operands are made: its fields over their defaults,
 * and the filters. */
#pragma once

#include "control/round.h"
#include "operator/template.h"

struct workshop {
    struct scope scope;
    struct round *round;
    json_t *given;     /* The fields without the defaults. */
    const char *fault; /* The first, in the round's arena. Whoever deals with it clears it. */
};

/* Consumes `spec`. */
void workshop_init(struct workshop *workshop, struct round *round, json_t *spec);
void workshop_free(struct workshop *workshop);

/* Lets templates name a value, which it consumes. */
void workshop_bind(struct workshop *workshop, const char *name, json_t *value);

json_t *workshop_part(struct workshop *workshop, const char *name); /* New, or NULL. */
void workshop_fail(struct workshop *workshop, const char *format, ...) PRINTF_LIKE(2);

/* Of a block such as "driver.manager". It is new, or NULL after a fault. */
json_t *workshop_image(struct workshop *workshop, const char *block);

/* Lists the fields under `path`, which may be NULL, that nothing has read and that are neither
 * empty nor as by default. Each is written as a field of "spec". */
void workshop_list_unread(struct workshop *workshop, const char *path, struct buf *out);
