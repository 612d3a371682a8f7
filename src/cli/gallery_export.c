/* `limbus gallery export`: people as plain files, with a manifest that `enroll` reads. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/status.h"
#include "cli/common/eye_files.h"
#include "cli/gallery.h"
#include "image/image.h"
#include "limbus/record.h"

typedef struct {
    const char *folder, *format;
    FILE *manifest;
    int64_t total, people, without_crop;
    progress_bar bar;
} exporting;

/* Lists a file in the manifest, and gives its path. Files are named by id, since a name may be no safe file name. */
static void list_file(exporting *e, const limbus_person *person, int number, const char *ending, limbus_side side,
                      char path[PATH_MAX]) {
    char file[64], *name = name_to_cell(person->name);
    snprintf(file, sizeof file, "%lld-%d.%s", (long long)person->id, number, ending);
    fprintf(e->manifest, "%s,%s,%s\n", file, name, side ? side_name(side) : "");
    snprintf(path, PATH_MAX, "%s/%s", e->folder, file);
    free(name);
}

static limbus_status write_record(exporting *e, const limbus_person *person, const limbus_record_image *images,
                                  int count) {
    uint8_t *bytes;
    size_t size;
    TRY(limbus_record_encode(images, count, LIMBUS_RECORD_PNG, &bytes, &size));
    char path[PATH_MAX];
    list_file(e, person, 0, "iso", LIMBUS_SIDE_UNKNOWN, path);
    const limbus_status status = file_write(path, bytes, size);
    limbus_record_free(bytes);
    return status;
}

/* Writes one sample; for a record, only reads its crop into `image`. A sample without a crop becomes a template. */
static limbus_status export_sample(gallery_job *j, exporting *e, const limbus_person *person, int number,
                                   limbus_record_image *image) {
    const bool wants_crop = strcmp(e->format, "template") != 0;
    limbus_stored_sample sample;
    limbus_template code;
    TRY(limbus_gallery_sample(j->gallery, person->id, number, &sample, &code, wants_crop ? &image->image : NULL));
    image->side = sample.side;
    image->quality = (int)lroundf(sample.quality);
    image->captured = sample.enrolled;
    if (image->image.pixels && strcmp(e->format, "iso") == 0)
        return LIMBUS_OK;
    char path[PATH_MAX];
    list_file(e, person, number, image->image.pixels ? "png" : "template", sample.side, path);
    e->without_crop += wants_crop && !image->image.pixels;
    const limbus_status status =
        image->image.pixels ? image_write_png(&image->image, path) : file_write(path, &code, sizeof code);
    limbus_image_free(&image->image);
    return status;
}

static limbus_status export_person(gallery_job *j, const limbus_person *person, void *context) {
    exporting *e = context;
    limbus_record_image images[2 * LIMBUS_MAX_SAMPLES] = {0};
    int count = 0;
    limbus_status status = limbus_gallery_log_export(j->gallery, person->id);
    for (int i = 0; i < person->samples && !status; i++) {
        status = export_sample(j, e, person, i, &images[count]);
        count += images[count].image.pixels != NULL;
    }
    if (!status && count)
        status = write_record(e, person, images, count);
    for (int i = 0; i < count; i++)
        limbus_image_free(&images[i].image);
    e->people += !status;
    progress_show(&e->bar, (int)e->people, (int)e->total, "");
    return status == LIMBUS_NO_SUCH_PERSON ? LIMBUS_OK : status; /* deleted meanwhile */
}

static limbus_status export_chosen(gallery_job *j, exporting *e) {
    for (int i = 1; i < j->word_count; i++) {
        limbus_person person;
        TRY(limbus_gallery_find(j->gallery, j->words[i], &person));
        TRY(export_person(j, &person, e));
    }
    return j->word_count == 1 ? visit_people(j, NULL, export_person, e) : LIMBUS_OK;
}

limbus_status export_people(gallery_job *j) {
    exporting e = {.folder = j->words[0], .format = j->format ? j->format : "png"};
    e.total = j->word_count > 1 ? j->word_count - 1 : limbus_gallery_describe(j->gallery).people;
    if (strcmp(e.format, "png") != 0 && strcmp(e.format, "iso") != 0 && strcmp(e.format, "template") != 0)
        return FAIL(LIMBUS_BAD_ARGUMENT, "the format is png, iso or template, not '%s'", e.format);
    limbus_person person;
    for (int i = 1; i < j->word_count; i++)
        TRY(limbus_gallery_find(j->gallery, j->words[i], &person));
    umask(077);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/manifest.csv", e.folder);
    TRY(make_folder(e.folder));
    if (!(e.manifest = fopen(path, "wxe")))
        return FAIL(LIMBUS_FILE_ERROR, "cannot make %s: %m", path);
    fputs("\xef\xbb\xbfimage,name,side\n", e.manifest); /* the mark makes spreadsheets read UTF-8 */
    const limbus_status status = export_chosen(j, &e);
    const bool written = !ferror(e.manifest);
    if ((fclose(e.manifest) != 0 || !written) && !status)
        return FAIL(LIMBUS_FILE_ERROR, "cannot write %s: %m", path);
    TRY(status);
    if (e.without_crop)
        fprintf(stderr, "limbus: %lld samples have no crop, and were written as templates\n",
                (long long)e.without_crop);
    fprintf(stderr, "limbus: exported %lld %s to %s, NOT encrypted: delete it when you are done\n", (long long)e.people,
            e.people == 1 ? "person" : "people", e.folder);
    return LIMBUS_OK;
}
