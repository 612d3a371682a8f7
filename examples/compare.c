/* Do two images show the same person? Usage: compare A B */
#include <limbus/limbus.h>
#include <stdio.h>

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("Usage: compare A B\n", stderr);
        return 2;
    }
    limbus_engine *engine = NULL;
    limbus_workspace *workspace = NULL;
    limbus_sample samples[2];
    limbus_comparison result;
    bool failed = limbus_engine_open(NULL, &engine) || limbus_workspace_open(engine, &workspace);
    for (int i = 0; i < 2 && !failed; i++) {
        limbus_image image;
        failed = limbus_image_read(argv[i + 1], &image) || limbus_make_sample(workspace, &image, &samples[i]);
        limbus_image_free(&image);
    }
    failed = failed || limbus_compare_samples(engine, &samples[0], &samples[1], &result);

    if (failed)
        fprintf(stderr, "%s\n", limbus_last_error());
    else if (result.decision == LIMBUS_UNDECIDED)
        printf("undecided: %s\n", limbus_status_message(result.reason));
    else
        puts(result.decision == LIMBUS_MATCH ? "match" : "no match");
    limbus_workspace_close(workspace);
    limbus_engine_close(engine);
    return failed ? 2 : result.decision != LIMBUS_MATCH;
}
