/* When a card is closed, and when it opens again. It reads no clock and calls no driver. */
#pragma once

#include "base/text.h"
#include "node/machine.h"

#define SYMPTOM_BYTES 160
#define INSTANCE_MARKS_MAX 16

struct health_rules {
    struct strings ignored_xids, critical_xids; /* Numbers, "all" or "xids". The second prevails. */
    int64_t recovery_ms;
};

struct vitals {
    int64_t uncorrected_errors; /* Since the driver was loaded; or NOT_REPORTED. */
    bool remap_failed;
    bool awaits_reset; /* A retirement or a remap is pending, or the driver asks for a reset. */
};

struct xid {
    int64_t number;
    int64_t gpu_instance, compute_instance; /* NOT_REPORTED where it names none. */
};

/* All zero is a healthy card that has not been checked. */
struct health {
    enum ailment ailment;
    char symptom[SYMPTOM_BYTES];
    bool is_reachable;  /* By its last check. */
    bool awaits_reset;  /* It is closed, and stays so for this reason. */
    bool is_recovering; /* It has passed every check since `passing_since_ms`. */
    int64_t passing_since_ms;
    bool has_error_count;
    int64_t error_count, last_xid;
    struct instance_mark {
        struct xid xid;
        int64_t since_ms;
    } marks[INSTANCE_MARKS_MAX];
    size_t mark_count;
    uint64_t changes; /* Of the ailment, its description and the marks. */
};

bool xid_list_item_is_valid(const char *item);
bool xid_is_critical(const struct health_rules *rules, int64_t number);

void health_note_xid(struct health *health, const struct health_rules *rules, struct xid xid,
                     int64_t now_ms);
void health_note_double_bit_error(struct health *health);
void health_note_lost(struct health *health, const char *why);
void health_note_silence(struct health *health);
void health_note_vitals(struct health *health, const struct health_rules *rules,
                        struct vitals vitals, int64_t now_ms);

bool health_marks(const struct health *health, const struct mig_instance *instance);
