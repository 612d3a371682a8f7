#include "cli/resume.h"

#include <inttypes.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/status.h"

/* The file is this, and then the point and the output as one encrypted record. */
static const char MAGIC[8] = {'L', 'M', 'B', 'R', 'E', 'S', 'U', '1'};
static const double LEAST_PERIOD = 1, MOST_TIME_SAVING = 0.02; /* seconds, and a share of the time */

/* A hash of all that the results depend on, but for the gallery's revision. */
static uint64_t identify_job(const char *command_name, const inputs *in, const limbus_gallery_info *info) {
    const limbus_settings *s = &in->settings;
    const char *const names[] = {LIMBUS_VERSION, command_name, info->id,    s->model_set,
                                 s->finder,      s->locator,   s->segmenter};
    text_buffer job;
    text_open(&job);
    fprintf(job.stream, "%d %d %a", in->json, s->float_networks, s->least_iris_radius);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        fprintf(job.stream, " %s", names[i] ? names[i] : "");
    for (int i = 0; i < in->count; i++) {
        struct stat about = {0};
        stat(in->paths[i], &about);
        fprintf(job.stream, "\n%s %ju %jd %jd.%ld", in->paths[i], (uintmax_t)about.st_ino, (intmax_t)about.st_size,
                (intmax_t)about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
    }
    fclose(job.stream);
    const uint64_t hash = hash_bytes(job.text, job.size);
    free(job.text);
    return hash;
}

static void choose_path(resumable *r, const char *command_name) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const bool has_cache = cache && cache[0];
    if (r->named)
        snprintf(r->path, sizeof r->path, "%s", r->named);
    else if (has_cache || (home && home[0]))
        snprintf(r->path, sizeof r->path, "%s%s/limbus/%s-%016" PRIx64 ".checkpoint", has_cache ? cache : home,
                 has_cache ? "" : "/.cache", command_name, r->job);
}

static limbus_status restore(resumable *r) {
    if (access(r->path, F_OK) != 0)
        return LIMBUS_OK;
    byte_buffer file;
    if (file_read(r->path, SIZE_MAX / 2, &file))
        return FAIL(LIMBUS_FILE_ERROR, "%s: %s", r->path, limbus_last_error());
    const size_t around_text = sizeof MAGIC + sizeof r->point + CIPHER_OVERHEAD;
    const bool is_foreign = file.size && (file.size < sizeof MAGIC || memcmp(file.data, MAGIC, sizeof MAGIC) != 0);
    uint8_t *plain = file.size >= around_text ? file.data + sizeof MAGIC : NULL;
    resume_point saved = {.revision = -1};
    if (plain &&
        decrypt_record(&r->cluster->key, RECORD_CHECKPOINT, (int64_t)r->job, plain, file.size - sizeof MAGIC, plain))
        memcpy(&saved, plain, sizeof saved);
    if (plain && saved.revision == r->point.revision && saved.threshold == r->point.threshold) {
        r->point = saved;
        fwrite(plain + sizeof saved, 1, file.size - around_text, r->output);
        fprintf(stderr, "limbus: resuming from %s\n", r->path);
    } else if (file.size && !is_foreign) {
        fprintf(stderr, "limbus: starting afresh: the gallery or the job has changed since %s was saved\n", r->path);
    }
    free(file.data);
    return is_foreign ? FAIL(LIMBUS_FILE_ERROR, "%s is not a checkpoint, and is left as it is", r->path) : LIMBUS_OK;
}

static limbus_status save(const resumable *r) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", r->path);
    if (!r->named)
        TRY(make_folder(dirname(folder)));
    TRY(limbus_gallery_flush(r->cluster->gallery)); /* a match that is not made again is not logged again */
    const size_t size = sizeof r->point + r->text.size;
    uint8_t *file = or_exit(malloc(sizeof MAGIC + size + CIPHER_OVERHEAD)), *plain = file + sizeof MAGIC;
    memcpy(file, MAGIC, sizeof MAGIC);
    memcpy(plain, &r->point, sizeof r->point);
    memcpy(plain + sizeof r->point, r->text.text, r->text.size);
    encrypt_record(&r->cluster->key, RECORD_CHECKPOINT, (int64_t)r->job, plain, size, plain);
    const limbus_status status = file_write(r->path, file, sizeof MAGIC + size + CIPHER_OVERHEAD);
    free(file);
    return status;
}

static void print_new_output(resumable *r) {
    or_exit(fflush(r->output) == 0 ? r->text.text : NULL);
    fwrite(r->text.text + r->printed, 1, r->text.size - r->printed, stdout);
    fflush(stdout);
    r->printed = r->text.size;
}

limbus_status resumable_begin(resumable *r, cluster *c, const char *command_name, const inputs *in) {
    const limbus_gallery_info info = limbus_gallery_describe(c->gallery);
    r->cluster = c;
    r->point = (resume_point){.revision = info.revision, .threshold = info.threshold};
    limbus_status status = LIMBUS_OK;
    if (c->rank == 0) {
        r->output = text_open(&r->text);
        r->job = identify_job(command_name, in, &info);
        r->next_save = r->named ? 0 : seconds_now() + LEAST_PERIOD;
        choose_path(r, command_name);
        status = restore(r);
        print_new_output(r);
    }
    if (!status && r->output && r->named) /* a wrong path must not wait for the crash to show */
        status = save(r);
    return cluster_agree(c, status, &r->point, sizeof r->point);
}

void resumable_advance(resumable *r) {
    if (!r->output)
        return;
    print_new_output(r);
    const double start = seconds_now();
    if (!r->path[0] || start < r->next_save)
        return;
    if (save(r)) {
        report_error("no checkpoint");
        r->next_save = start + 60 * LEAST_PERIOD;
    } else {
        r->next_save = start + fmax((seconds_now() - start) / MOST_TIME_SAVING, LEAST_PERIOD);
    }
}

void resumable_end(resumable *r, bool finished) {
    if (!r->output)
        return;
    print_new_output(r);
    if (finished && r->path[0])
        unlink(r->path);
    fclose(r->output);
    free(r->text.text);
}
