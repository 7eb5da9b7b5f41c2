/* What every call of the stand-in starts with: its handle, and the faults that a test has set. */
#pragma once

#include "facts.h"
#include "node/nvml_api.h"

#define INSTANCE_IDS 16
#define WHOLE (-1)
#define POLL_MS 10

/* Ends the calling function with a result that is not a success. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        nvml_result tried = (call);                                                                \
        if (tried != NVML_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* What a handle of any kind stands for. */
struct target {
    int slot, gpu_instance, compute_instance; /* The last two may be WHOLE. */
};

void *handle_of(struct target target);
void *card_handle(int slot);
struct target target_of(const void *handle);

/* Both hang or fail if the facts say so of `function`. */
nvml_result enter_driver(const char *function, struct facts *facts);
nvml_result enter_card(const char *function, const void *handle, struct facts *facts);

nvml_result give_text(struct word word, char *text, unsigned size);
nvml_result give_number(const struct facts *facts, const char *key, unsigned *number);
void pause_briefly(void);

struct word uuid_of(struct target target, const struct facts *facts);
