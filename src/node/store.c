#include "node/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"

#define GRANT_FILE "grant.json"
#define CHUNK_BYTES 16384
#define SWEEP_STEPS_MAX 2000
#define SWEEP_DEPTH_MAX 64

#define MODE_PRIVATE 0700
#define MODE_FOLDER 0755
#define MODE_SHARED 0777 /* A container's processes may run as any user. */
#define MODE_FILE 0644

static bool failed(struct err *err, const char *verb, const char *path)
{
    return err_set(err, "cannot %s %s: %s", verb, path, strerror(errno));
}

/* Frees the path. The mode is set apart, as the umask must not narrow it. */
static bool make_folder(char *path, mode_t mode, struct err *err)
{
    bool ok = (mkdir(path, mode) == 0 ? chmod(path, mode) == 0 : errno == EEXIST) ||
              failed(err, "make", path);
    free(path);
    return ok;
}

/* Frees the path. By renaming, so whoever has the old file open or mounted keeps it. */
static bool put_file(char *path, const void *bytes, size_t length, struct err *err)
{
    char *draft = text_printf("%s.new", path);
    int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, MODE_FILE);
    errno = file < 0 ? errno : ENOSPC; /* Which is what a short write means. */
    bool ok = (file >= 0 && write(file, bytes, length) == (ssize_t)length &&
               fchmod(file, MODE_FILE) == 0 && rename(draft, path) == 0) ||
              failed(err, "write", path);
    if (file >= 0)
        close(file);
    free(draft);
    free(path);
    return ok;
}

static bool read_bytes(const char *path, struct buf *out, struct err *err)
{
    char chunk[CHUNK_BYTES];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = -1;
    while (file >= 0 && (length = read(file, chunk, sizeof chunk)) > 0)
        buf_append(out, chunk, (size_t)length);
    bool ok = length == 0 || failed(err, "read", path);
    if (file >= 0)
        close(file);
    return ok;
}

static bool has_content(const char *path, const char *bytes, size_t length)
{
    struct buf found = {0};
    struct err err;
    bool is_equal = read_bytes(path, &found, &err) && found.length == length &&
                    memcmp(buf_text(&found), bytes, length) == 0;
    buf_free(&found);
    return is_equal;
}

/* Frees the path. */
static bool ensure_file(char *path, const char *bytes, size_t length, struct err *err)
{
    if (!has_content(path, bytes, length))
        return put_file(path, bytes, length, err);
    free(path);
    return true;
}

static uint64_t hash_of(const struct buf *content)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < content->length; at += strlen(content->bytes + at) + 1)
        hash = text_hash(hash + 1, content->bytes + at);
    return hash;
}

static bool install_limiter(struct store *store, const char *source, struct err *err)
{
    static const char preload[] = LIMITER_LIBRARY_PATH "\n";
    struct buf content = {0};
    bool ok = read_bytes(source, &content, err) &&
              make_folder(text_printf("%s/lib", store->root), MODE_FOLDER, err);
    store->library = text_printf("%s/lib/liballot-limiter-" ALLOT_VERSION "-%016" PRIx64 ".so",
                                 store->root, hash_of(&content));
    store->preload = text_printf("%s/ld.so.preload", store->root);
    ok = ok && ensure_file(mem_strdup(store->library), buf_text(&content), content.length, err);
    buf_free(&content);
    return ok && ensure_file(mem_strdup(store->preload), preload, strlen(preload), err);
}

bool store_open(struct store *store, const char *root, const char *library, struct err *err)
{
    static const char format[] = "1\n";
    *store = (struct store){0};
    if (!make_folder(mem_strdup(root), MODE_FOLDER, err))
        return false;
    store->root = realpath(root, NULL); /* The container runtime is given these paths. */
    return (store->root || failed(err, "resolve", root)) && store_is_writable(store, err) &&
           ensure_file(text_printf("%s/format", store->root), format, strlen(format), err) &&
           (!library || install_limiter(store, library, err));
}

void store_close(struct store *store)
{
    free(store->root);
    free(store->library);
    free(store->preload);
}

/* Some filesystems count no blocks, or no files. */
static bool has_room(const char *path)
{
    struct statvfs space;
    if (statvfs(path, &space) != 0)
        return false;
    errno = ENOSPC;
    return (space.f_bfree || !space.f_blocks) && (space.f_ffree || !space.f_files);
}

/* It is asked all day long, so it makes no trial write. */
bool store_is_writable(const struct store *store, struct err *err)
{
    char *pods = text_printf("%s/pods/", store->root);
    bool ok = make_folder(mem_strdup(pods), MODE_PRIVATE, err) &&
              ((access(pods, W_OK) == 0 && has_room(pods)) || failed(err, "write to", pods));
    free(pods);
    return ok;
}

