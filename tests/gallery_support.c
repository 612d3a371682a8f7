#include "gallery_support.h"

#include <time.h>
#include <unistd.h>

#include "gallery/enrolment.h"
#include "iris/engine.h"
#include "iris/template.h"

bool on_postgres(void) {
    return getenv("LIMBUS_TEST_POSTGRES");
}

int set_up_galleries(void **state) {
    char folder[PATH_MAX];
    return enter_scratch_folder(state) || !getcwd(folder, sizeof folder) || setenv("HOME", folder, 1) ||
           unsetenv("XDG_CONFIG_HOME") || unsetenv("LIMBUS_KEY_FILE") || unsetenv("LIMBUS_GALLERY") ||
           open_library(state);
}

int tear_down_galleries(void **state) {
    return close_library(state) || leave_scratch_folder(state);
}

const char *new_location(void) {
    static char locations[8][256];
    static int made;
    char *location = locations[++made % COUNT(locations)], sql[64];
    const char *server = getenv("LIMBUS_TEST_POSTGRES");
    if (!server) {
        snprintf(location, sizeof *locations, "gallery%d.db", made);
        return location;
    }
    snprintf(sql, sizeof sql, "CREATE SCHEMA gallery%d", made);
    run_sql(server, sql);
    snprintf(location, sizeof *locations, "%s?options=-csearch_path%%3Dgallery%d", server, made);
    return location;
}

limbus_status open_with_key(const char *location, const char *key_file, limbus_gallery **gallery) {
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    settings.create = true;
    settings.key_file = key_file;
    return limbus_gallery_open(engine, location, &settings, gallery);
}

limbus_gallery *open_gallery(const char *location) {
    limbus_gallery *gallery;
    assert_ok(open_with_key(location, NULL, &gallery));
    return gallery;
}

int64_t run_sql(const char *location, const char *sql) {
    store s;
    int64_t value;
    assert_ok(store_open(location, true, &s));
    assert_ok(store_integer(&s, &value, sql, NO_PARAMETERS));
    store_close(&s);
    return value;
}

limbus_template noisy_eye(uint64_t eye, int capture, float noise) {
    template_fields fields = {.planes = CODE_PLANES, .encoder_id = engine->encoder_id};
    rng pattern = random_stream(eye, 0), flips = random_stream(eye, 1 + (uint64_t)capture);
    memset(fields.code.mask, 0xff, sizeof fields.code.mask);
    for (int p = 0; p < CODE_PLANES; p++)
        for (int c = 0; c < CODE_COLUMNS; c++) /* a column of noise differs in half its bits, and either may have one */
            fields.code.planes[p][c] = (uint16_t)(random_bits(&pattern) ^
                                                  (chance(&flips, 1 - sqrtf(1 - 2 * noise)) ? random_bits(&flips) : 0));
    limbus_template sealed;
    template_seal(&fields, &sealed);
    return sealed;
}

limbus_sample one_eye(uint64_t eye, int capture) {
    return (limbus_sample){1, {noisy_eye(eye, capture, 0.1f)}};
}

static limbus_status enroll_with_crops(limbus_gallery *g, const char *name, const uint64_t *eyes, int capture,
                                       unsigned flags, size_t crop_size, limbus_enrolled *result) {
    limbus_enrolment *offer;
    TRY(limbus_enrolment_open(&offer));
    limbus_status status = LIMBUS_OK;
    for (int i = 0; eyes[i] && !status; i++) {
        const limbus_sample sample = one_eye(eyes[i], capture + 1000 * i);
        status = limbus_enrolment_add_sample(offer, &sample);
        if (!status && crop_size)
            offer->eyes[i].packed_crop = (byte_buffer){calloc(1, crop_size), crop_size};
    }
    if (!status)
        status = limbus_gallery_enroll(g, name, offer, flags, result ? result : &(limbus_enrolled){0});
    limbus_enrolment_close(offer);
    return status;
}

limbus_status enroll_eyes(limbus_gallery *g, const char *name, const uint64_t *eyes, int capture, unsigned flags,
                          limbus_enrolled *result) {
    return enroll_with_crops(g, name, eyes, capture, flags, 0, result);
}

limbus_status enroll_numbered(limbus_gallery *g, int number) {
    char name[16];
    snprintf(name, sizeof name, "p%d", number);
    return enroll_with_crops(g, name, EYES((uint64_t)number), 0, 0, 20000, NULL);
}

const char *who_is(limbus_gallery *g, uint64_t eye) {
    static _Thread_local limbus_identification result;
    const limbus_sample probe = one_eye(eye, 999);
    const limbus_status status = limbus_gallery_search(g, &probe, 1, &result);
    if (status)
        return limbus_status_code(status);
    return result.decision == LIMBUS_MATCH ? result.candidates[0].name : "";
}

void pause_for(double seconds) {
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
}

bool file_holds(const char *path, const void *bytes, size_t size) {
    byte_buffer file;
    const bool holds = file_read(path, 1 << 30, &file) == LIMBUS_OK && memmem(file.data, file.size, bytes, size);
    free(file.data);
    return holds;
}
