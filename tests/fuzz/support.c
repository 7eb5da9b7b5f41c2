#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "fuzz.h"

#define FOLDER_DEPTH_MAX 8

static char *scratch_folder, *sample_path;

const struct dialect *fuzz_dialect(void)
{
    static struct dialect dialect;
    struct err err;
    if (!dialect.vendors.count) {
        dialect_init(&dialect);
        CHECK(dialect_finish(&dialect, &err));
    }
    return &dialect;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch_folder(void)
{
    nftw(scratch_folder, remove_entry, FOLDER_DEPTH_MAX, FTW_DEPTH | FTW_PHYS);
}

char *scratch_path(const char *name)
{
    if (!scratch_folder) {
        scratch_folder = text_printf("%s/allot-fuzz-XXXXXX", text_or(getenv("TMPDIR"), "/tmp"));
        CHECK(mkdtemp(scratch_folder) && atexit(remove_scratch_folder) == 0);
    }
    return text_printf("%s/%s", scratch_folder, name);
}

void make_scratch_folder(const char *name)
{
    char *path = scratch_path(name);
    CHECK(mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
    free(path);
}

const char *save_sample(const struct buf *sample)
{
    static int file;
    if (!sample_path) {
        file = memfd_create("sample", MFD_CLOEXEC);
        sample_path = text_printf("/proc/self/fd/%d", file);
    }
    CHECK(ftruncate(file, 0) == 0);
    CHECK(pwrite(file, buf_text(sample), sample->length, 0) == (ssize_t)sample->length);
    return sample_path;
}

/* The linker puts this in the place of file_read_text(), since a kubeconfig can name any file. */
bool __wrap_file_read_text(const char *path, struct buf *out, struct err *err);
bool __real_file_read_text(const char *path, struct buf *out, struct err *err);

bool __wrap_file_read_text(const char *path, struct buf *out, struct err *err)
{
    return text_equal(path, sample_path) ? __real_file_read_text(path, out, err)
                                         : err_set(err, "%s: %s", path, strerror(ENOENT));
}

void check_printable(const char *message)
{
    json_t *as_utf8 = json_string(message);
    CHECK(as_utf8 && *message);
    json_decref(as_utf8);
    for (const char *at = message; *at; at++)
        CHECK((unsigned char)*at >= ' ');
}

void check_json(const char *text)
{
    json_t *tree = json_loads(text, 0, NULL);
    CHECK(tree);
    json_decref(tree);
}
