/* All that has been reported of each card, whichever helper said it, and the machine made of it. */
#pragma once

#include "base/document.h"
#include "node/health.h"

struct card_file {
    char *uuid, *description_text;
    struct document description;
    int64_t described_ns, heard_ms;
    uint64_t newest_witness; /* The serial number of the newest watcher that has checked it. */
    bool is_deaf;            /* To events. */
    struct health health;
    int64_t link_scores[NODE_CARDS_MAX]; /* In the order of the files. */
    int64_t readings[READING_COUNT];
};

struct card_files {
    struct health_rules rules;
    VEC(struct card_file) all; /* In order of discovery. None is ever dropped. */
    char *driver_version, *product;
    int64_t cuda_version;
    uint64_t changes; /* Health aside. */

    struct arena arena; /* Of the machine. */
    struct machine machine;
    struct card_file *file_of_gpu[NODE_CARDS_MAX];
    uint64_t changes_shown;
};

/* Takes what a report says of the driver or of a card. Other kinds are ignored. */
void card_files_take(struct card_files *files, const struct value *report, uint64_t witness,
                     int64_t now_ms);

/* Closes those that no watcher since `witness` has checked. */
void card_files_lose_unseen(struct card_files *files, uint64_t witness, const char *why);

/* Closes those that were last heard of before `since_ms`. */
void card_files_note_silence(struct card_files *files, int64_t since_ms);

bool card_files_all_reachable(const struct card_files *files);

/* Whether `witness` has checked every card that is reachable. */
bool card_files_covered_by(const struct card_files *files, uint64_t witness);

/* Brings the machine up to date. Returns whether more than readings has changed. */
bool card_files_publish(struct card_files *files);

void card_files_free(struct card_files *files);
