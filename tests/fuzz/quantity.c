/* Quantities agree with exact arithmetic. They, durations and times read back as written. */
#include "base/quantity.h"

#include <openssl/bn.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/words.h"
#include "fuzz.h"

#define DIGITS "0123456789"
#define EXPONENT_MAX 400 /* Beyond it the judge takes too long. */
#define BITS_PER_SUFFIX 10
#define YEAR_10000_MS INT64_C(253402300800000)

/* The amount is digits * 10^tens * 2^twos. */
struct exact {
    BIGNUM *digits;
    int64_t tens;
    int twos;
};

static bool read_suffix(const char *text, struct exact *exact)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE";
    int64_t exponent = 0;
    if (!*text)
        return true;
    if (!text[1] && *text != ' ' && strchr(decimal, *text))
        exponent = 3 * (strchr(decimal, *text) - strchr(decimal, ' '));
    else if (text_equal(text + 1, "i") && strchr(binary, *text))
        exact->twos = BITS_PER_SUFFIX * (int)(strchr(binary, *text) - binary + 1);
    else if (!strchr("eE", *text) || !text_to_int(text + 1, &exponent))
        return false;
    exact->tens = add64(exact->tens, exponent);
    return true;
}

static bool read_exactly(const char *text, struct exact *exact)
{
    text += *text == '-' || *text == '+';
    int whole = (int)strspn(text, DIGITS);
    const char *fraction = text + whole + (text[whole] == '.');
    int decimals = (int)strspn(fraction, DIGITS);
    char *digits = text_printf("%.*s%.*s", whole, text, decimals, fraction);
    bool has_digits = BN_dec2bn(&exact->digits, digits) > 0;
    free(digits);
    exact->tens -= decimals;
    return has_digits && read_suffix(fraction + decimals, exact);
}

static struct quantity round_exactly(struct exact exact)
{
    bool rounded = false;
    BN_lshift(exact.digits, exact.digits, exact.twos);
    for (; exact.tens > 0; exact.tens--)
        BN_mul_word(exact.digits, 10);
    for (; exact.tens < 0; exact.tens++)
        rounded |= BN_div_word(exact.digits, 10) != 0;
    BN_add_word(exact.digits, rounded);
    BN_ULONG amount = BN_get_word(exact.digits); /* All ones, if it is larger. */
    return (struct quantity){amount < INT64_MAX ? (int64_t)amount : INT64_MAX, rounded};
}

static void check_spelling(int64_t amount, enum quantity_unit unit)
{
    struct buf text = {0};
    struct quantity again;
    (unit == IN_MILLI ? quantity_format_milli : quantity_format_bytes)(&text, amount);
    CHECK(quantity_parse(text.bytes, unit, &again) && again.amount == amount && !again.rounded);
    buf_free(&text);
}

static void check_quantity(const char *text, enum quantity_unit unit)
{
    struct exact exact = {.tens = unit};
    struct quantity got;
    bool is_valid = quantity_parse(text, unit, &got);
    CHECK(is_valid == read_exactly(text, &exact));
    if (is_valid && exact.tens >= -EXPONENT_MAX && exact.tens <= EXPONENT_MAX) {
        struct quantity expected = round_exactly(exact);
        CHECK(got.amount == (*text == '-' ? -expected.amount : expected.amount));
        CHECK(got.rounded == expected.rounded || expected.amount == INT64_MAX);
        check_spelling(expected.amount, unit);
    }
    BN_free(exact.digits);
}

static void check_times(const char *text)
{
    int64_t ms, again_ms;
    if (duration_parse(text, &ms)) {
        CHECK(ms >= 0 && duration_parse(duration_format(ms).text, &again_ms));
        CHECK(again_ms == ms - ms % SECOND_MS);
    }
    if (timestamp_parse(text, &ms) && ms >= 0 && ms < YEAR_10000_MS)
        CHECK(timestamp_parse(timestamp_micros(ms).text, &again_ms) && again_ms == ms);
}

void fuzz_quantity(const struct buf *sample)
{
    struct arena arena = {0};
    struct strings words;
    check_quantity(sample->bytes, IN_UNITS);
    check_quantity(sample->bytes, IN_MILLI);
    check_times(sample->bytes);
    if (words_split(sample->bytes, &arena, &words))
        CHECK(words.count <= (sample->length + 1) / 2);
    arena_free(&arena);
}
