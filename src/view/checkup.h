/* What `allot doctor` has checked and found. */
#pragma once

#include "base/json.h"
#include "base/text.h"
#include "base/vec.h"
#include "view/screen.h"

enum check {
    CHECK_ACCESS,
    CHECK_CRDS,
    CHECK_SCHEDULER,
    CHECK_CONTROLLER,
    CHECK_RIVALS,
    CHECK_SHARING,
    CHECK_AGENTS,
    CHECK_RECORDS,
    CHECK_BOOKINGS,
    CHECK_HEALTH,
    CHECK_COUNT,
};

/* One way in which a cluster can be unwell. Each is a constant, and is compared by address. */
struct ailment {
    enum check check;
    const char *code; /* For programs, and for looking it up in the docs. */
    const char *problem, *fix;
};

struct symptom {
    const char *words;
    const char *command; /* That fixes it, or shows more; or NULL. */
};

struct finding {
    const struct ailment *ailment;
    VEC(struct symptom) symptoms;
};

/* Set the first two fields and zero the rest. */
struct checkup {
    struct arena *arena;
    struct strings ignored; /* Codes. What is found under one only makes its check a skipped one. */
    const char *passed[CHECK_COUNT];  /* What to say if nothing is found. */
    const char *skipped[CHECK_COUNT]; /* Why it could not be made, or NULL. */
    VEC(struct finding) findings;
};

/* `command` may be NULL, and must last as long as the arena. */
void checkup_add(struct checkup *checkup, const struct ailment *ailment, const char *command,
                 const char *format, ...) PRINTF_LIKE(4);
void checkup_free(struct checkup *checkup);

void checkup_text(const struct checkup *checkup, bool is_wide, struct screen *screen);
json_t *checkup_json(const struct checkup *checkup); /* A public contract: add, but never change. */
