/* fill-gallery GALLERY PEOPLE: enrols made-up people, each with two eyes, and the demo's two, for
 * bench/station.py. */
#include <stdio.h>
#include <stdlib.h>

#include "capture/demo.h"
#include "synth/codes.h"

static limbus_status enrol(const limbus_engine *engine, limbus_gallery *gallery, long person) {
    limbus_sample sample = {.count = 2};
    for (int eye = 0; eye < sample.count; eye++)
        make_up_template(engine, 2 * person + eye, 0, &sample.eyes[eye]);
    char name[32];
    snprintf(name, sizeof name, "Person %ld", person);
    limbus_enrolment *enrolment = NULL;
    limbus_status status = limbus_enrolment_open(&enrolment);
    if (!status)
        status = limbus_enrolment_add_sample(enrolment, &sample);
    if (!status)
        status = limbus_gallery_enroll(gallery, name, enrolment, LIMBUS_ALLOW_DUPLICATE, &(limbus_enrolled){0});
    limbus_enrolment_close(enrolment);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: fill-gallery GALLERY PEOPLE\n", stderr);
        return 2;
    }
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    settings.create = true;
    limbus_engine *engine = NULL;
    limbus_gallery *gallery = NULL;
    bool failed = limbus_engine_open(NULL, &engine) || limbus_gallery_open(engine, argv[1], &settings, &gallery);
    for (long person = strtol(argv[2], NULL, 10); !failed && person > 0; person--)
        failed = enrol(engine, gallery, person);
    failed = failed || demo_enrol(engine, gallery);
    if (failed)
        fprintf(stderr, "fill-gallery: %s\n", limbus_last_error());
    limbus_gallery_close(gallery);
    limbus_engine_close(engine);
    return failed ? 2 : 0;
}
