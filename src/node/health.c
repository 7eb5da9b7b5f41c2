#include "node/health.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

/* A program's own faults, which leave the card as it was. */
static const int64_t harmless_xids[] = {13, 31, 43, 45, 68, 109};

static bool means_every_xid(const char *item)
{
    return strcasecmp(item, "all") == 0 || strcasecmp(item, "xids") == 0;
}

bool xid_list_item_is_valid(const char *item)
{
    int64_t number;
    return means_every_xid(item) || (text_to_int(item, &number) && number >= 0);
}

static bool lists(struct strings list, int64_t xid)
{
    for (size_t i = 0; i < list.count; i++) {
        int64_t number;
        if (means_every_xid(list.items[i]) ||
            (text_to_int(list.items[i], &number) && number == xid))
            return true;
    }
    return false;
}

bool xid_is_critical(const struct health_rules *rules, int64_t number)
{
    if (lists(rules->critical_xids, number))
        return true;
    for (size_t i = 0; i < COUNT_OF(harmless_xids); i++) {
        if (harmless_xids[i] == number)
            return false;
    }
    return !lists(rules->ignored_xids, number);
}

/* Faults come in cascades. The first symptom of a kind is kept, as the nearest to the cause. */
static void close_card(struct health *health, enum ailment ailment, const char *symptom)
{
    health->is_recovering = false;
    if (health->ailment == ailment)
        return;
    health->ailment = ailment;
    snprintf(health->symptom, sizeof health->symptom, "%s", symptom);
    health->changes++;
}

/* Returns false if there is no room, which only ids that keep changing can bring about. */
static bool mark_instance(struct health *health, struct xid xid, int64_t now_ms)
{
    size_t i = 0;
    while (i < health->mark_count &&
           (health->marks[i].xid.gpu_instance != xid.gpu_instance ||
            health->marks[i].xid.compute_instance != xid.compute_instance))
        i++;
    if (i == INSTANCE_MARKS_MAX)
        return false;
    if (i == health->mark_count) {
        health->mark_count++;
        health->changes++;
    }
    health->marks[i] = (struct instance_mark){xid, now_ms};
    return true;
}

void health_note_xid(struct health *health, const struct health_rules *rules, struct xid xid,
                     int64_t now_ms)
{
    health->last_xid = xid.number;
    if (!xid_is_critical(rules, xid.number) ||
        (xid.gpu_instance != NOT_REPORTED && mark_instance(health, xid, now_ms)))
        return;
    char symptom[SYMPTOM_BYTES];
    snprintf(symptom, sizeof symptom, "XID %" PRId64, xid.number);
    close_card(health, health->ailment ? health->ailment : AILMENT_XID, symptom);
}

void health_note_double_bit_error(struct health *health)
{
    close_card(health, AILMENT_ECC, "an uncorrectable ECC error");
}

void health_note_lost(struct health *health, const char *why)
{
    health->is_reachable = false;
    close_card(health, AILMENT_LOST, why);
}

void health_note_silence(struct health *health)
{
    if (!health->is_reachable && health->ailment == AILMENT_LOST)
        return;
    health->is_reachable = false;
    close_card(health, AILMENT_HUNG, "the driver does not answer for it");
}

/* Errors from before the first check count only while their repair is pending. */
static bool has_new_errors(struct health *health, struct vitals vitals)
{
    if (vitals.uncorrected_errors == NOT_REPORTED)
        return false;
    bool are_new = health->has_error_count ? vitals.uncorrected_errors > health->error_count
                                           : vitals.uncorrected_errors > 0 && vitals.awaits_reset;
    health->has_error_count = true;
    health->error_count = vitals.uncorrected_errors;
    return are_new;
}

static void expire_marks(struct health *health, int64_t recovery_ms, int64_t now_ms)
{
    for (size_t i = health->mark_count; i-- > 0;) {
        if (now_ms - health->marks[i].since_ms >= recovery_ms) {
            health->marks[i] = health->marks[--health->mark_count];
            health->changes++;
        }
    }
}

static void recover(struct health *health, int64_t recovery_ms, int64_t now_ms)
{
    if (!health->is_recovering)
        health->passing_since_ms = now_ms;
    health->is_recovering = now_ms - health->passing_since_ms < recovery_ms;
    if (health->is_recovering)
        return;
    health->ailment = AILMENT_NONE;
    health->changes++;
}

void health_note_vitals(struct health *health, const struct health_rules *rules,
                        struct vitals vitals, int64_t now_ms)
{
    health->is_reachable = true;
    bool has_errors = has_new_errors(health, vitals);
    if (vitals.remap_failed)
        close_card(health, AILMENT_ECC, "a row of its memory could not be remapped");
    else if (has_errors)
        health_note_double_bit_error(health);

    bool awaits_reset = health->ailment && vitals.awaits_reset;
    health->changes += awaits_reset != health->awaits_reset;
    health->awaits_reset = awaits_reset;
    if (vitals.awaits_reset || vitals.remap_failed || has_errors) {
        health->is_recovering = false;
        return;
    }
    expire_marks(health, rules->recovery_ms, now_ms);
    if (health->ailment)
        recover(health, rules->recovery_ms, now_ms);
}

bool health_marks(const struct health *health, const struct mig_instance *instance)
{
    for (size_t i = 0; i < health->mark_count; i++) {
        struct xid xid = health->marks[i].xid;
        if (xid.gpu_instance == instance->gpu_instance &&
            (xid.compute_instance == NOT_REPORTED ||
             xid.compute_instance == instance->compute_instance))
            return true;
    }
    return false;
}
