#pragma once

/* Writes a line to standard error, past stdio, whose buffers and locks are the program's. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
