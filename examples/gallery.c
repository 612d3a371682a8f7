/* Enrols an image under a name, or without one says who it is. Usage: gallery FILE IMAGE [NAME] */
#include <limbus/gallery.h>
#include <stdio.h>

static bool enrol(limbus_gallery *gallery, limbus_workspace *workspace, const limbus_image *image, const char *name) {
    limbus_enrolment *enrolment = NULL;
    limbus_enrolled result;
    const bool failed = limbus_enrolment_open(&enrolment) ||
                        limbus_enrolment_add_image(enrolment, workspace, image, LIMBUS_SIDE_UNKNOWN) ||
                        limbus_gallery_enroll(gallery, name, enrolment, 0, &result);
    limbus_enrolment_close(enrolment);
    const limbus_gallery_info info = limbus_gallery_describe(gallery);
    if (info.key_is_new)
        fprintf(stderr, "Back up the gallery's key: %s\n", info.key_file);
    return !failed;
}

static bool identify(limbus_gallery *gallery, limbus_workspace *workspace, const limbus_image *image) {
    limbus_sample probe;
    limbus_identification result;
    if (limbus_make_sample(workspace, image, &probe) || limbus_gallery_identify(gallery, &probe, 1, &result))
        return false;
    if (result.decision == LIMBUS_UNDECIDED)
        printf("undecided: %s\n", limbus_status_message(result.reason));
    else
        puts(result.decision == LIMBUS_MATCH ? result.candidates[0].name : "a stranger");
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3 && argc != 4) {
        fputs("Usage: gallery FILE IMAGE [NAME]\n", stderr);
        return 2;
    }
    const char *name = argv[3];
    limbus_gallery_settings settings = limbus_gallery_default_settings();
    settings.create = name != NULL;
    limbus_engine *engine = NULL;
    limbus_workspace *workspace = NULL;
    limbus_gallery *gallery = NULL;
    limbus_image image = {0};
    const bool failed = limbus_engine_open(NULL, &engine) || limbus_workspace_open(engine, &workspace) ||
                        limbus_image_read(argv[2], &image) ||
                        limbus_gallery_open(engine, argv[1], &settings, &gallery) ||
                        !(name ? enrol(gallery, workspace, &image, name) : identify(gallery, workspace, &image));
    if (failed)
        fprintf(stderr, "%s\n", limbus_last_error());
    limbus_image_free(&image);
    limbus_gallery_close(gallery);
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    return failed ? 2 : 0;
}
