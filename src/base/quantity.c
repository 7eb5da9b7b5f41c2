#include "base/quantity.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

__extension__ typedef unsigned __int128 wide;

#define DIGITS "0123456789"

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

/* The number digits * 10^exponent * 2^power_of_two. A point among the digits is passed over. */
struct decimal {
    const char *digits, *end;
    int64_t exponent;
    int power_of_two;
};

static bool read_digits(const char *text, struct decimal *number)
{
    size_t whole = strspn(text, DIGITS);
    bool has_point = text[whole] == '.';
    size_t decimals = has_point ? strspn(text + whole + 1, DIGITS) : 0;
    number->digits = text;
    number->end = text + whole + has_point + decimals;
    number->exponent -= (int64_t)decimals;
    return whole || decimals;
}

static bool apply_suffix(const char *text, struct decimal *number)
{
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        if (strcmp(text, suffixes[i].text) == 0) {
            number->exponent += suffixes[i].power_of_ten;
            number->power_of_two = suffixes[i].power_of_two;
            return true;
        }
    }
    int64_t exponent;
    if ((*text != 'e' && *text != 'E') || !text_to_int(text + 1, &exponent))
        return false;
    number->exponent += max64(-EXPONENT_MAX, min64(exponent, EXPONENT_MAX));
    return true;
}

/* Takes the fraction off the number, and returns what that comes to. With a binary suffix any digit
 * can matter, so this is long multiplication, from the last. */
static struct quantity take_fraction(struct decimal *number)
{
    bool rounded = false;
    uint64_t carry = 0;
    for (; number->exponent < 0 && (carry || number->end > number->digits); number->exponent++) {
        number->end -= number->end > number->digits && number->end[-1] == '.';
        if (number->end > number->digits)
            carry += (uint64_t)(*--number->end - '0') << number->power_of_two;
        rounded |= carry % 10 != 0;
        carry /= 10;
    }
    return (struct quantity){(int64_t)carry + rounded, rounded};
}

static struct quantity round_up(struct decimal number)
{
    struct quantity fraction = take_fraction(&number);
    wide amount = 0;
    for (const char *at = number.digits; at < number.end && amount < INT64_MAX; at++)
        amount = *at == '.' ? amount : amount * 10 + (unsigned)(*at - '0');
    for (; number.exponent > 0 && amount && amount < INT64_MAX; number.exponent--)
        amount *= 10;
    amount = (amount << number.power_of_two) + (uint64_t)fraction.amount;
    return (struct quantity){amount < INT64_MAX ? (int64_t)amount : INT64_MAX, fraction.rounded};
}

bool quantity_parse(const char *text, enum quantity_unit unit, struct quantity *out)
{
    bool negative = *text == '-';
    if (negative || *text == '+')
        text++;
    struct decimal number = {.exponent = unit};
    if (!read_digits(text, &number) || !apply_suffix(number.end, &number))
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
