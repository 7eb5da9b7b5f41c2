/* What pattern.c compiles and pattern_match.c runs. To pass the last step is to match. */
#pragma once

#include "base/pattern.h"

#define PATTERN_CHARACTERS 128

__extension__ typedef unsigned __int128 character_set;

enum step_kind {
    STEP_TAKE, /* One character of a set. */
    STEP_FORK, /* Goes on, and jumps too. */
    STEP_JUMP,
    STEP_AT_START,
    STEP_AT_END,
};

struct __attribute__((packed)) pattern_step { /* An arena does not align to 16 bytes. */
    enum step_kind kind;
    int jump; /* From this step, so that a run of steps can be moved or copied. */
    character_set characters;
};

struct pattern {
    const struct pattern_step *steps;
    int count;
};

/* All that is not ASCII counts as its last character. */
static inline character_set character_bit(char character)
{
    unsigned char code = (unsigned char)character;
    return (character_set)1 << (code < PATTERN_CHARACTERS ? code : PATTERN_CHARACTERS - 1);
}
