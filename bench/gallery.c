/* Measures a gallery of made-up people, in a file or in PostgreSQL. docs/gallery.md has the figures. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "base/clock.h"
#include "base/maths.h"
#include "base/random.h"
#include "gallery/state.h"
#include "iris/engine.h"
#include "synth/codes.h"

static const char USAGE[] =
    "Usage: gallery-bench fill GALLERY PEOPLE [DUPLICATES]\n"
    "         adds people of one sample each; the last DUPLICATES, 'twin N', have the eye of 'person N'\n"
    "       gallery-bench load GALLERY\n"
    "         times opening it up to the first answer, and measures the memory\n"
    "       gallery-bench follow GALLERY ROUNDS\n"
    "         times enrolments and deletions, and how soon they hold on a second connection\n";

enum { FILL_AT_ONCE = 10000, MAX_ROUNDS = 10000 };

static limbus_engine *engine;

static void must(limbus_status status) {
    if (status) {
        fprintf(stderr, "gallery-bench: %s\n", limbus_last_error());
        exit(2);
    }
}

static limbus_gallery *open_gallery(const char *location, bool create) {
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    settings.create = create;
    limbus_gallery *g;
    must(limbus_gallery_open(engine, location, &settings, &g));
    return g;
}

typedef struct {
    int done, people, duplicates;
} filling;

/* Straight into the store: a million enrolments, each with its search and its wait for the disk, would take a day. */
static limbus_status fill_some(limbus_gallery *g, void *context) {
    filling *f = context;
    TRY(check_encoder(g, &g->header));
    person_record *r = g->record;
    for (const int end = min_int(f->done + FILL_AT_ONCE, f->people); f->done < end; f->done++) {
        const int twin = f->done - (f->people - f->duplicates);
        r->id = ++g->header.last_person;
        const int64_t eye = twin < 0 ? r->id : 1 + (int64_t)twin * (f->people - f->duplicates) / f->duplicates;
        r->enrolled = time(NULL);
        r->count = 1;
        r->reserved = 0;
        r->samples[0] = (person_sample){.enrolled = r->enrolled};
        make_up_template(engine, (uint64_t)eye, twin >= 0, &r->samples[0].code);
        snprintf(r->name, sizeof r->name, "%s %lld", twin < 0 ? "person" : "twin", (long long)eye);
        TRY(person_write(&g->store, &g->key, r));
        g->header.people++, g->header.eyes++, g->header.samples++;
    }
    g->header.encoder_id = (int64_t)engine->encoder_id;
    return note_change(g, 0);
}

static void fill(const char *location, filling f) {
    limbus_gallery *g = open_gallery(location, true);
    while (f.done < f.people)
        must(transact(g, WRITING, fill_some, &f));
    limbus_gallery_close(g);
}

static bool knows(limbus_gallery *g, uint64_t eye) {
    limbus_sample probe = {.count = 1};
    limbus_identification result;
    make_up_template(engine, eye, 0, probe.eyes);
    must(limbus_gallery_search(g, &probe, 1, &result));
    return result.decision == LIMBUS_MATCH;
}

static void load(const char *location) {
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    const double start = seconds_now(), processor = (double)clock();
    limbus_gallery *g = open_gallery(location, false);
    const bool found = knows(g, 1);
    const double seconds = seconds_now() - start;
    getrusage(RUSAGE_SELF, &after);
    const int64_t samples = limbus_gallery_describe(g).samples;
    printf("%lld samples: first answer (%s) in %.2f s, %.2f s of processor time; peak memory %.0f bytes a sample\n",
           (long long)samples, found ? "match" : "no match", seconds, ((double)clock() - processor) / CLOCKS_PER_SEC,
           1024.0 * (double)(after.ru_maxrss - before.ru_maxrss) / (double)samples);
    limbus_gallery_close(g);
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_times(const char *what, double *seconds, int count) {
    qsort(seconds, (size_t)count, sizeof *seconds, by_value);
    printf("%-32s median %6.1f ms, longest %6.1f ms\n", what, 1e3 * seconds[count / 2], 1e3 * seconds[count - 1]);
}

static void rest(double seconds) {
    nanosleep(&(struct timespec){0, (long)(seconds * 1e9)}, NULL);
}

static double wait_until(limbus_gallery *g, uint64_t eye, bool known) {
    const double start = seconds_now();
    while (knows(g, eye) != known)
        rest(0.005);
    return seconds_now() - start;
}

static void follow(const char *location, int rounds) {
    static double times[4][MAX_ROUNDS];
    limbus_gallery *here = open_gallery(location, true), *there = open_gallery(location, false);
    must(limbus_gallery_load(here));
    must(limbus_gallery_load(there));
    rng random = {1};
    for (int i = 0; i < rounds; i++) {
        const uint64_t eye = random_bits(&random);
        limbus_sample sample = {.count = 1};
        limbus_enrolment *offer;
        limbus_enrolled enrolled;
        make_up_template(engine, eye, 0, sample.eyes);
        must(limbus_enrolment_open(&offer));
        must(limbus_enrolment_add_sample(offer, &sample));
        rest(uniform(&random, 0, 0.2f)); /* so as not to keep step with the other's polling */
        double start = seconds_now();
        must(limbus_gallery_enroll(here, "visitor", offer, LIMBUS_NEW_PERSON, &enrolled));
        times[0][i] = seconds_now() - start;
        times[1][i] = wait_until(there, eye, true);
        rest(uniform(&random, 0, 0.2f));
        start = seconds_now();
        must(limbus_gallery_delete(here, enrolled.person.id));
        times[2][i] = seconds_now() - start;
        times[3][i] = wait_until(there, eye, false);
        limbus_enrolment_close(offer);
    }
    const char *const NAMES[] = {"enrolment", "then recognised elsewhere", "deletion", "then unknown elsewhere"};
    for (int i = 0; i < COUNT(NAMES); i++)
        print_times(NAMES[i], times[i], rounds);
    limbus_gallery_close(here);
    limbus_gallery_close(there);
}

int main(int argc, char **argv) {
    const char *action = argc > 2 ? argv[1] : "";
    const int count = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
    const int duplicates = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0;
    must(limbus_engine_open(NULL, &engine));
    if (strcmp(action, "fill") == 0 && duplicates >= 0 && count / 2 >= duplicates && count > 0) {
        fill(argv[2], (filling){0, count, duplicates});
    } else if (strcmp(action, "load") == 0) {
        load(argv[2]);
    } else if (strcmp(action, "follow") == 0 && count > 0 && count <= MAX_ROUNDS) {
        follow(argv[2], count);
    } else {
        fputs(USAGE, stderr);
        return 2;
    }
    limbus_engine_close(engine);
    return 0;
}
