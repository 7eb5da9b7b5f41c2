/* What the fuzzer's targets share. A target states what must hold with CHECK. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/err.h"
#include "base/value.h"
#include "dialect/dialect.h"
#include "sched/sched.h"

#define FUZZ_VALUES_MAX 5000 /* In a sample. Aliases can make far more, which is only slow. */
#define FUZZ_NOW_MS INT64_C(1800000000000)
#define EMPTY_SETTINGS "\0\0\0\4\0\0\0\0\0" /* A frame of HTTP/2. */

struct charter;
struct control_settings;

void fuzz_json(const struct buf *sample);
void fuzz_yaml(const struct buf *sample);
void fuzz_quantity(const struct buf *sample);
void fuzz_objects(const struct buf *sample);
void fuzz_csv(const struct buf *sample);
void fuzz_operator(const struct buf *sample);
void fuzz_grpc(const struct buf *sample);
void fuzz_http(const struct buf *sample);
void fuzz_limiter(const struct buf *sample);

/* Changes one value of some YAML or JSON, and leaves it as JSON. Returns the new size, or 0. */
size_t mutate_tree(uint8_t *bytes, size_t size, size_t room, uint64_t seed);

const struct dialect *fuzz_dialect(void); /* The built-in vendors. */

/* Thousands of pods are lawful, and only slow. tests/cli/test_limits.py has the ceilings. */
bool asks_for_many_pods(const struct value *root);

/* A path in a folder of this process's own, which is removed at exit. The caller frees it. */
char *scratch_path(const char *name);

void make_scratch_folder(const char *name); /* Unless it is there. */

/* Returns the path of a file with these bytes. It is the only file that file_read_text() finds. */
const char *save_sample(const struct buf *sample);

void check_printable(const char *message); /* Not empty, and harmless in a log. */
void check_json(const char *text);         /* As jansson judges it. */

/* Each takes any text. */
void check_cron(const char *text);
void check_pattern(const char *text);
void check_selector(const char *text);

void check_trace(const struct buf *sample);
void check_http2_client(const struct buf *sample);
void check_dump(const struct buf *sample, const struct value *root); /* Parsed whole, or NULL. */

/* The sample must be YAML. */
void check_rounds(const struct buf *sample, const struct charter *charter,
                  const struct control_settings *settings);

/* No reservation over-books a card, and nothing stays booked once this has removed every pod. */
void check_books(struct sched *sched);

/* libFuzzer's interface, which has no header for C. */
int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);
