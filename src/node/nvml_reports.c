#include "node/nvml_reports.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

json_t *with_number(json_t *object, const char *key, int64_t number)
{
    return json_with(object, key, json_integer(number));
}

/* It leaves by _exit(), because the library's exit handlers could wait for a thread that hangs. */
void report_send(enum report_kind kind, json_t *fields)
{
    char *text = json_to_text_new(with_number(fields, "kind", kind));
    while (send(STDIN_FILENO, text, strlen(text), MSG_NOSIGNAL) < 0) {
        if (errno != EINTR)
            _exit(EXIT_FAILURE);
    }
    free(text);
}

void report_failure(nvml_result result, const struct err *err)
{
    report_send(REPORT_FAILURE, json_pack("{s:o, s:b}", "text", json_printable(err->text),
                                          "no_driver", nvml_means_no_driver(result)));
    _exit(EXIT_FAILURE);
}