static char *pod_path(const struct store *store, const char *uid, const char *entry)
{
    struct buf path = {0};
    buf_printf(&path, "%s/pods/", store->root);
    buf_append_url_encoded(&path, uid);
    buf_append_text(&path, "/");
    buf_append_url_encoded(&path, entry);
    return buf_take(&path);
}

bool store_put_grant(const struct store *store, const char *uid, const char *text, struct err *err)
{
    return make_folder(pod_path(store, uid, ""), MODE_PRIVATE, err) &&
           put_file(pod_path(store, uid, GRANT_FILE), text, strlen(text), err);
}

char *store_get_grant(const struct store *store, const char *uid)
{
    struct buf text = {0};
    struct err err;
    char *path = pod_path(store, uid, GRANT_FILE);
    if (!read_bytes(path, &text, &err))
        buf_free(&text);
    free(path);
    return text.bytes;
}

char *store_container_folder(const struct store *store, const char *uid, const char *container)
{
    return pod_path(store, uid, container);
}

bool store_put_limits(const char *folder, const struct limiter_limits *limits, struct err *err)
{
    return make_folder(mem_strdup(folder), MODE_FOLDER, err) &&
           make_folder(text_printf("%s/" LIMITER_USAGE_FOLDER, folder), MODE_SHARED, err) &&
           make_folder(text_printf("%s/" LIMITER_NEIGHBOURS_FOLDER, folder), MODE_FOLDER, err) &&
           put_file(text_printf("%s/" LIMITER_LIMITS_FILE, folder), limits, sizeof *limits, err);
}

bool store_get_limits(const char *folder, struct limiter_limits *limits)
{
    struct buf content = {0};
    struct err err;
    char *path = text_printf("%s/" LIMITER_LIMITS_FILE, folder);
    bool ok = read_bytes(path, &content, &err) && content.length == sizeof *limits;
    if (ok)
        memcpy(limits, content.bytes, sizeof *limits);
    free(path);
    buf_free(&content);
    return ok && limits->magic == LIMITER_LIMITS_MAGIC && limits->version == LIMITER_VERSION &&
           limits->card_count <= LIMITER_CARDS_MAX;
}

struct sweep {
    bool (*is_live)(void *context, const char *uid);
    void *context;
    int steps_left;
    int top; /* The folder of all pods. */
};

/* What lies too deep moves to the top, where it is no pod's and so is removed in a later sweep. */
static bool hoist(struct sweep *sweep, int parent, const char *name)
{
    struct stat file;
    if (fstatat(parent, name, &file, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    char *new_name = text_printf("hoisted-%ju", (uintmax_t)file.st_ino);
    bool ok = renameat(parent, name, sweep->top, new_name) == 0;
    free(new_name);
    sweep->steps_left = ok ? 0 : sweep->steps_left;
    return ok;
}

static bool empty_folder(struct sweep *sweep, int parent, const char *name, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool remove_entry(struct sweep *sweep, int parent, const char *name, int depth)
{
    sweep->steps_left--;
    if (unlinkat(parent, name, 0) == 0)
        return true;
    if (depth == SWEEP_DEPTH_MAX)
        return hoist(sweep, parent, name);
    return empty_folder(sweep, parent, name, depth + 1) &&
           unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

/* A container may still be writing here, so no link is ever followed. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static bool empty_folder(struct sweep *sweep, int parent, const char *name, int depth)
{
    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!folder)
        return false;
    if (depth == 0)
        sweep->top = descriptor;
    bool ok = true;
    for (struct dirent *entry; sweep->steps_left > 0 && (entry = readdir(folder));) {
        bool stays = text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
                     (depth == 0 && sweep->is_live(sweep->context, entry->d_name));
        ok &= stays || remove_entry(sweep, descriptor, entry->d_name, depth);
    }
    closedir(folder);
    return ok;
}

enum sweep_result store_sweep(const struct store *store,
                              bool (*is_live)(void *context, const char *uid), void *context)
{
    struct sweep sweep = {is_live, context, .steps_left = SWEEP_STEPS_MAX};
    char *path = text_printf("%s/pods", store->root);
    bool ok = empty_folder(&sweep, AT_FDCWD, path, 0);
    free(path);
    if (sweep.steps_left <= 0)
        return SWEEP_UNFINISHED;
    return ok ? SWEEP_DONE : SWEEP_STUCK;
}
