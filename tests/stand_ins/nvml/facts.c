#include "facts.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DECIMAL 10

struct path slot_path(int slot, const char *name)
{
    const char *folder = getenv("ALLOT_STAND_IN_GPUS");
    struct path path = {""};
    if (folder && slot == DRIVER_SLOT)
        snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
    else if (folder)
        snprintf(path.text, sizeof path.text, "%s/%d/%s", folder, slot, name);
    return path;
}

bool read_file(struct path path, char *text, size_t size)
{
    text[0] = '\0';
    int file = open(path.text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, size - 1);
    close(file);
    if (length >= 0)
        text[length] = '\0';
    return length >= 0;
}

bool write_file(struct path path, const char *text)
{
    char draft[sizeof path.text + sizeof ".new"];
    snprintf(draft, sizeof draft, "%s.new", path.text);
    FILE *file = fopen(draft, "we");
    if (!file)
        return false;
    fputs(text, file);
    return fclose(file) == 0 && rename(draft, path.text) == 0;
}

bool facts_read(int slot, struct facts *facts)
{
    return read_file(slot_path(slot, "facts"), facts->text, sizeof facts->text);
}

struct word fact_word(const struct facts *facts, const char *key)
{
    struct word word = {""};
    size_t key_length = strlen(key);
    for (const char *line = facts->text; *line;) {
        size_t length = strcspn(line, "\n");
        if (strncmp(line, key, key_length) == 0 && line[key_length] == '=')
            snprintf(word.text, sizeof word.text, "%.*s", (int)(length - key_length - 1),
                     line + key_length + 1);
        line += length + (line[length] != '\0');
    }
    return word;
}

long long fact_number(const struct facts *facts, const char *key)
{
    struct word word = fact_word(facts, key);
    return word.text[0] ? strtoll(word.text, NULL, DECIMAL) : ABSENT;
}

struct word numbered(const char *prefix, unsigned number)
{
    struct word word;
    snprintf(word.text, sizeof word.text, "%s%u", prefix, number);
    return word;
}

size_t parse_numbers(const char *text, unsigned *numbers, size_t most)
{
    size_t count = 0;
    for (char *end; count < most; text = end) {
        unsigned long number = strtoul(text, &end, DECIMAL);
        if (end == text)
            break;
        numbers[count++] = (unsigned)number;
    }
    return count;
}
