/* Failing with a message. */
#pragma once

#include "limbus/limbus.h"

enum { ERROR_MESSAGE_SIZE = 512, LAST_ADVICE = LIMBUS_MORE_LIGHT };

/* Sets the text of limbus_last_error. The arguments may include the text that it replaces. */
__attribute__((format(printf, 1, 2))) void set_last_error(const char *format, ...);

/* Both are expressions that yield `status`: `return FAIL(LIMBUS_BAD_IMAGE, "...")`. */
#define FAIL(status, ...) (set_last_error(__VA_ARGS__), (status))
#define FAIL_PLAIN(status) FAIL(status, "%s", limbus_status_message(status))

/* Passes a failure on to the caller. Only for functions that hold nothing to release. */
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        const limbus_status tried = (call);                                                                            \
        if (tried != LIMBUS_OK)                                                                                        \
            return tried;                                                                                              \
    } while (0)
