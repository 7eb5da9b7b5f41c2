#include "sim/load.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/yaml.h"
#include "sim/dump.h"
#include "sim/manifest.h"

/* A smaller file is judged whole before any of it counts, and may be YAML that looks like JSON. */
#define STREAMED_BYTES_LEAST ((size_t)4 << 20)

struct file_reading {
    struct input *input;
    const char *name;
    bool has_document;
    uint64_t streamed_bytes;
};

static bool on_document(void *context, const struct value *root, struct err *err)
{
    (void)err;
    struct file_reading *reading = context;
    reading->has_document = true;
    if (reading->input->divert)
        reading->input->divert(reading->input->divert_context, reading->name, root);
    else
        manifest_read(reading->input, reading->name, root);
    return true;
}

/* Leaves in `text` what it has read beyond the JSON. */
static bool stream_json(struct file_reading *reading, FILE *file, struct buf *text, struct err *err)
{
    struct json_window window = {file, .bytes = *text};
    dump_read(reading->input, reading->name, &window);
    *text = json_window_close(&window);
    reading->streamed_bytes = window.passed;
    return !window.failed || err_set(err, "%s", window.error.text);
}

static bool read_file(struct file_reading *reading, FILE *file, struct buf *text, struct err *err)
{
    if (!file_read_more(file, STREAMED_BYTES_LEAST, text, err))
        return false;
    if (!feof(file) && dump_begins(text->bytes) && !stream_json(reading, file, text, err))
        return false;
    if (file_finish_text(file, text, err) &&
        yaml_read(buf_text(text), text->length, on_document, reading, err))
        return true;
    return reading->streamed_bytes &&
           err_prefix(err, "after byte %" PRIu64, reading->streamed_bytes);
}

static void load_file(struct input *input, const char *path)
{
    bool is_stdin = text_equal(path, "-");
    struct file_reading reading = {input, .name = is_stdin ? "standard input" : path};
    struct buf text = {0};
    struct err err;
    FILE *file = file_open(path, &err);
    if (!file || !read_file(&reading, file, &text, &err))
        input_error(input, "%s: %s", reading.name, err.text);
    else if (is_stdin && !reading.has_document && !reading.streamed_bytes)
        input_warn(input, "standard input is empty; did the command before allot fail?");
    file_close(file);
    buf_free(&text);
}

static bool is_manifest_name(const char *name)
{
    const char *extension = text_or(strrchr(name, '.'), "");
    return strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0 ||
           strcasecmp(extension, ".json") == 0;
}

bool looks_like_input(const char *argument)
{
    return text_equal(argument, "-") || is_manifest_name(argument);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Returns how many files it found. Links to folders are not followed, as they could loop. */
static size_t load_folder(struct input *input, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0) {
        input_error(input, "%s: %s", folder, strerror(errno));
        return 0;
    }
    size_t files = 0;
    for (int i = 0; i < count; i++) {
        const char *slash = text_ends_with(folder, "/") ? "" : "/";
        char *path = text_printf("%s%s%s", folder, slash, entries[i]->d_name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
            files += load_folder(input, path);
        } else if (is_manifest_name(entries[i]->d_name)) {
            load_file(input, path);
            files++;
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
    return files;
}

void load_path(struct input *input, const char *path)
{
    struct stat status;
    if (text_equal(path, "-") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        load_file(input, path);
    else if (!load_folder(input, path))
        input_error(input, "%s: the folder has no .yaml, .yml or .json file", path);
}
