/* What the gallery's tests share. They run on PostgreSQL under the script with-postgres, and else on files. */
#pragma once

#include "support.h"

#include "limbus/gallery.h"

#define assert_status(call, expected) assert_string_equal(limbus_status_code(call), limbus_status_code(expected))

bool on_postgres(void);

/* A cmocka group's set-up and tear-down: a scratch folder that is also the home, and the shared engine. */
int set_up_galleries(void **state);
int tear_down_galleries(void **state);

/* Of a gallery that does not exist yet. Valid until eight more calls. */
const char *new_location(void);
/* Makes the gallery if need be. */
limbus_gallery *open_gallery(const char *location);
limbus_status open_with_key(const char *location, const char *key_file, limbus_gallery **gallery);
/* Behind the library's back. Returns the first value of the last row. */
int64_t run_sql(const char *location, const char *sql);

/* A template of random bits. Captures of one eye differ in about the share `noise` of them. */
limbus_template noisy_eye(uint64_t eye, int capture, float noise);
limbus_sample one_eye(uint64_t eye, int capture);

/* Enrols capture number `capture` of each eye in a list that ends with 0. `result` may be NULL. */
limbus_status enroll_eyes(limbus_gallery *g, const char *name, const uint64_t *eyes, int capture, unsigned flags,
                          limbus_enrolled *result);
#define EYES(...) ((const uint64_t[]){__VA_ARGS__, 0})
/* "p1" with eye 1 and so on, each with a stand-in for a crop. */
limbus_status enroll_numbered(limbus_gallery *g, int number);

/* The name that a fresh capture of the eye matches; "" for none. Valid until the thread's next call. */
const char *who_is(limbus_gallery *g, uint64_t eye);

/* Waits up to 20 s for the condition to hold. */
#define assert_soon(condition)                                                                                         \
    do {                                                                                                               \
        for (int waited = 0; waited < 2000 && !(condition); waited++)                                                  \
            pause_for(0.01);                                                                                           \
        assert_true(condition);                                                                                        \
    } while (0)
void pause_for(double seconds);

/* Whether a file, which need not exist, holds these bytes. */
bool file_holds(const char *path, const void *bytes, size_t size);
