#include "base/quantity.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

__extension__ typedef unsigned __int128 wide;

/* Beyond this exponent every amount is the largest or the smallest anyway. */
#define EXPONENT_MAX 1000000

/* From the smallest, so that formatting can look for the last one that divides. */
static const struct suffix {
    const char *text;
    int power_of_ten, power_of_two;
} suffixes[] = {
    {"n", -9, 0}, {"u", -6, 0},  {"m", -3, 0}, {"", 0, 0},    {"k", 3, 0},  {"Ki", 0, 10},
    {"M", 6, 0},  {"Mi", 0, 20}, {"G", 9, 0},  {"Gi", 0, 30}, {"T", 12, 0}, {"Ti", 0, 40},
    {"P", 15, 0}, {"Pi", 0, 50}, {"E", 18, 0}, {"Ei", 0, 60},
};

/* The number digits * 10^exponent. */
struct decimal {
    wide digits;
    int64_t exponent;
    bool lost_digits; /* Nonzero digits past those that can matter were dropped. */
};

static bool read_digits(const char **text, struct decimal *number)
{
    bool any = false;
    bool in_fraction = false;
    for (;; (*text)++) {
        if (**text == '.' && !in_fraction) {
            in_fraction = true;
            continue;
        }
        if (!isdigit((unsigned char)**text))
            return any;
        any = true;
        if (number->digits <= INT64_MAX) {
            number->digits = number->digits * 10 + (unsigned)(**text - '0');
            number->exponent -= in_fraction;
        } else {
            number->lost_digits |= **text != '0';
            number->exponent += !in_fraction;
        }
    }
}

static bool apply_suffix(const char *text, struct decimal *number)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strcmp(text, suffixes[i].text) == 0) {
            number->exponent += suffixes[i].power_of_ten;
            number->digits <<= suffixes[i].power_of_two;
            return true;
        }
    }
    int64_t exponent;
    if ((*text != 'e' && *text != 'E') || !text_to_int(text + 1, &exponent))
        return false;
    number->exponent += max64(-EXPONENT_MAX, min64(exponent, EXPONENT_MAX));
    return true;
}

static struct quantity round_up(struct decimal number)
{
    bool rounded = number.lost_digits;
    for (; number.exponent < 0 && number.digits; number.exponent++) {
        rounded |= number.digits % 10 != 0;
        number.digits /= 10;
    }
    for (; number.exponent > 0 && number.digits && number.digits < INT64_MAX; number.exponent--)
        number.digits *= 10;
    number.digits += rounded;
    return (struct quantity){number.digits < INT64_MAX ? (int64_t)number.digits : INT64_MAX,
                             rounded};
}

bool quantity_parse(const char *text, enum quantity_unit unit, struct quantity *out)
{
    bool negative = *text == '-';
    if (negative || *text == '+')
        text++;
    struct decimal number = {.exponent = unit};
    if (!read_digits(&text, &number) || !apply_suffix(text, &number))
        return false;
    *out = round_up(number);
    if (negative)
        out->amount = -out->amount;
    return true;
}

void quantity_format_milli(struct buf *out, int64_t milli)
{
    if (milli % MILLI == 0)
        buf_printf(out, "%" PRId64, milli / MILLI);
    else
        buf_printf(out, "%" PRId64 "m", milli);
}

void quantity_format_bytes(struct buf *out, int64_t bytes)
{
    int64_t shortest = bytes;
    const char *its_suffix = "";
    for (size_t i = 0; i < COUNT_OF(suffixes) && bytes; i++) {
        int64_t size = INT64_C(1) << suffixes[i].power_of_two;
        for (int power = 0; power < suffixes[i].power_of_ten; power++)
            size *= 10;
        if (size > 1 && bytes % size == 0) {
            shortest = bytes / size;
            its_suffix = suffixes[i].text;
        }
    }
    buf_printf(out, "%" PRId64 "%s", shortest, its_suffix);
}
